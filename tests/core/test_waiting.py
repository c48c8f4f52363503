"""Steps that wait for a signal."""

import pytest
from msgspec import json
from msgspec.structs import replace

from docsaga.coordinator.documents.decide import Resume
from docsaga.coordinator.documents.rows import saga_row
from docsaga.events.requests import Cancel, Delete, Prune, RetryRun
from docsaga.events.values import Mirrored, Notice, ReplyAddress
from tests.core.story import CONVERT, MARKDOWN, PICTURES, Story, given, own_step


def steps(*later, **options):
    held = replace(MARKDOWN, after=("pictures", "review"))
    return CONVERT, PICTURES, own_step("review", **options), held, *later


def under_review(*later, **options):
    return given("azure", pictures=0, steps=steps(*later, **options))


def waiting(*later, **options):
    return under_review(*later, **options).waits("review:0", message="Look at it")


def outcomes(story):
    return [(each.route, json.decode(each.body)["state"]) for each in story.messages if each.type == "outcome"]


def test_a_task_that_waits_has_nothing_out_and_no_timer_and_survives_a_restart():
    story = waiting().then_is("waiting").then_sends()
    assert [(wait.step, wait.message, wait.items) for wait in story.summary.awaiting] == [
        ("review", "Look at it", None)
    ]
    row = saga_row(story.saga)
    assert (row.busy, row.wake_at, row.sent_times()) == (False, None, {})
    assert story.when(Resume()).audited(10**7, drained=["review"]).events == []


def test_the_document_waits_only_once_its_other_work_is_done():
    story = given("azure", steps=steps()).waits("review:0").then_is("running")
    assert story.summary.awaiting
    assert outcomes(story.succeeded("pictures.azure:0")) == [("document.waiting", "waiting")]


def test_a_signal_gives_the_step_its_result_and_later_steps_get_that():
    story = waiting(own_step("index", after=("review",))).signal(result="yes")
    story.then_is("running").then_sends("markdown.azure:0", "index:0")
    assert story.commands["index:0"].outputs["review"]["result"]["sha256"] == "yes"
    assert story.all_goes_well().then_is("completed").summary.awaiting == []
    assert "yes" in story.saga.held


def test_a_signal_that_fails_the_step_undoes_the_run_and_only_a_retry_asks_again():
    story = waiting(undo=True).signal(failure="Wrong tables").then_sends("undo review:0", "undo claim.azure:0")
    error = story.all_goes_well().then_is("failed").summary.error
    assert (error.code, error.message, error.step) == ("step_rejected", "Wrong tables", "review")
    story.submit("azure").all_goes_well().then_is("failed")
    story.request(RetryRun).claimed().waits("review:0").then_is("waiting")


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_signal_that_comes_early_is_kept(is_converted):
    story = under_review() if is_converted else Story(steps()).submit("azure")
    story.signal().then_sends()
    story = story if is_converted else story.converted(0)
    story.waits("review:0").then_sends("markdown.azure:0")
    assert outcomes(story) == []


@pytest.mark.parametrize("optional", [False, True])
def test_an_early_rejection_fails_the_run_even_if_the_step_would_not_wait(optional):
    story = under_review(optional=optional).signal(failure="No").all_goes_well().then_is("failed")
    assert (story.summary.error.code, story.summary.error.message) == ("step_rejected", "No")
    assert "markdown.azure:0" not in story.commands
    story.submit("azure").all_goes_well().then_is("failed")
    story.request(RetryRun).all_goes_well().then_is("completed")


def test_an_early_approval_is_not_used_by_a_step_that_does_not_wait():
    assert under_review().signal(result="yes").all_goes_well().then_is("completed").saga.work["review"].output == {}


def test_a_repeated_signal_acts_once_and_a_different_one_is_refused_and_its_result_erased():
    story = waiting().signal(result="yes").all_goes_well()
    assert story.signal(result="yes", submission="again").then_sends("undo copy:0").refusal is None
    assert story.signal(result="no").then_sends("undo copy:1").refusal == "already_signalled"
    assert story.signal(failure="No").refusal == "already_signalled"
    story.all_goes_well().then_is("completed")


def test_a_signal_for_one_revision_does_not_approve_the_next():
    story = waiting().signal(request_id="first").all_goes_well()
    story.reconvert().converted(0).waits("review:0").then_is("waiting")
    story.signal(request_id="first").then_is("waiting")
    assert story.signal(revision=1).then_is("waiting").refusal == "old_revision"
    story.signal(revision=2).all_goes_well().then_is("completed")


