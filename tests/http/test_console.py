"""The console in headless Chromium."""

import re
import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.http.documents import png, word_file
from tests.http.served import EXAMPLES, TOKEN, eventually
from tests.servers.process import LOOPBACK, fresh_name

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}"
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "Run tests/servers/install."
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])


@pytest.fixture
def page(browser, server):
    """Signed in by the login link. No page may ask another address for anything, or have a script fail."""
    with browser.new_context(base_url=server.url) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(f"/#token={TOKEN}")
        expect(page.get_by_role("link", name="Dead letters")).to_be_visible()
        page.wait_for_load_state()
        yield page
    assert faults == []


def choose(page, name, content):
    page.get_by_label("Choose files").set_input_files({"name": name, "mimeType": "", "buffer": content})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_state(page, state):
    expect(page.locator("h1 .state")).to_have_text(state)


def expect_loaded(picture):
    picture.scroll_into_view_if_needed()
    eventually(lambda: picture.evaluate("picture => picture.naturalWidth"))


def test_the_login_link_leaves_no_token_behind_and_a_wrong_token_is_refused(page):
    assert TOKEN not in page.url
    button(page, "Sign out").click()
    page.get_by_label("Token").fill("wröng")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def test_an_upload_is_seen_to_complete_and_its_pictures_open(page, server):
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


def test_dropped_files_are_sent_and_one_that_is_too_large_is_named(page, server):
    word = fresh_name()
    page.evaluate(
        """word => {
            const dataTransfer = new DataTransfer();
            for (const size of [1, 2, 3, 4, 2000001])
                dataTransfer.items.add(new File([new Uint8Array(size)], word + size));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
        }""",
        word,
    )
    expect(page.get_by_role("row").filter(has_text=word)).to_have_count(4)
    expect(page.locator("#uploads")).to_contain_text(f"{word}2000001 was not accepted. It is larger than the limit")


def test_a_running_saga_is_cancelled_and_its_undos_are_drawn(page, server):
    saga_id, hold = server.reviewed("hold")
    page.goto(f"/documents/{saga_id}")
    expect(page.get_by_role("row", name="review")).to_be_visible()
    button(page, "Cancel").click()
    expect_state(page, "cancelled")
    hold.unlink()
    # Each destination had a claim and two pictures.
    expect(page.locator("rect.bar-undone")).to_have_count(6)
    assert server.delivered(saga_id) == []


def test_a_failed_saga_is_retried_replayed_and_deleted_by_keyboard(page, server):
    saga_id, failure = server.reviewed("fail")
    page.goto(f"/documents/{saga_id}")
    expect_state(page, "failed")
    expect(page.locator(".notice.failed")).to_contain_text("The reviewer turned it down.")
    failed_version = server.status(saga_id)["version"]
    failure.unlink()
    button(page, "Retry").press("Enter")
    expect_state(page, "completed")
    expect(page.locator("rect.bar-failed")).to_have_count(1)

    slider, then = page.get_by_label("Replay"), page.locator("#then")
    slider.press("Home")
    expect(then).to_contain_text("submit requested")
    slider.fill(str(failed_version - 1))
    expect(then.locator(".state")).to_have_text("compensating")
    slider.press("ArrowRight")
    expect(then).to_contain_text(re.compile(r"failed\s+came to rest\s+turned_down · 0 deliveries"))
    slider.press("End")
    expect(then).to_contain_text("2 deliveries")

    button(page, "Delete").press("Enter")
    page.keyboard.press("Escape")
    assert server.status(saga_id)["state"] == "completed"
    button(page, "Delete").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Delete").press("Enter")
    expect_state(page, "deleted")
    expect(page.locator(".prose")).to_have_count(0)


def test_a_completed_document_is_reconverted_and_shows_its_new_pictures(page, server):
    saga_id = server.finish()["id"]
    page.goto(f"/documents/{saga_id}")
    button(page, "Reconvert").click()
    eventually(lambda: server.status(saga_id, wait=100)["revision"] == 2)
    expect(page.get_by_role("main")).to_contain_text(re.compile("revision 2", re.IGNORECASE))
    expect_state(page, "completed")
    expect_loaded(page.locator(".prose img").first)
    assert f"archive/{saga_id}/pictures~2/001.png" in server.delivered(saga_id)


def test_a_search_and_a_cause_select_what_a_bulk_retry_takes(page, server):
    word = fresh_name()
    failure = server.tell_review("fail", f"{word}.docx")
    chosen = server.finish(name=f"{word}.docx", pipeline="reviewed")
    other = server.finish(b"", name=f"{word}-empty.docx")
    failure.unlink()
    page.keyboard.press("/")
    page.keyboard.type(f"{word}\n")
    page.wait_for_url(f"**/?q={word}")
    expect(page.get_by_role("link", name=re.compile(r"failed\s*2", re.IGNORECASE))).to_be_visible()
    page.get_by_role("link", name="turned_down 1").click()
    page.wait_for_url("**/*code=turned_down")
    button(page, "Retry 1").click()
    page.get_by_role("dialog").get_by_role("button", name="Retry 1").click()
    eventually(lambda: server.status(chosen["id"])["state"] == "completed")
    assert server.status(other["id"]) == other


def test_a_hostile_name_text_and_svg_run_nothing_and_fetch_nothing(page, server):
    with socket.create_server((LOOPBACK, 0)) as elsewhere:
        address = f"http://{LOOPBACK}:{elsewhere.getsockname()[1]}"
        svg = f"""<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)">
            <script>fetch("{address}")</script><image href="{address}/a.png" width="9" height="9"/></svg>"""
        text = f'<script>alert(1)</script> <img src="{address}"> ![]({address}/b.png)'
        name = f'"><img src=x onerror=alert(1)>{fresh_name()}.docx'
        dialogs = []
        page.on("dialog", lambda dialog: (dialogs.append(dialog.message), dialog.dismiss()))
        choose(page, name, word_file([text], [svg.encode()]))
        page.get_by_role("link", name=name).click()
        expect(page.locator(".prose")).to_contain_text(text)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect_loaded(picture := page.locator(".prose img"))
        with page.expect_download() as download:
            page.evaluate("address => { location = address }", picture.get_attribute("src"))
        assert download.value.suggested_filename == "001.svg"
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()
    assert dialogs == []


def test_many_pictures_come_a_page_at_a_time_and_share_bars(page, server):
    saga_id = server.finish(word_file(pictures=map(png, range(130))), to="archive")["id"]
    page.goto(f"/documents/{saga_id}?view=pictures")
    expect(page.locator(".gallery li")).to_have_count(60)
    page.get_by_label("Page").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".gallery li")).to_have_count(10)
    lane = page.get_by_role("row", name="pictures → archive")
    expect(lane).to_contain_text("130/130")
    expect(lane.get_by_role("img")).to_have_accessible_name("130 done")
    assert lane.locator("rect").count() < 130


@pytest.mark.parametrize(
    ("link", "shown"),
    [("Participants", "upload.archive"), ("Dead letters", "No dead letters"), ("API", "/api/documents/{id}/zip")],
)
def test_every_other_page_opens(page, link, shown):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=link).click()
    expect(page.get_by_role("main")).to_contain_text(shown)
