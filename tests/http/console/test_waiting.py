import re

import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import button, expect_loaded, expect_state, refresh, requests_of
from tests.http.documents import png, word_file
from tests.http.served import eventually
from tests.servers.process import fresh_name


def test_a_waiting_document_is_listed_and_a_double_click_approves_it_once(page, server):
    saga_id, _ = server.reviewed("wait", "approved")
    server.status(saga_id, wait=100)
    page.goto(f"/?q={saga_id}")
    page.get_by_role("link", name="waiting 1").click()
    expect(page.locator(".reason")).to_contain_text("approval Is <this> fit to publish?")
    page.locator("tbody a").click()
    expect(page.get_by_role("region", name="Waiting")).to_contain_text("Revision 1 looks odd.")
    bars = page.get_by_role("row", name="approval").get_by_role("img")
    expect(bars.locator(".bar-waiting")).to_have_count(1)
    expect(bars.locator(".bar-open")).to_have_count(0)
    page.wait_for_load_state()
    button(page, "Approve").dblclick()
    expect_state(page, "completed")
    expect(bars).to_have_accessible_name(re.compile("1 done, .*1 waiting"))
    assert requests_of(server, saga_id) == ["submit", "signal"]


def test_a_rejection_needs_a_reason_which_becomes_the_error(page, server):
    saga_id, _ = server.reviewed("wait", "approved")
    server.status(saga_id, wait=100)
    page.goto(f"/documents/{saga_id}")
    button(page, "Reject").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Reject").click()
    dialog.get_by_role("textbox").fill("Page 2 is blank.")
    dialog.get_by_role("button", name="Reject").click()
    expect_state(page, "failed")
    expect(page.locator(".notice.failed")).to_contain_text("Page 2 is blank.")
    assert server.delivered(saga_id) == []


def test_items_are_answered_singly_or_together_and_a_failing_webhook_is_a_warning(front_page, front):
    page = front_page
    saga_id = front.finish(word_file(pictures=map(png, range(3))), pipeline="checked")["id"]
    page.goto(f"/documents/{saga_id}")
    page.locator(".wait", has_text="002.png").get_by_role("button", name="Approve").click()
    expect(page.locator(".wait")).to_contain_text(["Step check", "001.png", "003.png"])
    expect(page.locator(".wait")).to_have_count(3)
    button(page, "Approve all").click()
    page.get_by_role("dialog").get_by_role("button", name="Approve all").click()
    expect_state(page, "completed")
    expect(page.get_by_role("complementary")).to_contain_text("notification_failed")
    expect(page.get_by_role("row", name="notify.chat").locator(".bar-failed").first).to_be_visible()
    page.goto("/participants")
    expect(page.get_by_role("region", name="notify.chat")).to_contain_text(re.compile("retrying.*not be reached", re.S))


@pytest.fixture
def revise(front):
    """Writes a mirrored file anew, and gives its status once that revision has completed or waits."""
    name, revisions = f"{fresh_name()}.docx", []

    def settled():
        found = front.api.get("/api/documents", params={"q": name, "state": ["completed", "waiting"]}).json()
        return next((each for each in found["documents"] if each["revision"] == len(revisions)), None)

    def revise(text, *, waits):
        if waits:
            front.tell_review("wait", name)
        revisions.append(word_file([text], [png(len(revisions))]))
        (front.folder / name).write_bytes(revisions[-1])
        (front.folder / name).replace(front.folder / "drive" / name)
        return eventually(settled)

    return revise


def test_the_new_revision_is_shown_for_approval_and_only_the_one_that_was_seen_is_approved(front_page, front, revise):
    page = front_page
    saga_id = revise("The first text.", waits=False)["id"]
    revise("The second text.", waits=True)
    page.goto(f"/documents/{saga_id}")
    expect(page.locator("#revision")).to_contain_text("This is the new revision 2")
    expect(page.locator(".prose")).to_contain_text("The second text.")
    expect(page.get_by_role("region", name="Waiting")).to_contain_text("Revision 2 looks odd.")
    expect_loaded(picture := page.locator(".prose img"))
    assert front.api.get(picture.get_attribute("src")).content == png(1)
    assert "The first text." in front.api.get(f"/api/documents/{saga_id}/markdown").text
    page.get_by_role("link", name="See what changed").click()
    expect(page.locator(".diff-added")).to_have_text("+The second text.")

    button(page, "Reject").click()
    revise("The third text.", waits=True)
    page.get_by_role("dialog").get_by_role("textbox").fill("It is wrong.")
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator("#toasts")).to_contain_text("The signal is for revision 2")
    refresh(page)
    expect(page.locator(".diff-added")).to_have_text("+The third text.")
    with page.expect_request(f"**/{saga_id}~3/signal"):
        button(page, "Approve").click()
    expect_state(page, "completed")
    assert "The third text." in front.api.get(f"/api/documents/{saga_id}/markdown").text
