from playwright.sync_api import expect

from tests.http.console.browsing import PHONE, button, choose, expect_loaded
from tests.http.served import EXAMPLES, TOKEN
from tests.servers.process import fresh_name


def drop(page, files):
    """Each is a name and a size."""
    page.evaluate(
        """files => {
            const dataTransfer = new DataTransfer();
            for (const [name, size] of files) dataTransfer.items.add(new File(["a".repeat(size)], name));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        files,
    )


def test_an_upload_is_seen_to_complete_and_its_pictures_open(page, server):
    page.goto("/")
    hold = server.tell_review("hold", name := f"{fresh_name()}.docx")
    page.get_by_label("Pipeline").select_option("reviewed")
    choose(page, name, (EXAMPLES / "report.docx").read_bytes())
    row = page.get_by_role("row").filter(has_text=name)
    expect(row).to_contain_text("running")
    hold.unlink()
    expect(row).to_contain_text("completed")
    row.get_by_role("link").click()
    expect(page.get_by_role("complementary")).to_contain_text("Nobody looked at the appendix.")
    expect_loaded(page.locator(".prose img").first)
    page.get_by_role("link", name="Pictures").click()
    page.get_by_role("link", name="002.jpg").click()
    expect_loaded(page.get_by_role("dialog", name="Picture").locator("img"))
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Results").click()
    expect(page.locator("#content pre")).to_contain_text('"verdict": "<b>fine</b>"')


def test_a_refusal_and_a_duplicate_are_named_in_view_of_a_scrolled_list(page, server):
    word = fresh_name()
    known = server.finish(b"a", name=f"{word}-known.txt")["id"]
    deleted = server.finish(b"aa", name=f"{word}-deleted.txt")["id"]
    server.api.delete(f"/api/documents/{deleted}?wait=100")
    page.set_viewport_size({**PHONE, "height": 300})
    page.goto(f"/?q={word}")
    page.get_by_role("row").last.scroll_into_view_if_needed()
    drop(
        page,
        [
            (f"{word}-{kind}.txt", size)
            for kind, size in [("known", 1), ("deleted", 2), ("new", 3), ("large\u202e", 2_000_001)]
        ],
    )
    panel = page.get_by_role("region", name="Uploads")
    expect(panel.get_by_role("status")).to_have_text("4 files: 2 accepted, 1 already here, 1 not accepted")
    expect(panel).to_be_in_viewport(ratio=1)
    expect(panel).to_contain_text(f"{word}-large\\u202e.txt was not accepted. It is larger than the limit")
    expect(panel.get_by_role("link", name="known")).to_have_attribute("href", f"/documents/{known}")
    expect(page.get_by_role("row").filter(has_text=word)).to_have_count(3)
    expect(panel.get_by_role("button")).to_have_text(["Close"])


def test_a_batch_that_failed_is_counted_and_sent_again(page):
    word = fresh_name()
    page.goto(f"/?q={word}")
    page.context.set_offline(True)
    drop(page, [(f"{word}-{size}.txt", size) for size in range(1, 6)])
    status = page.get_by_role("region", name="Uploads").get_by_role("status")
    expect(status).to_have_text("5 files: 5 not accepted")
    page.context.set_offline(False)
    button(page, "Send 5 again").click()
    expect(status).to_have_text("5 files: 5 accepted")
    expect(page.get_by_role("row").filter(has_text=word)).to_have_count(5)


def test_a_failure_is_reported_during_a_search_and_the_report_outlasts_its_link_and_a_new_sign_in(page):
    word = fresh_name()
    page.goto("/?q=nothing-has-this-name")
    drop(page, [(f"{word}-empty.docx", 0), (f"{word}.txt", 1)])
    panel = page.get_by_role("region", name="Uploads")
    expect(panel.get_by_role("status")).to_have_text(report := "2 files: 1 accepted, 1 failed")
    expect(panel).to_contain_text(f"{word}-empty.docx failed. It is empty.")
    panel.get_by_role("link").click()
    page.get_by_role("link", name="Documents", exact=True).click()
    expect(panel.get_by_role("status")).to_have_text(report)
    page.wait_for_load_state()
    button(page, "Sign out").click()
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(panel.get_by_role("status")).to_have_text(report)
    button(page, "Close").click()
    page.reload()
    expect(panel).to_be_hidden()