def test_a_signal_is_refused_if_it_fits_nothing():
    story = waiting(own_step("load", after=(), each="review.rows"))
    assert story.signal("convert").refusal == story.signal("nothing").refusal == "unknown_step"
    assert story.signal(item=0).refusal == "unknown_item"
    assert story.signal().refusal == story.signal(result="x", list_lengths={"other": 1}).refusal == "bad_result"
    story.signal(result="y", list_lengths={"rows": 2}).then_sends("markdown.azure:0", "load:0", "load:1")
    assert under_review().all_goes_well().signal().refusal == "not_waiting"


def test_a_deadline_ends_the_wait_even_if_nothing_ran_when_it_passed():
    story = waiting(deadline_seconds=3600)
    assert saga_row(story.saga).wake_at == story.now + 3600
    story.now += 3601
    assert story.signal().refusal == "not_waiting"
    assert "no signal" in story.all_goes_well().then_is("failed").summary.error.message
    story.submit("azure").all_goes_well().then_is("failed")
    story.request(RetryRun).waits("review:0").now += 3601
    story.request(Prune).all_goes_well().request(Prune).all_goes_well()
    assert not story.saga.has_copy
    story.submit("azure").all_goes_well().then_is("failed")
    story.steps = (CONVERT, PICTURES, MARKDOWN)
    story.submit("azure").all_goes_well().then_is("completed")


def test_an_optional_step_is_skipped_at_its_deadline():
    story = waiting(deadline_seconds=60, optional=True).after(61).then_is("running").then_sends("markdown.azure:0")
    assert [each.code for each in story.all_goes_well().summary.warnings] == ["step_skipped"]


@pytest.mark.parametrize(("kind", "state"), [(Cancel, "cancelled"), (Delete, "deleted")])
def test_a_cancel_or_a_delete_ends_the_wait_and_undoes_the_step(kind, state):
    story = waiting(undo=True).request(kind).then_sends("undo review:0", "undo claim.azure:0")
    assert story.all_goes_well().then_is(state).summary.awaiting == []
    assert story.signal().refusal == ("not_waiting" if kind is Cancel else "deleted")


def test_a_waiting_document_is_neither_pruned_nor_retried_nor_started_again():
    story = waiting()
    assert story.request(Prune).refusal == "not_at_rest"
    story.request(RetryRun).then_sends().submit("azure").then_sends("undo copy:0").then_is("waiting")


@pytest.mark.parametrize("comes_first", [False, True])
def test_a_newer_revision_ends_the_wait_and_has_a_wait_of_its_own(comes_first):
    story = under_review().reconvert().waits("review:0") if comes_first else waiting().reconvert()
    assert story.summary.error.code == "newer_revision"
    story.succeeded("undo claim.azure:0").converted(0).waits("review:0").then_is("waiting")
    assert (story.summary.revision, story.signal(revision=1).refusal) == (2, "old_revision")


@pytest.mark.parametrize(("mirrored", "served"), [(None, ["azure", "ibm"]), (Mirrored("drive", "a.docx"), ["ibm"])])
def test_a_newer_revision_goes_to_the_destinations_of_the_wait_that_it_ends_except_in_a_mirror(mirrored, served):
    story = Story(steps()).submit("azure", mirrored=mirrored).converted(0).waits("review:0")
    story.submit("ibm", mirrored=mirrored, reconvert=True).all_goes_well().then_is("completed")
    assert [(each.destination, each.revision) for each in story.summary.outputs] == [(each, 2) for each in served]


def test_a_signal_that_follows_a_newer_revision_is_kept_for_it_but_not_for_one_after_that():
    def edited(story, content):
        return story.submit("azure", content=content, mirrored=Mirrored("drive", "a.docx"))

    for contents, state in (("b", "running"), ("bc", "waiting")):
        story = edited(Story(steps()), "a").converted(0).waits("review:0")
        edited(story, "b").signal(result="yes")
        for content in contents[1:]:
            edited(story, content)
        story.succeeded("undo claim.azure:0").converted(0).waits("review:0").then_is(state)
        assert ("yes" in story.all_goes_well().signal().all_goes_well().saga.held) == (state == "running")


def test_asking_again_for_outdated_documents_does_not_restart_a_wait():
    story = waiting().signal().all_goes_well()
    story.steps = (replace(CONVERT, version="2"), *story.steps[1:])
    story.reconvert(outdated=True).converted(0).waits("review:0")
    story.reconvert(outdated=True).then_sends().then_is("waiting")


