import copy

import pytest

from tests.power_cut.run import SHORT, PowerCutRun
from tests.power_cut.trace import FLUSHES

SEED = 1
FIRST_PASS, EDITS, RUN, DELETE = 0, 2, 4, 6
"""The places of the commands in the run. Each is followed by its repeat after the cut."""
PLANTS = [
    (FIRST_PASS, "/share", "torn", "without its pictures"),
    (FIRST_PASS, "/share", "torn", "is not whole"),
    (FIRST_PASS, "/archive", "lost", "was written"),
    (FIRST_PASS, "/home", "log", "was printed as completed"),
    (EDITS, "/archive", "lost", "neither revision 1 nor later"),
    (RUN, "/working", "working copy", "not whole"),
    (RUN, "/share", "exit", "not as its source is"),
    (DELETE, "/share", "returned", "is deleted"),
    (DELETE, "/working", "returned", "working store"),
]
"""A command, the folder whose flushes are taken out of its trace, and the rule and words that must be found."""


@pytest.fixture
def power_cuts(tmp_path):
    with PowerCutRun(tmp_path, SEED, SHORT) as run:
        yield run


# One test, since tests that are spread over processes would each need a run of their own.
def test_no_power_cut_loses_what_was_reported_done_and_a_missing_flush_is_found(power_cuts, subtests):
    findings = power_cuts.run()
    assert not findings, "\n".join(map(str, findings))
    assert power_cuts.counts["cuts"] == 4

    for command, folder, rule, words in PLANTS:
        with subtests.test(f"no flush in {folder}: {words}"):
            recording = power_cuts.recordings[command]
            calls = [each for each in recording.calls if not (each.kind in FLUSHES and f"{folder}/" in f"{each.path}/")]
            found = power_cuts.findings_in(recording._replace(calls=calls), copy.deepcopy(recording.before))
            assert any(each.rule == rule and words in each.detail for each in found)
