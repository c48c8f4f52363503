from msgspec.structs import replace

from docsaga.events.requests import Cancel, Delete, RetryRun
from tests.core.story import CONVERT, MARKDOWN, PICTURES, Story, given, own_step

BOTH_PICTURES = ("pictures.azure:0", "pictures.ibm:0")


def test_what_was_plainly_refused_is_not_undone_and_what_may_have_landed_is():
    saga = given().succeeded("pictures.azure:0")
    saga.failed("pictures.ibm:0", acted=False).then_sends("undo pictures.azure:0", "undo claim.ibm:0")
    saga = given().succeeded("pictures.azure:0")
    saga.failed("pictures.ibm:0", acted=True).then_sends("undo pictures.azure:0", "undo pictures.ibm:0")


def test_an_undo_waits_for_the_answer_to_its_command():
    saga = given().failed("pictures.ibm:0", acted=False).then_sends("undo claim.ibm:0").then_is("compensating")
    assert [message.type for message in saga.messages] == ["abort", "command"]
    saga.succeeded("pictures.azure:0").then_sends("undo pictures.azure:0")
    saga.succeeded("undo pictures.azure:0").then_sends("undo claim.azure:0").all_goes_well().then_is("failed")


def test_pictures_go_after_the_markdown_and_destinations_do_not_wait_for_each_other():
    saga = given().succeeded(*BOTH_PICTURES).succeeded("markdown.azure:0")
    saga.failed("markdown.ibm:0", acted=False).then_sends("undo pictures.ibm:0", "undo markdown.azure:0")
    saga.succeeded("undo markdown.azure:0").then_sends("undo pictures.azure:0")


def test_an_upload_that_lands_after_its_undo_is_undone_again():
    saga = given("azure").began("pictures.azure:0").request(Cancel)
    saga.audited(200).then_sends("undo pictures.azure:0").all_goes_well().then_is("cancelled")
    saga.succeeded("pictures.azure:0").then_sends("undo pictures.azure:0")


def test_an_undo_that_was_out_when_the_upload_landed_does_not_count():
    saga = given("azure").request(Cancel).audited(60, drained=["upload.azure"]).then_sends("undo pictures.azure:0")
    saga.succeeded("pictures.azure:0").then_sends()
    saga.succeeded("undo pictures.azure:0").then_sends("undo pictures.azure:0").then_is("compensating")


def test_a_retry_keeps_the_conversion_and_the_markdowns_key_and_never_uses_a_pictures_key_again():
    saga = given().succeeded("pictures.azure:0").failed("pictures.ibm:0", acted=False).all_goes_well()
    saga.request(RetryRun).claimed().then_sends(*BOTH_PICTURES)
    output = saga.all_goes_well().summary.outputs[0]
    assert (output.markdown, output.pictures) == ("doc/a.md", ["doc/pictures~2/0.png"])
    assert saga.commands["markdown.azure:0"].target.rendering.pictures == "pictures~2/"


def test_a_conversion_that_was_never_delivered_is_made_again_if_the_converter_has_changed():
    saga = given().failed("pictures.ibm:0", acted=False).all_goes_well().then_is("failed")
    saga.steps = (replace(CONVERT, version="2"), PICTURES, MARKDOWN)
    saga.submit().then_sends("convert:0").all_goes_well().then_is("completed")


def test_an_undo_that_cannot_finish_leaves_the_saga_stuck_and_names_what_is_left():
    saga = given("azure").succeeded("pictures.azure:0").failed("markdown.azure:0")
    saga.failed("undo markdown.azure:0").then_is("stuck").then_sends()
    assert "doc/pictures/0.png in azure, doc/a.md in azure" in saga.summary.error.message


def test_a_deadline_fails_a_run_whose_destination_never_answers():
    saga = given(steps=(CONVERT, replace(PICTURES, deadline_seconds=60), MARKDOWN)).succeeded("pictures.azure:0")
    saga.after(60).then_sends("undo pictures.azure:0", "undo pictures.ibm:0").succeeded("undo pictures.azure:0")
    saga.succeeded("undo claim.azure:0").after(60).then_is("stuck")
    saga.succeeded("undo pictures.ibm:0").all_goes_well().then_is("failed")
    assert saga.summary.error.code == "deadline"


def test_an_undo_that_waited_behind_a_stuck_one_gets_its_deadline_anew():
    pictures = replace(PICTURES, deadline_seconds=60, window=1)
    saga = given("azure", pictures=2, steps=(CONVERT, pictures, MARKDOWN)).all_goes_well()
    markdown = saga.commands["markdown.azure:0"]
    saga.request(Delete).succeeded("undo markdown.azure:0").then_sends("undo pictures.azure:0")
    saga.succeeded(markdown).failed("undo markdown.azure:0").succeeded("undo pictures.azure:0").then_is("stuck")
    saga.after(1000).request(Delete).succeeded("undo markdown.azure:0").all_goes_well().then_is("deleted")


def test_a_later_run_that_fails_leaves_a_completed_one_whole():
    saga = given("azure", steps=(CONVERT, own_step("index", undo=True), PICTURES, MARKDOWN)).all_goes_well()
    saga.submit("ibm").claimed().then_sends("pictures.ibm:0")
    saga.failed("pictures.ibm:0").then_sends("undo pictures.ibm:0").all_goes_well().then_is("failed")
    assert [output.destination for output in saga.summary.outputs] == ["azure"]


def test_work_that_cannot_be_undone_keeps_its_idempotency_key_in_a_retry_and_undone_work_does_not():
    saga = given(steps=(CONVERT, own_step("mail"), own_step("index", undo=True)))
    before = {name: saga.commands[name].idempotency_key for name in ("mail:0", "index:0")}
    saga.succeeded("index:0").failed("mail:0").all_goes_well().request(RetryRun).then_sends("mail:0", "index:0")
    assert [saga.commands[name].idempotency_key == key for name, key in before.items()] == [True, False]


def test_delete_erases_the_working_copy_last_and_again_after_a_late_conversion():
    saga = given("azure").all_goes_well().request(Delete).then_sends("undo markdown.azure:0")
    saga.succeeded("undo markdown.azure:0").succeeded("undo pictures.azure:0")
    saga.succeeded("undo claim.azure:0").then_sends("undo copy:0")
    saga.succeeded("undo copy:0").then_is("deleted")
    saga.converted().then_sends("undo copy:0")


def test_cancel_does_not_wait_for_a_conversion_that_no_worker_has_begun():
    Story().submit().request(Cancel).then_is("cancelled")


def test_what_another_log_delivered_is_left_by_a_delete_which_says_so():
    saga = Story().submit("azure").succeeded("convert:0", output={"markdown": {"name": "a.md"}, "pictures": []})
    saga.claimed(shared=True).all_goes_well().request(Delete).all_goes_well().then_is("deleted")
    assert {saga.commands[name].target.mode for name in ("markdown.azure:0", "undo markdown.azure:0")} == {"shared"}
    assert [warning.code for warning in saga.summary.warnings] == ["not_ours"]


def test_markdown_is_undone_before_its_pictures_even_if_one_copy_of_its_command_never_started():
    story = given("azure").succeeded("pictures.azure:0").request(Cancel)
    story.failed("markdown.azure:0", acted=False, code="aborted").then_sends("undo markdown.azure:0")
