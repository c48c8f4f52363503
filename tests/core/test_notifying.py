"""What webhooks are told, and what their failures change."""

from docsaga.coordinator.documents.rows import saga_row
from docsaga.events.plans import Webhook
from docsaga.events.requests import Delete, Prune
from tests.core.story import CONVERT, Story, own_step

CHAT = Webhook("chat", ("completed", "failed", "deleted"))


def completed(*webhooks):
    return Story().submit("azure", webhooks=webhooks).all_goes_well()


def test_each_webhook_gets_the_outcomes_that_it_asks_for():
    story = completed(CHAT, Webhook("alarm", ("failed",))).then_sends("notify.chat:0")
    assert story.commands["notify.chat:0"].summary.outputs == story.summary.outputs
    Story().submit(webhooks=(CHAT, Webhook("alarm", ("failed",)))).failed("convert:0").then_sends(
        "notify.chat:0", "notify.alarm:0"
    )


def test_a_failure_undoes_nothing_shows_as_a_warning_and_is_tried_again_with_the_same_content():
    story = completed(CHAT)
    first, updated_at = story.commands["notify.chat:0"].summary, story.summary.updated_at
    for _ in range(200):
        story.failed("notify.chat:0", "transient").after(3600).then_sends("notify.chat:0").then_is("completed")
    row = saga_row(story.saga)
    assert (row.busy, row.notifying, story.summary.updated_at) == (False, True, updated_at)
    assert [each.code for each in story.summary.warnings] == ["notification_failed"]
    assert story.commands["notify.chat:0"].summary == first
    assert story.request(Prune).refusal is None
    assert story.succeeded("notify.chat:0").summary.warnings == [] and not saga_row(story.saga).notifying


def test_outcomes_go_out_in_order_and_a_delete_drops_none():
    story = completed(CHAT).failed("notify.chat:0", "transient").request(Delete).all_goes_well()
    story.then_is("deleted").after(10).then_sends("notify.chat:0").succeeded("notify.chat:0")
    second = story.then_sends("notify.chat:1").commands["notify.chat:1"].summary
    assert (story.commands["notify.chat:0"].summary.state, second.state, second.warnings) == (
        "completed",
        "deleted",
        [],
    )


def test_a_webhook_that_is_added_later_hears_of_the_next_outcome_and_one_that_is_removed_does_not():
    completed().request(Delete, webhooks=(CHAT,)).all_goes_well().then_sends("notify.chat:0")
    completed(CHAT).succeeded("notify.chat:0").request(Delete, webhooks=()).all_goes_well().then_sends()
    completed(CHAT).succeeded("notify.chat:0").request(Delete).all_goes_well().then_sends("notify.chat:1")


def test_a_wait_is_announced_once_and_a_reviewer_without_the_webhook_does_not_remove_it():
    story = Story((CONVERT, own_step("review", each="convert.pictures")))
    story.submit(webhooks=(Webhook("chat", ("waiting", "completed")),)).converted(2).waits("review:0", "review:1")
    story.succeeded("notify.chat:0").signal(item=0, webhooks=()).then_sends()
    assert story.signal(item=1, webhooks=()).commands["notify.chat:1"].summary.state == "completed"