def test_a_further_destination_follows_the_wait_and_whoever_asked_hears_that_it_waits():
    story = waiting().submit("ibm", reply_to=ReplyAddress("client"))
    assert outcomes(story) == [("client", "waiting")]
    story.signal().all_goes_well().then_is("completed")
    assert [each.destination for each in story.summary.outputs] == ["azure", "ibm"]


def test_items_wait_outside_the_window_and_are_signalled_one_by_one_or_together():
    story = given("azure", pictures=3, steps=steps(each="convert.pictures", window=1))
    for index in range(3):
        story.waits(f"review:{index}").succeeded(f"pictures.azure:{index}")
    assert story.signal(item=1, result="one").then_is("waiting").summary.awaiting[0].items == [0, 2]
    assert story.signal(item=3).refusal == "unknown_item"
    story.signal(result="rest").then_sends("markdown.azure:0")
    assert [each["result"]["sha256"] for each in story.saga.work["review"].output] == ["rest", "one", "rest"]


def test_a_step_and_its_reviewer_see_the_warnings_of_the_new_revision():
    old, new = Notice("old", "Old."), Notice("new", "New.")
    story = Story(steps()).submit("azure").converted(0, warnings=(old,)).all_goes_well()
    story.reconvert().converted(0, warnings=(new,)).waits("review:0")
    assert story.commands["review:0"].warnings == (new,) == tuple(story.summary.warnings)


def test_an_undo_cannot_wait():
    story = waiting(undo=True).request(Cancel).succeeded("undo claim.azure:0").waits("undo review:0")
    story.then_is("stuck")


def test_a_rejection_fails_even_an_optional_step():
    waiting(optional=True).signal(failure="No").all_goes_well().then_is("failed")


def test_a_rejection_outlasts_the_working_copy_and_the_converter():
    story = waiting().signal().all_goes_well().reconvert().converted(0).waits("review:0")
    story.signal(failure="No").all_goes_well().steps = (replace(CONVERT, version="2"), *story.steps[1:])
    story.reconvert(outdated=True).then_sends().request(Prune).all_goes_well()
    story.submit("azure").all_goes_well().then_is("failed")


@pytest.mark.parametrize("kind", [Delete, Prune])
def test_the_number_of_a_revision_that_has_waited_never_names_another_conversion(kind):
    story = waiting().request(Cancel).all_goes_well().request(kind).all_goes_well()
    story.submit("azure").converted(0).waits("review:0")
    assert story.signal(revision=1).then_is("waiting").refusal == "old_revision"


def test_a_signal_that_names_a_revision_is_not_used_for_the_one_that_is_queued():
    story = under_review().reconvert().signal(revision=1).waits("review:0").succeeded("markdown.azure:0")
    story.converted(0).waits("review:0").then_is("waiting")
    story = waiting().reconvert().signal(revision=3).succeeded("undo claim.azure:0")
    assert story.converted(0).waits("review:0").then_is("waiting").summary.revision == 2


def test_a_redelivered_signal_with_no_id_must_name_its_revision():
    assert waiting().signal(anonymous=True, redelivered=True).refusal == "redelivered"
    assert waiting().signal(anonymous=True, redelivered=True, revision=1).refusal is None


def test_a_step_of_a_mirror_that_is_taken_over_does_not_wait():
    waiting(never_waits=True).then_sends("markdown.azure:0")


def test_later_steps_are_told_who_approved_and_so_is_a_retry():
    story = waiting(own_step("index", after=("review",))).signal(actor="ada")
    assert (story.events[0].actor, story.commands["index:0"].approved_by) == ("ada", {"review": ["ada"]})
    story.failed("index:0").all_goes_well().then_is("failed").request(RetryRun, actor="bob")
    assert "index:0" in story.sent and story.commands["index:0"].approved_by == {"review": ["ada"]}


def test_an_early_signal_approves_only_a_step_that_then_waits():
    for answer, approved_by in ((Story.waits, {"review": ["ada"]}), (Story.succeeded, {})):
        story = answer(under_review(own_step("index", after=("review",))).signal(actor="ada"), "review:0")
        assert story.commands["index:0"].approved_by == approved_by


def test_each_item_may_have_its_own_approver():
    story = given("azure", pictures=3, steps=steps(own_step("index", after=("review",)), each="convert.pictures"))
    story.waits("review:0", "review:1", "review:2").signal(item=1, actor="bob").signal(actor="ada")
    assert story.commands["index:0"].approved_by == {"review": ["bob", "ada"]}
