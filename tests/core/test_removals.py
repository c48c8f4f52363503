"""The rule for removals."""

from docsaga.coordinator.mirrors.facts import WATCH, Policy
from docsaga.coordinator.mirrors.removals import Removals, judge_removals
from docsaga.events.log.rows import FileRow

NOW = 10_000


def files(count, status="gone", *, name=None, **fields):
    """Each has its own content, which a file of the same `name` shares."""
    fields = {"added_at": 1, "changed_at": 1, "seen_at": 5, **fields}
    ids = ((f"{status}-{name}-{number}", f"{name or status}-{number}") for number in range(count))
    return [FileRow(each, "drive", each, content=content, status=status, **fields) for each, content in ids]


def judged(due, rest, policy=Policy(), *, is_asked=False, allowed=()):  # noqa: B008
    def count_staying(seen_at, added_before, limit):
        present = (row for row in rest if row.status == "mirrored" and row.added_at <= seen_at)
        return min(limit, sum(row.returned_at <= seen_at or row.added_at < added_before for row in present))

    others = [row for row in rest if row.status != "mirrored"]
    removals = Removals(due, others, [*due, *rest], count_staying, dict(allowed))
    return judge_removals(removals, policy, NOW, is_asked=is_asked)


def verdicts(due, *arguments, **options):
    statuses = {row.id: row.status for row in judged(due, *arguments, **options)}
    return {statuses[row.id] for row in due}


def test_more_than_ten_files_and_more_than_half_are_held():
    assert verdicts(files(10), []) == verdicts(files(11), files(11, "mirrored")) == {"allowed"}
    assert verdicts(files(11), files(10, "mirrored")) == {"held"}


def test_files_that_came_after_the_others_were_last_seen_do_not_enlarge_the_mirror():
    assert verdicts(files(30), files(100, "mirrored", added_at=6)) == {"held"}


def test_a_hold_stays_whatever_the_mirror_becomes_until_a_person_allows_it():
    held, rest = files(12, "held"), files(100, "mirrored")
    assert verdicts(held, rest, is_asked=True) == verdicts(held, rest, Policy(max_delete=11), is_asked=True) == {"held"}
    assert verdicts(held, rest, WATCH._replace(max_delete=12)) == {"held"}
    assert verdicts(held, rest, Policy(max_delete=12), is_asked=True) == {"allowed"}


def test_a_hold_that_is_allowed_frees_its_own_files_in_the_name_of_who_asked_and_no_others():
    seen, later = files(12, "held", name="seen", counted_at=7), files(12, "held", name="later", counted_at=8)
    newly_gone = files(30, counted_at=7)
    rows = judged([*seen, *later, *newly_gone], [], WATCH, allowed={7: "ada"})
    assert {row.id: row.allowed_by for row in rows if row.status != "held"} == {row.id: "ada" for row in seen}
    held_again = [row for row in rows if row.status == "held"]
    assert verdicts(held_again, [], WATCH, allowed={7: "ada"}) == {"held"}


def test_a_move_does_not_count_but_a_copy_that_was_always_there_is_no_move():
    assert verdicts(files(30, name="a"), files(30, "mirrored", name="a", added_at=6, changed_at=6)) == {"allowed"}
    assert verdicts(files(30, name="a"), files(20, "mirrored", name="a")) == {"held"}


def test_one_arrival_stands_for_one_removal():
    gone = [row._replace(content="same") for row in files(30)]
    [arrival] = files(1, "mirrored", added_at=6, changed_at=6)
    assert verdicts(gone, [arrival._replace(content="same")]) == {"allowed", "held"}


def test_an_arrival_that_has_stood_for_a_removal_excuses_no_other_in_a_later_pass():
    gone = [row._replace(content="same") for row in files(30)]
    arrivals = [row._replace(content="same") for row in files(1, "mirrored", added_at=6, changed_at=6)]
    rows = judged(gone, arrivals)
    held, arrivals = ([row for row in rows if row.status == status] for status in ("held", "mirrored"))
    assert (len(held), len(arrivals)) == (29, 1)
    assert verdicts(held, arrivals) == {"held"}


def test_copies_that_were_made_long_before_are_no_moves_and_count_once():
    copies = files(8, "mirrored", name="a", added_at=3, changed_at=3)
    assert verdicts([*files(8, name="a"), *files(12)], copies) == {"held"}


def test_a_file_that_was_renamed_several_times_is_one_move():
    names = [
        row._replace(id=f"{row.id}-{at}", added_at=at, changed_at=at, seen_at=at)
        for at in (1, 2, 3)
        for row in files(30, name="a")
    ]
    last = files(30, "mirrored", name="a", added_at=4, changed_at=4)
    assert verdicts(names, last, WATCH) == {"allowed"}

    first, later = names[:30], names[30:]
    after_the_first = [row for row in judged(first, [*later, *last], WATCH) if row.status == "mirrored"]
    assert verdicts(later, after_the_first, WATCH) == {"allowed"}


def test_a_share_that_comes_back_from_a_hold_vouches_only_against_a_later_one():
    right, wrong = {"added_at": 1}, {"added_at": 2}
    assert verdicts(files(30, **wrong), files(30, "mirrored", returned_at=6, **right)) == {"allowed"}
    assert verdicts(files(30, **right), files(40, "mirrored", returned_at=6, **wrong)) == {"held"}


def test_a_watch_adds_up_the_removals_of_ten_minutes():
    for seconds_ago, verdict in ((599, "held"), (601, "allowed")):
        earlier = files(10, "removed", counted_at=NOW - seconds_ago)
        assert verdicts(files(1), [*earlier, *files(5, "mirrored")], WATCH) == {verdict}
