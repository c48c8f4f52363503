import pytest
from msgspec.structs import replace

from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.requests import Cancel, Delete, Prune, Reconvert, RetryRun, Submit
from docsaga.events.values import Problem
from tests.core.story import CONVERT, Story, given

STATES = {
    "running": lambda: given("azure"),
    "compensating": lambda: given("azure").failed("pictures.azure:0"),
    "completed": lambda: given("azure").all_goes_well(),
    "failed": lambda: STATES["compensating"]().all_goes_well(),
    "refused": lambda: Story().submit("azure").failed("convert:0", "refused"),
    "cancelled": lambda: given("azure").request(Cancel).all_goes_well(),
    "stuck": lambda: STATES["compensating"]().failed("undo pictures.azure:0"),
    "deleted": lambda: STATES["completed"]().request(Delete).all_goes_well(),
}

# Where submit, retry, cancel, delete and reconvert lead when all goes well: the state and the number of runs.
TABLE = {
    "running": [("completed", 1), ("completed", 1), ("cancelled", 1), ("deleted", 1), ("completed", 2)],
    "compensating": [("failed", 1), ("failed", 1), ("failed", 1), ("deleted", 1), ("completed", 2)],
    "completed": [("completed", 1), ("completed", 1), "completed", ("deleted", 1), ("completed", 2)],
    "failed": [("completed", 2), ("completed", 2), ("failed", 1), ("deleted", 1), ("completed", 2)],
    "refused": [("failed", 1), ("completed", 2), ("failed", 1), ("deleted", 1), ("completed", 2)],
    "cancelled": [("completed", 2), ("completed", 2), ("cancelled", 1), ("deleted", 1), ("completed", 2)],
    "stuck": [("completed", 2), ("completed", 2), ("failed", 1), ("deleted", 1), ("completed", 2)],
    "deleted": [("completed", 2), "deleted", ("deleted", 1), ("deleted", 1), "deleted"],
}


@pytest.mark.parametrize(
    ("state", "kind", "expected"),
    [
        (state, *cell)
        for state, row in TABLE.items()
        for cell in zip((Submit, RetryRun, Cancel, Delete, Reconvert), row, strict=True)
    ],
)
def test_the_request_table(state, kind, expected):
    saga = STATES[state]()
    saga.submit("azure", repair=False) if kind is Submit else saga.request(kind)
    assert (saga.refusal or (saga.all_goes_well().saga.state, saga.saga.run.number)) == expected


def test_a_further_destination_follows_the_run_in_flight():
    saga = given("azure").submit("azure", "ibm", repair=False).then_sends().all_goes_well()
    assert [output.destination for output in saga.summary.outputs] == ["azure", "ibm"]
    assert [stage.name for stage in saga.saga.run.stages] == ["claim.ibm", "pictures.ibm", "markdown.ibm"]


def test_one_id_with_other_content_is_refused_and_its_copy_is_erased():
    saga = given().submit(content="b", submission="other").then_sends("undo copy:0")
    assert (saga.refusal, saga.commands["undo copy:0"].item) == ("id_taken", "other")


@pytest.mark.parametrize("state", ["completed", "deleted", None])
def test_a_redelivered_delete_cannot_erase_a_later_submission(state):
    saga = STATES.get(state, Story)().request(Delete, "once").all_goes_well()
    saga.submit().all_goes_well().request(Delete, "once").then_is("completed")


def test_a_redelivered_submission_cannot_revive_a_deleted_saga():
    saga = Story().submit(request_id="once", submission="s").all_goes_well().request(Delete).all_goes_well()
    saga.submit(request_id="once", submission="s").then_is("deleted").then_sends("undo copy:0")


def test_a_request_without_an_id_neither_revives_nor_deletes_on_redelivery():
    assert STATES["deleted"]().submit(anonymous=True).refusal == "deleted"
    assert STATES["completed"]().request(Delete, anonymous=True, redelivered=True).refusal == "redelivered"
    STATES["completed"]().request(Delete, anonymous=True).then_is("compensating")


def test_a_submission_during_a_delete_starts_afresh_after_it():
    saga = STATES["completed"]().request(Delete).submit("azure", content="b").all_goes_well().then_is("completed")
    assert (saga.saga.document.original.sha256, saga.summary.outputs[0].markdown) == ("b", "doc/a.md")


