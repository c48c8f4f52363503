import re
import zipfile

from playwright.sync_api import expect

from tests.http.console.browsing import (
    button,
    confirm,
    expect_loaded,
    expect_state,
    refresh,
    requests_of,
)
from tests.http.documents import EMF, png, word_file
from tests.http.served import eventually
from tests.servers.process import fresh_name


def slow_double_click(page, name, successor):
    """Its second half comes when another button has taken the place of the first."""
    button(page, name).hover()
    page.mouse.down()
    page.mouse.up()
    eventually(lambda: refresh(page) or button(page, successor).count())
    button(page, successor).hover()
    expect(button(page, successor)).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)


def test_a_cancel_asks_first_and_a_double_click_on_it_or_on_retry_acts_once(page, server):
    saga_id, hold = server.reviewed("hold")
    page.goto(f"/documents/{saga_id}")
    button(page, "Cancel").click()
    button(page, "Go back").click()
    assert requests_of(server, saga_id) == ["submit"]
    button(page, "Cancel").click()
    slow_double_click(page, "Cancel the run", "Retry")
    slow_double_click(page, "Retry", "Cancel")
    hold.unlink()
    expect_state(page, "completed")
    assert requests_of(server, saga_id) == ["submit", "cancel", "retry"]


def test_a_button_that_has_just_appeared_takes_no_click(page, server):
    saga_id, hold = server.reviewed("hold")
    page.goto(f"/documents/{saga_id}")
    page.evaluate("document.addEventListener('swapped', () => document.getElementById('retry')?.click())")
    server.api.post(f"/api/documents/{saga_id}/cancel?wait=100")
    hold.unlink()
    expect(button(page, "Retry")).to_be_enabled()
    assert requests_of(server, saga_id) == ["submit", "cancel"]


def test_a_cancel_says_what_is_left_until_all_is_undone(either):
    server, page = either
    saga_id, hold = server.reviewed("hold", "approved")
    eventually(lambda: "approval is being worked on" in server.api.get(f"/api/documents/{saga_id}/events").text)
    hold_undo = server.tell_review("hold-undo", server.status(saga_id)["name"])
    page.goto(f"/documents/{saga_id}")
    confirm(page, "Cancel")
    expect(page.locator("#leftovers li")).to_contain_text(["In archive: 2 pictures", "In website: 2 pictures"])
    expect(page.get_by_role("complementary")).not_to_contain_text("Nothing is delivered")
    assert len(server.delivered(saga_id)) == 4
    hold_undo.unlink()
    expect_state(page, "cancelled")
    hold.unlink()
    expect(page.locator("#leftovers")).to_have_count(0)
    expect(page.get_by_role("complementary")).to_contain_text("Nothing is delivered")
    # The step, and in each destination a claim and two pictures.
    expect(page.locator("rect.bar-undone")).to_have_count(7)
    expect(page.locator("rect.bar-stopped")).to_have_count(1)
    expect(page.locator("rect.bar-failed")).to_have_count(0)
    assert server.delivered(saga_id) == []


def test_a_stuck_delete_says_so_and_is_retried(either):
    server, page = either
    obstacle = server.tell_review("fail-undo", name := f"{fresh_name()}.docx")
    saga_id = server.finish(name=name, pipeline="approved")["id"]
    page.goto(f"/documents/{saga_id}?view=markdown")
    confirm(page, "Delete")
    expect_state(page, "stuck")
    expect(page.locator("#head")).to_contain_text("The delete is stuck")
    expect(page.locator("#leftovers")).to_contain_text("Step approval")
    expect(page.locator("#tab")).to_contain_text("is not yet deleted everywhere")
    obstacle.unlink()
    button(page, "Retry the delete").click()
    expect_state(page, "deleted")
    expect(page.locator("#tab")).to_contain_text("was deleted")
    assert server.delivered(saga_id) == []


def test_the_zip_and_a_picture_that_no_browser_shows_are_downloaded(either):
    server, page = either
    saga_id = server.finish(word_file(["Text"], [png(1), EMF]), name=f"{(stem := fresh_name())}.docx")["id"]
    page.goto(f"/documents/{saga_id}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download zip").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert archive.namelist() == [f"{stem}.md", "pictures/001.png", "pictures/002.emf"]
    with page.expect_download() as download:
        page.get_by_role("link", name="002.emf, which a browser cannot show").click()
    assert download.value.path().read_bytes() == EMF


def test_retry_is_not_the_main_button_for_a_file_that_was_refused(page, server):
    page.goto(f"/documents/{server.finish(b'')['id']}")
    expect(button(page, "Retry")).to_be_visible()
    expect(page.locator("#head .primary")).to_have_count(0)


def test_a_completed_document_is_reconverted_and_shows_its_new_pictures(page, server):
    saga_id = server.finish()["id"]
    page.goto(f"/documents/{saga_id}")
    button(page, "Reconvert").click()
    eventually(lambda: server.status(saga_id, wait=100)["revision"] == 2)
    refresh(page)
    expect(page.get_by_role("main")).to_contain_text(re.compile("revision 2", re.IGNORECASE))
    expect_state(page, "completed")
    expect_loaded(page.locator(".prose img").first)
    expect(page.locator(".undo", has_text="undo")).to_have_text(["undo old"] * 6)
    assert f"archive/{saga_id}/pictures~2/001.png" in server.delivered(saga_id)


def test_a_deleted_document_is_forgotten_and_its_copy_is_named(page, server):
    content = fresh_name().encode()
    saga_id, copy = (server.finish(content, name=f"{fresh_name()}.txt")["id"] for _ in range(2))
    page.goto(f"/documents/{saga_id}")
    confirm(page, "Delete")
    expect_state(page, "deleted")
    confirm(page, "Forget")
    expect(page.get_by_role("dialog")).to_contain_text(copy)
    button(page, "OK").click()
    page.wait_for_url("**/")
    assert server.api.get(f"/api/documents/{saga_id}").status_code == 404
    page.goto(f"/documents/{copy}")
    server.api.delete(f"/api/documents/{copy}?forget=true&wait=60")
    expect(page.get_by_role("main")).to_contain_text("No document has the id")
