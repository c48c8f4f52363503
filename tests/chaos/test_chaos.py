import subprocess
import sys
import time

import pytest

from tests.chaos import planting, report
from tests.chaos.checker import check
from tests.chaos.checker.findings import LATE_WRITE, UNACCEPTED
from tests.chaos.faults import KINDS
from tests.chaos.history import subject_of
from tests.chaos.installation import Installation
from tests.chaos.reader import Reader
from tests.chaos.run import SHORT, ChaosRun
from tests.chaos.source import CHANGES
from tests.site import PROJECT

SEED = 2
"""Its schedule strikes the broker early. A node is slow to start again, and the rest of the run covers that."""
MUST_HAPPEN = {
    "faults": KINDS,
    "source changes": CHANGES,
    "wrong mounts": ["held back"],
    "retention": ["HistoryPruned", "ForgetRequested"],
    "later revisions": ["completed after prune", "rolled back after prune"],
    "waits": ["approved", "approved early", "rejected", "cancelled", "deleted", "newer_revision"],
    "refusals": ["old_revision", "already_signalled", "not_waiting"],
    "recoveries": ["CommandDeadLettered"],
    "posts": ["turned away"],
    "reads": ["azure", "ibm", "drive"],
}


@pytest.fixture
def chaos(tmp_path):
    with Installation(tmp_path, SEED, SHORT) as installation:
        yield ChaosRun(installation.start(), SEED, SHORT)


# One test, since tests that are spread over processes would each need a run of their own.
def test_every_guarantee_holds_through_every_kind_of_fault_and_a_planted_one_is_found(chaos, subtests):
    result = chaos.run()
    assert not result.violations, "\n".join(report.details(result))
    counts = report.counts(result)
    assert not [(topic, name) for topic, names in MUST_HAPPEN.items() for name in names if not counts[topic][name]]

    for function, *expectation in planting.PLANTS:
        with subtests.test(function.__name__):
            planting.is_found(result, function, *expectation)

    planted = plant_in_the_stores(chaos.installation, result.evidence)
    evidence = gather_with_a_read(chaos, planted["torn"])
    findings = [each for each in check(evidence) if each not in result.findings]
    assert {(each.rule, each.saga_id) for each in findings} == {
        *((rule.partition(":")[0], history.id) for rule, history in planted.items()),
        ("lost", planted["torn"].id),
    }
    evidence.deaths.clear()
    assert ("orphaned", planted[LATE_WRITE].id) in {(each.rule, each.saga_id) for each in check(evidence)}

    chaos.repair(findings)
    after_repair = check(chaos.gather())
    names, _, cells = (
        line.split(" | ") for line in report.table(SEED, result._replace(findings=findings, after_repair=after_repair))
    )
    row = dict(zip(names, cells, strict=True))
    assert [row[name] for name in ("Lost", "Orphans left", "Orphans repaired", "Copies pruned")] == list("3211")


def plant_in_the_stores(installation, evidence):
    """By the rule that must find it, the history of each document that it has harmed."""
    histories = evidence.histories()
    azure, ibm, drive = installation.destinations.values()
    whole = (each for each in histories.values() if planting.is_completed(each))
    planted = {rule: next(whole) for rule in ("torn", "lost: removed", "lost: altered", "orphaned", "orphaned: hidden")}
    drive.remove(planted["torn"].standing.picture_keys("drive")[0])
    azure.remove(planted["lost: removed"].standing.picture_keys("azure")[0])
    ibm.write(planted["lost: altered"].standing.picture_keys("ibm")[0], b"other bytes")
    azure.write(f"{planted['orphaned'].id}/extra.png", b"a stray")
    installation.beneath_the_drive.write(f"{planted['orphaned: hidden'].id}/report.md", b"a stray")

    place, key = max(evidence.foreign)
    installation.destinations[place].remove(key)
    planted["foreign"] = histories[subject_of(key)]

    planted[UNACCEPTED] = mirrored = next(each for each in histories.values() if planting.is_mirrored(each))
    installation.working.write(f"{mirrored.id}/{'0' * 16}/{'0' * 64}", b"a copy")

    rejected = (each for each in histories.values() if each.state == "failed" and each.of_type("SignalReceived"))
    planted[LATE_WRITE] = late = next(each for each in rejected if "pictures.drive" in each.runs[-1].undone_at)
    drive.write(late.runs[-1].picture_keys("drive")[0], evidence.files()[late.runs[-1].sha256].pictures[0])
    installation.deaths.append(("uploader-1", time.time()))
    return planted


def gather_with_a_read(chaos, history):
    reader, evidence = Reader(chaos.installation.destinations), chaos.gather()
    reader.read("drive", history.standing.markdown_key("drive"))
    evidence.sightings += reader.sightings
    return evidence


def test_the_checker_and_its_evidence_load_nothing_of_the_product():
    code = "import sys, tests.chaos.__main__; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=PROJECT, capture_output=True, text=True, check=True)
    assert not {"docsaga", "coordinator", "events", "participants"} & set(loaded.stdout.split())
