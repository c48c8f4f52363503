import msgspec
import pytest
from msgspec.structs import replace

from docsaga.coordinator.documents.revisions import is_outdated
from docsaga.events.conversion import Converted, Dependencies
from docsaga.events.plans import Plan
from docsaga.events.requests import Cancel, Delete, Prune, RetryRun
from docsaga.events.values import Access, File, Mirrored, result_output
from tests.core.story import CONVERT, MARKDOWN, PICTURES, Story, given, own_step

INDEX = own_step("index", undo=True)
STEPS = (CONVERT, INDEX, PICTURES, replace(MARKDOWN, after=("pictures", "index")))


def about_to_swap(*destinations):
    saga = given(*destinations, steps=STEPS).all_goes_well().reconvert().then_sends("convert:0").converted()
    return saga.succeeded(*saga.sent)


def test_a_revision_is_its_pictures_and_steps_then_the_swap_and_only_then_the_old_ones_undos():
    saga = about_to_swap("azure").then_sends("markdown.azure:0")
    assert (saga.commands["index:0"].revision, saga.summary.outputs[0].revision) == (2, 1)
    saga.succeeded("markdown.azure:0").then_is("running").then_sends("undo markdown.azure:0")
    assert saga.commands["undo markdown.azure:0"].target.restore.rendering.pictures == "pictures~2/"
    saga.succeeded("undo markdown.azure:0").then_sends("undo index:0", "undo pictures.azure:0")
    assert (saga.commands["undo index:0"].revision, saga.commands["undo pictures.azure:0"].item["name"]) == (
        1,
        "pictures/0.png",
    )
    [output] = saga.all_goes_well().then_is("completed").summary.outputs
    assert (output.markdown, output.pictures, output.revision) == ("doc/a.md", ["doc/pictures~2/0.png"], 2)


def test_a_revision_that_fails_in_one_destination_puts_the_old_markdown_back_in_the_other():
    saga = about_to_swap().succeeded("markdown.azure:0").failed("markdown.ibm:0", acted=False)
    put, undo = (saga.commands[name].target for name in ("markdown.azure:0", "undo markdown.azure:0"))
    assert (undo.restore.rendering.pictures, undo.fence > put.fence) == ("pictures/", True)
    saga.all_goes_well().then_is("failed")
    assert saga.commands["undo index:0"].revision == 2
    assert [(each.revision, each.pictures) for each in saga.summary.outputs] == [(1, ["doc/pictures/0.png"])] * 2
    saga.request(RetryRun).then_sends("claim.azure:0", "claim.ibm:0", "index:0")
    assert [each.revision for each in saga.all_goes_well().summary.outputs] == [2, 2]


def test_after_prune_the_old_markdown_goes_back_from_a_backup_that_the_claim_took():
    saga = given("azure", pictures=0).all_goes_well().request(Prune).all_goes_well()
    assert saga.reconvert().refusal == "pruned"
    saga.submit("azure", submission="new", reconvert=True)
    saga.succeeded("convert:0", output={"markdown": {"name": "a.md"}, "pictures": []})
    assert saga.commands["claim.azure:0"].target.back_up == ("a.md",)
    backup = File("a.md", "doc/new/old", "old", 1, "")
    saga.claimed(backups=[msgspec.to_builtins(backup)], backup_fences={"a.md": 0}).failed("markdown.azure:0")
    assert saga.commands["undo markdown.azure:0"].target.restore.file == backup


def test_a_late_put_of_the_old_markdown_is_answered_by_the_new_one_and_after_a_delete_by_none():
    saga = given("azure").succeeded("pictures.azure:0")
    old_put = saga.commands["markdown.azure:0"]
    saga.all_goes_well().reconvert().all_goes_well().succeeded(old_put).then_sends("undo markdown.azure:0")
    assert saga.commands["undo markdown.azure:0"].target.restore.rendering.pictures == "pictures~2/"
    saga.request(Delete).all_goes_well().then_is("deleted").succeeded(old_put)
    assert saga.commands["undo markdown.azure:0"].target.restore is None


def test_a_committed_revision_cannot_be_cancelled_and_is_stuck_if_the_old_one_cannot_be_undone():
    saga = about_to_swap("azure").succeeded("markdown.azure:0").succeeded("undo markdown.azure:0")
    assert saga.request(Cancel).refusal == "completed"
    saga.failed("undo index:0").all_goes_well().then_is("stuck")
    assert ('step "index"' in saga.summary.error.message, saga.summary.outputs[0].revision) == (True, 2)
    saga.request(RetryRun).then_sends("undo index:0").all_goes_well().then_is("completed")


def test_only_what_is_outdated_is_done_again():
    saga = given("azure", steps=STEPS).all_goes_well().reconvert(outdated=True).then_sends()
    keys = saga.summary.outputs[0].pictures
    saga.steps = (*STEPS, own_step("label"))
    saga.reconvert(outdated=True).then_sends("label:0", "claim.azure:0").all_goes_well()
    assert [(each.revision, each.pictures) for each in saga.summary.outputs] == [(2, keys)]
    saga.steps = (CONVERT, PICTURES, MARKDOWN)
    assert saga.reconvert(outdated=True).all_goes_well().commands["undo index:0"].revision == 1
    saga.steps = (replace(CONVERT, version="2"), PICTURES, MARKDOWN)
    saga.reconvert(outdated=True).then_sends("convert:0")


