from msgspec import json
from msgspec.structs import replace

from docsaga.coordinator.documents.rows import saga_row
from docsaga.events.plans import Projection
from docsaga.events.values import Notice, ReplyAddress
from tests.core.story import CONVERT, MARKDOWN, PICTURES, Story, given, own_step


def test_markdown_goes_out_only_when_every_picture_is_in_every_destination():
    saga = Story().submit().then_sends("convert:0")
    saga.converted(pictures=2).then_sends("pictures.azure:0", "pictures.azure:1", "pictures.ibm:0", "pictures.ibm:1")
    saga.succeeded("pictures.azure:0", "pictures.azure:1", "pictures.ibm:1").then_sends()
    saga.succeeded("pictures.ibm:0").then_sends("markdown.azure:0", "markdown.ibm:0")
    saga.succeeded("markdown.azure:0", "markdown.ibm:0").then_is("completed")
    assert [(each.destination, each.markdown, each.pictures) for each in saga.summary.outputs] == [
        (name, "doc/a.md", ["doc/pictures/0.png", "doc/pictures/1.png"]) for name in ("azure", "ibm")
    ]


def test_a_large_document_has_only_a_window_of_commands_out_and_they_stay_small():
    saga = given("azure", pictures=10_000)
    assert len(saga.sent) == PICTURES.window
    assert max(len(json.encode(saga.commands[name])) for name in saga.sent) < 1000
    saga.succeeded("pictures.azure:5").then_sends(f"pictures.azure:{PICTURES.window}")


def test_a_repeated_reply_changes_nothing():
    saga = given().succeeded("pictures.azure:0")
    assert saga.succeeded("pictures.azure:0").events == []


def test_a_transient_failure_is_tried_again_after_a_growing_delay_until_the_budget_is_spent():
    saga = Story().submit()
    first = saga.commands["convert:0"]
    saga.failed("convert:0", "transient").after(7).then_sends().after(1).then_sends("convert:0")
    assert saga.commands["convert:0"].id != first.id
    assert saga.commands["convert:0"].idempotency_key == first.idempotency_key
    saga.failed("convert:0", "transient").after(11).then_sends().after(1).then_sends("convert:0")
    saga.failed("convert:0", "transient").then_is("failed")


def test_a_command_that_is_handed_back_uses_no_attempt():
    saga = given("azure")
    for _ in range(20):
        saga.deferred("pictures.azure:0").after(30)
    assert saga.commands["pictures.azure:0"].attempt == 1
    saga.all_goes_well().then_is("completed")


def test_time_in_a_queue_is_no_timeout():
    assert given().audited(10**6).events == []


def test_a_timeout_runs_from_the_start_of_work():
    saga = given("azure").after(5000).began("pictures.azure:0")
    assert saga.audited(100).events == []
    assert saga.audited(20).events[0].problem.code == "timeout"


def test_a_silent_command_that_has_left_its_queue_is_sent_again_with_the_same_id():
    saga = given("azure")
    first = saga.commands["pictures.azure:0"]
    saga.audited(60, drained=["upload.azure"], held=[first]).then_sends()
    saga.audited(0, drained=["upload.azure"]).then_sends("pictures.azure:0")
    assert saga.commands["pictures.azure:0"] == first


def test_a_dead_letter_for_the_delivery_limit_is_transient_and_a_rejection_is_not():
    saga = given("azure").dead_lettered("pictures.azure:0", "delivery_limit").then_is("running")
    saga.after(100).then_sends("pictures.azure:0")
    saga.dead_lettered("pictures.azure:0", "rejected").then_sends("undo pictures.azure:0")


def test_an_optional_step_that_fails_is_undone_and_becomes_a_warning():
    steps = (
        CONVERT,
        own_step("label", optional=True, undo=True),
        PICTURES,
        replace(MARKDOWN, after=("pictures", "label")),
    )
    saga = given("azure", steps=steps).failed("label:0").then_sends("undo label:0")
    saga.all_goes_well().then_is("completed")
    assert [warning.code for warning in saga.summary.warnings] == ["step_skipped"]


def test_an_optional_step_that_passes_its_deadline_holds_nothing_up():
    label = own_step("label", each="convert.pictures", optional=True, deadline_seconds=60, window=1)
    saga = given("azure", pictures=2, steps=(CONVERT, label, replace(MARKDOWN, after=("label",), overwrites=False)))
    saga.after(59).then_sends().after(1).then_sends("markdown.azure:0")
    saga.succeeded("markdown.azure:0").then_is("completed")


def test_an_output_without_the_list_that_a_later_step_needs_fails_the_run():
    saga = Story().submit().succeeded("convert:0", output={"markdown": {}}).then_is("failed")
    assert saga.summary.error.code == "bad_output"


def test_a_steps_warnings_are_the_documents():
    saga = Story((CONVERT,)).submit().succeeded("convert:0", warnings=(Notice("hidden_sheet", "Left out."),))
    assert saga.summary.warnings == [Notice("hidden_sheet", "Left out.")]


def test_the_record_is_written_after_conversion_and_at_rest_and_the_outcome_waits_for_it():
    saga = Story(projection=Projection("record", "convert")).submit("azure", reply_to=ReplyAddress("client"))
    saga.converted(pictures=0).then_sends("markdown.azure:0", "record:0")
    saga.succeeded("markdown.azure:0").then_is("completed").then_sends()
    saga.failed("record:0", "transient").after(1).succeeded("record:0").then_sends("record:1")
    assert saga.commands["record:1"].summary.state == "completed"
    assert [message.route for message in saga.messages] == ["docsaga.commands.record"]
    assert [(message.route, message.type) for message in saga.succeeded("record:1").messages] == [("client", "outcome")]


def test_a_record_that_cannot_be_written_undoes_nothing():
    saga = given("azure", pictures=0, projection=Projection("record", "convert")).succeeded(
        "markdown.azure:0", "record:0"
    )
    saga.failed("record:1").then_is("completed").then_sends()
    assert [warning.code for warning in saga.summary.warnings] == ["record_failed"]


def test_a_task_that_splits_has_its_parts_done_apart_and_then_joined():
    saga = Story().submit("azure").succeeded("convert:0", output={"parts": [{"size": 20}, {"size": 5}]})
    saga.then_sends("convert:1", "convert:2").succeeded("convert:1", output={"blocks": "a"}).then_sends()
    assert (saga_row(saga.saga).done, saga.commands["convert:2"].item) == (20, {"part": {"size": 5}})
    saga.failed("convert:2", "transient").after(10).then_sends("convert:2").succeeded(
        "convert:2", output={"blocks": "b"}
    )
    assert saga.then_sends("convert:3").commands["convert:3"].item == {"join": [{"blocks": "a"}, {"blocks": "b"}]}
    saga.succeeded("convert:3", output={"markdown": {"name": "a.md"}, "pictures": []}).then_sends("claim.azure:0")
