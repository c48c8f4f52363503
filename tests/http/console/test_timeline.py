import re

from playwright.sync_api import expect

from tests.http.console.browsing import (
    button,
    expect_state,
    refresh,
)
from tests.http.documents import png, word_file
from tests.http.served import eventually
from tests.servers.process import fresh_name


def test_a_failed_saga_is_retried_replayed_and_deleted_by_keyboard(page, server):
    saga_id, failure = server.reviewed("fail")
    server.status(saga_id, wait=100)
    page.goto(f"/documents/{saga_id}")
    expect_state(page, "failed")
    expect(page.locator(".notice.failed")).to_contain_text("The reviewer turned it down.")
    failed_version = server.status(saga_id)["version"]
    failure.unlink()
    expect(page.locator("#head .primary")).to_have_text("Retry")
    expect(button(page, "Retry")).to_be_enabled()
    button(page, "Retry").press("Enter")
    expect_state(page, "completed")
    expect(page.locator("rect.bar-failed")).to_have_count(1)

    slider, then = page.get_by_label("Replay"), page.locator("#then")
    slider.press("Home")
    expect(then).to_contain_text("submit requested")
    slider.fill(str(failed_version - 1))
    expect(then.locator(".state")).to_have_text("compensating")
    slider.press("ArrowRight")
    expect(then).to_contain_text(re.compile(r"failed\s+turned_down · 0 deliveries"))
    slider.press("End")
    expect(then).to_contain_text("2 deliveries")

    expect(button(page, "Delete")).to_be_enabled()
    button(page, "Delete").press("Enter")
    page.keyboard.press("Escape")
    assert server.status(saga_id)["state"] == "completed"
    button(page, "Delete").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Delete").press("Enter")
    expect_state(page, "deleted")
    expect(page.locator(".prose")).to_have_count(0)


def test_a_past_version_is_labelled_and_the_slider_stays_with_it_when_the_document_moves_on(page, server):
    status = server.finish(b"text", name=f"{fresh_name()}.txt")
    page.goto(f"/documents/{status['id']}?at={status['version']}")
    slider, then = page.get_by_label("Replay"), page.locator("#then")
    expect(then).to_contain_text("Now:")
    latest = server.api.post(f"/api/documents/{status['id']}/reconvert?wait=100").json()["version"]
    refresh(page)
    expect(then).to_contain_text(f"In the past: version {status['version']} of {latest}")
    expect(slider).to_have_value(str(status["version"]))
    page.get_by_role("link", name="Back to now").click()
    expect(then).to_contain_text(f"Now: version {latest}")
    expect(slider).to_have_value(str(latest))
    assert "at=" not in page.url


def test_progress_is_written_out_and_time_in_a_queue_is_not_drawn_as_work(page, server):
    first, hold = server.reviewed("hold", "approved")
    eventually(lambda: "approval sent" in server.api.get(f"/api/documents/{first}/events").text)
    second = server.post(b"text", name=f"{fresh_name()}.txt", pipeline="approved").json()["id"]
    eventually(lambda: server.status(first)["progress"]["steps"])
    page.goto(f"/documents/{first}")
    expect(page.locator(".notice.running")).to_contain_text("1,500,000 of 3,000,000")
    page.goto(f"/documents/{second}")
    bars = page.get_by_role("row", name="approval").get_by_role("img")
    eventually(lambda: refresh(page) or bars.get_attribute("aria-label") == "1 queued")
    hold.unlink()
    expect_state(page, "completed")
    expect(bars).to_have_accessible_name("1 done, 1 queued")
    assert bars.locator(".bar-done").get_attribute("width") == "0.5%"


def test_many_pictures_come_a_page_at_a_time_and_share_bars(page, server):
    saga_id = server.finish(word_file(pictures=map(png, range(130))), to="archive")["id"]
    page.goto(f"/documents/{saga_id}?view=pictures")
    expect(page.locator(".gallery li")).to_have_count(60)
    page.get_by_label("Page").first.fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".gallery li")).to_have_count(10)
    lane = page.get_by_role("row", name="pictures → archive")
    expect(lane).to_contain_text("130/130")
    expect(lane.get_by_role("img")).to_have_accessible_name("130 done")
    assert lane.locator("rect").count() < 130
