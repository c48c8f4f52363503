import re

import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import button, confirm, expect_loaded, expect_state, refresh, requests_of
from tests.http.documents import png, word_file
from tests.http.served import eventually
from tests.servers.process import fresh_name


@pytest.fixture(autouse=True)
def _nothing_else_waits(request):
    """Or an answer would lead on to another test's document."""
    server = request.getfixturevalue("front" if "front" in request.fixturenames else "server")
    for document in server.api.get("/api/documents?state=waiting").json()["documents"]:
        server.api.post(f"/api/documents/{document['id']}/cancel?wait=100")


def waiting(server, text, suffix=".txt"):
    server.tell_review("wait", name := f"{fresh_name()}{suffix}")
    return server.finish(text, name=name, pipeline="approved")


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


def test_a_reason_may_not_be_blank_outlasts_a_failed_send_and_keeps_its_lines(page, server):
    saga_id, reason = waiting(server, b"Text")["id"], "Page 2 is blank.\nSo is page 3."
    page.goto(f"/documents/{saga_id}")
    button(page, "Reject").click()
    dialog = page.get_by_role("dialog")
    for text in (" \n ", reason):
        dialog.get_by_role("textbox").fill(text)
        with page.route("**/signal", lambda route: route.fulfill(status=503, body="Down")):
            dialog.get_by_role("button", name="Reject").click()
            expect(page.locator("#toasts p")).to_have_text(
                ["The server is not available (503). Try again."] * (text == reason)
            )
    page.reload()
    button(page, "Reject").click()
    expect(dialog.get_by_role("textbox")).to_have_value(reason)
    dialog.get_by_role("button", name="Reject").click()
    expect_state(page, "failed")
    assert page.locator("#error").inner_text().startswith(f"rejected\n{reason}")
    assert (server.status(saga_id)["error"]["message"], server.delivered(saga_id)) == (reason, [])


def test_the_original_is_beside_the_markdown_and_an_answer_leads_on_to_the_next_document(page, server):
    second, first = waiting(server, word_file(["Second"]), ".docx"), waiting(server, b"<b>The first</b> text")
    page.goto(f"/documents/{first['id']}")
    page.get_by_role("link", name="Show the original").click()
    expect(page.frame_locator("iframe").locator("body")).to_have_text("<b>The first</b> text")
    text, original = (page.locator(each).bounding_box() for each in ("#content", "iframe"))
    assert original["y"] < text["y"] + text["height"] and text["x"] + text["width"] < original["x"]
    button(page, "Approve").click()
    expect(page.get_by_role("heading", name=second["name"])).to_be_visible()
    expect(page.locator("#toasts")).to_contain_text(f"Approved {first['name']}.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the original").click()
    assert download.value.suggested_filename == second["name"]
    assert requests_of(server, second["id"]) == ["submit"]
    button(page, "Approve").click()
    expect(page.locator("#toasts")).to_contain_text("Nothing else waits.")


def test_items_are_answered_singly_or_together_and_a_failing_webhook_is_a_warning(front_page, front):
    page = front_page
    saga_id = front.finish(word_file(pictures=map(png, range(3))), pipeline="checked")["id"]
    page.goto(f"/documents/{saga_id}")
    page.locator(".wait", has_text="002.png").get_by_role("button", name="Approve").click()
    expect(page.locator(".wait")).to_contain_text(["Step check", "001.png", "003.png"])
    expect(page.locator(".wait")).to_have_count(3)
    confirm(page, "Approve all")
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

    def revise(*paragraphs, waits):
        if waits:
            front.tell_review("wait", name)
        revisions.append(word_file(paragraphs, [png(len(revisions))]))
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
    expect(page.locator("span.diff-added")).to_have_text("+The second text.")
    expect(page.locator(".diff mark")).to_have_text(["first", "second"])
    for revision in (1, 2):
        expect_loaded(picture := page.get_by_role("region", name=f"only revision {revision} has").locator("img"))
        assert front.api.get(picture.get_attribute("src")).content == png(revision - 1)
    expect(page.locator("#changed")).to_be_hidden()

    button(page, "Reject").click()
    revise("The third text.", waits=True)
    page.get_by_role("dialog").get_by_role("textbox").fill("It is wrong.")
    page.get_by_role("dialog").get_by_role("button", name="Reject").click()
    expect(page.locator("#toasts")).to_contain_text("The signal is for revision 2")
    refresh(page)
    expect(page.locator("span.diff-added")).to_have_text("+The third text.")
    expect(page.get_by_role("alert")).to_contain_text("The file has changed since you opened this page")
    button(page, "Approve").click()
    expect(page.get_by_role("dialog")).to_contain_text("this answer is for revision 3")
    assert front.status(saga_id)["state"] == "waiting"
    with page.expect_request(f"**/{saga_id}~3/signal"):
        page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    expect_state(page, "completed")
    assert "The third text." in front.api.get(f"/api/documents/{saga_id}/markdown").text


def test_a_long_document_is_compared_whole_and_no_link_leads_to_a_revision_that_is_gone(front_page, front, revise):
    clauses = [f"Clause {number} holds." for number in range(1200)]
    revise("A draft.", waits=False)
    revise(*clauses, "The total is 1,200 euros.", waits=False)
    saga_id = revise("A new preamble.", *clauses, "The total is 7,200 euros.", waits=False)["id"]
    front_page.goto(f"/documents/{saga_id}?view=revisions")
    expect(front_page.locator("span.diff-removed")).to_have_text(["-The total is 1,200 euros."])
    expect(front_page.locator("span.diff-added")).to_have_text(["+A new preamble.", "+The total is 7,200 euros."])
    expect(front_page.locator(".diff mark")).to_have_text(["1,200", "7,200"])
    expect(front_page.locator("#tab tbody tr")).to_have_count(3)
    expect(front_page.locator("#tab tbody a, .pager")).to_have_text(["3"])


def test_the_page_says_so_when_a_file_changes_before_its_first_approval(front_page, revise):
    front_page.goto(f"/documents/{revise('The first text.', waits=True)['id']}")
    revise("The first text.", waits=True)  # Only its picture is another.
    refresh(front_page)
    expect(front_page.get_by_role("alert")).to_contain_text("The file has changed")
    expect(front_page.locator(".prose img")).to_have_attribute("src", re.compile("~2/pictures"))
    front_page.goto(f"{front_page.url}?page=2")  # As Next does, in a long document.
    expect(front_page.get_by_role("alert")).to_contain_text("The file has changed")
    button(front_page, "Approve").click()
    expect(front_page.get_by_role("dialog")).to_contain_text("this answer is for revision 2")