def test_a_pruned_document_that_a_newer_converter_takes_to_a_further_destination_is_a_new_revision():
    saga = given("azure").all_goes_well().request(Prune).all_goes_well()
    saga.steps = (replace(CONVERT, version="2"), PICTURES, MARKDOWN)
    assert [each.revision for each in saga.submit().all_goes_well().summary.outputs] == [2, 2]


GATED = (CONVERT, own_step("gate"), own_step("review", after=("gate",)), PICTURES, replace(MARKDOWN, after=("review",)))


def test_a_second_update_takes_no_step_of_the_old_revision_for_a_conversion_that_it_has_not_seen():
    saga = given("azure", steps=GATED).all_goes_well()
    saga.steps = (replace(CONVERT, version="2"), *GATED[1:])
    saga.reconvert(outdated=True).converted().failed("gate:0").all_goes_well().then_is("failed")
    assert "gate:0" in saga.reconvert(outdated=True).sent
    assert "review:0" in saga.succeeded("gate:0").sent


def test_a_step_gets_a_new_idempotency_key_with_a_conversion_that_may_differ():
    saga = given("azure", steps=GATED).succeeded("gate:0").failed("review:0").all_goes_well().then_is("failed")
    first = saga.commands["gate:0"].idempotency_key
    saga.steps = (replace(CONVERT, version="2"), *GATED[1:])
    assert saga.submit("azure").converted().commands["gate:0"].idempotency_key != first


def test_a_step_whose_result_was_pruned_runs_again_for_a_new_step_that_comes_after_it():
    steps = (CONVERT, own_step("count"), PICTURES, MARKDOWN)
    saga = given("azure", steps=steps)
    result = File("result.json", f"doc/{saga.saga.document.submission}/1", "1", 1, "application/json")
    saga.succeeded("count:0", output=result_output(result, {})).all_goes_well().request(Prune).all_goes_well()
    saga.submit("ibm").all_goes_well()
    saga.steps = (*steps, own_step("use", after=("count",)))
    assert "count:0" in saga.reconvert(outdated=True).converted().sent


def test_a_step_gets_a_new_idempotency_key_if_the_failed_run_had_kept_an_older_conversion():
    saga = given("azure", steps=GATED).all_goes_well()
    saga.steps = (CONVERT, replace(GATED[1], version="2"), *GATED[2:])
    saga.reconvert(outdated=True).succeeded("gate:0").failed("review:0").all_goes_well().then_is("failed")
    first = saga.commands["gate:0"].idempotency_key
    saga.steps = (replace(CONVERT, version="2"), *saga.steps[1:])
    assert saga.reconvert(outdated=True).converted().commands["gate:0"].idempotency_key != first


@pytest.mark.parametrize("changed", [None, "convert", "gate"])
def test_an_approval_outlasts_a_change_of_access_only_if_the_steps_before_it_are_the_same(changed):
    def submit(mode):
        return saga.submit("azure", access=Access("ada", "hr", mode))

    saga = Story(GATED)
    submit(0o600).converted().succeeded("gate:0").waits("review:0").signal().all_goes_well()
    submit(0o640).all_goes_well()
    if changed == "convert":
        saga.request(Prune).all_goes_well()
    saga.steps = tuple(replace(each, version="2") if each.name == changed else each for each in GATED)
    submit(0o600).all_goes_well().then_is("completed")
    assert saga.commands["review:0"].revision == (3 if changed else 1)


@pytest.mark.parametrize("changed", ["convert", "gate"])
def test_a_step_gets_a_new_idempotency_key_if_work_is_kept_that_the_failed_run_had_done_again(changed):
    def with_versions(**versions):
        return tuple(replace(each, version=versions.get(each.name, each.version)) for each in GATED)

    saga = given("azure", steps=GATED).all_goes_well()
    saga.steps = with_versions(review="2", **{changed: "2"})
    saga.reconvert(outdated=True)
    (saga.converted() if changed == "convert" else saga).succeeded("gate:0")
    saga.failed("review:0").all_goes_well().then_is("failed")
    first = saga.commands["review:0"].idempotency_key
    saga.steps = with_versions(review="2")
    assert saga.reconvert(outdated=True).all_goes_well().commands["review:0"].idempotency_key != first


@pytest.mark.parametrize("mirrored", [None, Mirrored("drive", "a.docx")])
@pytest.mark.parametrize("pictures", [1, 2])
def test_a_destination_is_renewed_if_a_worker_with_other_settings_made_other_files_for_its_revision(pictures, mirrored):
    def convert(pictures):
        names = ["a.md", *(f"pictures/{number}.png" for number in range(pictures))]
        markdown, *files = (File(name, f"doc/{saga.saga.document.submission}/{name}", name, 1, "") for name in names)
        output = msgspec.to_builtins(Converted(markdown, files, dependencies=Dependencies(engines=(("a", "1"),))))
        saga.succeeded("convert:0", output=output).claimed().all_goes_well().then_is("completed")

    saga = Story((replace(CONVERT, dependencies=Dependencies(engines=(("a", "1"),))), PICTURES, MARKDOWN))
    saga.submit("azure", mirrored=mirrored)
    convert(2)
    saga.request(Prune).all_goes_well().submit("azure", "ibm", mirrored=mirrored)
    convert(pictures)
    assert (saga.saga.committed.number, is_outdated(saga.saga, Plan(saga.steps))) == (1, pictures == 1)
    saga.reconvert(outdated=True).all_goes_well()
    assert [len(each.keys("pictures")) for each in saga.saga.delivered.values()] == [pictures] * 2
    assert not is_outdated(saga.saga, Plan(saga.steps))