def test_a_file_that_comes_again_has_its_deliveries_checked_under_the_same_keys():
    saga = given("azure").all_goes_well()
    before = saga.summary.outputs
    saga.submit("azure").then_sends("claim.azure:0").claimed().then_sends("pictures.azure:0")
    assert saga.commands["pictures.azure:0"].target.mode == "repair"
    assert saga.all_goes_well().then_is("completed").summary.outputs == before


def test_a_repair_that_fails_undoes_nothing():
    saga = given("azure").all_goes_well().submit("azure").claimed().failed("pictures.azure:0")
    assert saga.then_is("failed").sent == ["undo copy:0"]
    assert saga.summary.outputs[0].markdown == "doc/a.md"


def test_a_repair_converts_a_pruned_document_only_once_it_finds_something_missing():
    saga = given("azure").all_goes_well().request(Prune).all_goes_well()
    saga.submit("azure", submission="fresh").then_sends("claim.azure:0").claimed()
    saga.failed("pictures.azure:0", acted=False, code=WORKING_COPY_LOST).then_is("running").then_sends("convert:0")
    assert saga.converted().commands["pictures.azure:0"].item["key"].startswith("doc/fresh/")
    assert saga.all_goes_well().then_is("completed").summary.revision == 1


def test_a_delete_of_failures_is_refused_where_a_delivery_stands():
    saga = given("azure").all_goes_well().submit("ibm").failed("claim.ibm:0", acted=False).all_goes_well()
    assert saga.then_is("failed").request(Delete, unless_delivered=True).refusal == "delivered"
    STATES["failed"]().request(Delete, unless_delivered=True).all_goes_well().then_is("deleted")


def test_a_delete_erases_a_copy_that_was_never_accepted_and_its_late_request_is_told():
    saga = STATES["completed"]().request(Delete, submissions=("lost",)).all_goes_well().then_is("deleted")
    assert "lost" in saga.saga.discarded
    assert saga.submit(submission="lost").refusal == "stale"


@pytest.mark.parametrize("change", [{"version": "2"}, {"limits": "raised"}])
def test_a_refusal_lasts_only_as_long_as_the_converter_and_its_settings(change):
    saga = STATES["refused"]()
    saga.steps = (replace(CONVERT, **change), *saga.steps[1:])
    saga.submit("azure").then_sends("convert:0")


def test_a_file_that_could_not_be_stored_is_a_failed_document_and_is_noted_once():
    problem = Problem("too_large", "It is too large.")
    saga = Story().submit(submission="", content="", rejection=problem).then_is("failed").then_sends()
    assert saga.summary.error == problem
    assert len(saga.submit(submission="", content="", rejection=problem).events) == 1
    assert saga.request(RetryRun).refusal == "not_stored"
    assert saga.submit().all_goes_well().then_is("completed").summary.revision == 1


def test_a_pruned_document_needs_its_file_again_and_is_then_converted_again():
    saga = STATES["failed"]().request(Prune).then_sends("undo copy:0").all_goes_well()
    assert saga.request(RetryRun).refusal == "pruned"
    saga.submit().then_sends("convert:0")
    assert given().request(Prune).refusal == "not_at_rest"


def test_a_lost_working_copy_is_replaced_by_the_next_submissions():
    saga = (
        given("azure").failed("pictures.azure:0", acted=False, code=WORKING_COPY_LOST).all_goes_well().then_is("failed")
    )
    saga.submit("azure", submission="fresh").then_sends("convert:0")
    assert saga.commands["convert:0"].document.submission == "fresh"


def test_a_refused_file_that_was_pruned_can_be_submitted_again():
    STATES["refused"]().request(Prune).all_goes_well().submit().then_sends("convert:0")


def test_a_place_that_first_got_only_pictures_keeps_them_beside_the_whole_delivery():
    saga = Story().submit("azure", omits=("markdown",)).all_goes_well().submit("azure").all_goes_well()
    assert [(each.markdown, each.pictures) for each in saga.summary.outputs] == [
        (None, ["doc/pictures/0.png"]),
        ("doc/a.md", ["doc/pictures~2/0.png"]),
    ]
