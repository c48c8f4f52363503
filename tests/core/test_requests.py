import pytest

from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.requests import Cancel, Delete, Prune, RetryRun, Submit
from tests.core.story import Story, given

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

# For each state, where submit, retry, cancel and delete lead when all goes well: the state and the number of runs.
TABLE = {
    "running": [("completed", 1), ("completed", 1), ("cancelled", 1), ("deleted", 1)],
    "compensating": [("failed", 1), ("failed", 1), ("failed", 1), ("deleted", 1)],
    "completed": [("completed", 1), ("completed", 1), "completed", ("deleted", 1)],
    "failed": [("completed", 2), ("completed", 2), ("failed", 1), ("deleted", 1)],
    "refused": [("failed", 1), ("completed", 2), ("failed", 1), ("deleted", 1)],
    "cancelled": [("completed", 2), ("completed", 2), ("cancelled", 1), ("deleted", 1)],
    "stuck": [("completed", 2), ("completed", 2), ("failed", 1), ("deleted", 1)],
    "deleted": [("completed", 2), "deleted", ("deleted", 1), ("deleted", 1)],
}


@pytest.mark.parametrize(
    ("state", "kind", "expected"),
    [
        (state, *cell)
        for state, row in TABLE.items()
        for cell in zip((Submit, RetryRun, Cancel, Delete), row, strict=True)
    ],
)
def test_the_request_table(state, kind, expected):
    saga = STATES[state]()
    saga.submit("azure") if kind is Submit else saga.request(kind)
    assert (saga.refusal or (saga.all_goes_well().saga.state, saga.saga.run.number)) == expected


def test_a_further_destination_follows_the_run_in_flight():
    saga = given("azure").submit("azure", "ibm").then_sends("undo copy:0").all_goes_well()
    assert [output.destination for output in saga.summary.outputs] == ["azure", "ibm"]
    assert [stage.name for stage in saga.saga.run.stages] == ["pictures.ibm", "markdown.ibm"]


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
    assert (saga.saga.document.original.sha256, saga.summary.outputs[0].markdown) == ("b", "doc~2/a.md")


def test_missing_output_is_delivered_again_under_the_same_keys():
    saga = given().all_goes_well().submit(missing=("ibm:/",)).then_sends("undo copy:0", "pictures.ibm:0")
    assert [output.markdown for output in saga.all_goes_well().summary.outputs] == ["doc/a.md"] * 2


def test_a_pruned_document_needs_its_file_again_and_is_then_converted_again():
    saga = STATES["failed"]().request(Prune).then_sends("undo copy:0").all_goes_well()
    assert saga.request(RetryRun).refusal == "pruned"
    saga.submit().then_sends("convert:0")
    assert given().request(Prune).refusal == "not_at_rest"


def test_a_lost_working_copy_is_replaced_by_the_next_submissions():
    saga = given("azure").failed("pictures.azure:0", acted=False, code=WORKING_COPY_LOST).then_is("failed")
    saga.submit("azure", submission="fresh").then_sends("undo copy:0", "convert:0")
    assert saga.commands["convert:0"].document.submission == "fresh"


def test_a_refused_file_that_was_pruned_can_be_submitted_again():
    STATES["refused"]().request(Prune).all_goes_well().submit().then_sends("convert:0")


@pytest.mark.parametrize("omits", [(), ("markdown",)])
def test_of_two_deliveries_in_one_place_the_later_is_made_again_whole_and_the_earlier_stands(omits):
    saga = Story().submit("azure", omits=("markdown",)).all_goes_well().submit("azure").all_goes_well()
    before = saga.summary.outputs
    assert [(each.markdown, each.pictures) for each in before] == [
        (None, ["doc/0.png"]),
        ("doc~2/a.md", ["doc~2/0.png"]),
    ]
    saga.submit("azure", omits=omits, missing=("azure:/",)).all_goes_well()
    assert (saga.saga.run.number, saga.summary.outputs) == (3, before)
