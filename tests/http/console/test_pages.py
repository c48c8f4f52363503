import re
import time

from playwright.sync_api import expect

from tests.http.console.browsing import PHONE, button, expect_no_sideways_scroll, refresh
from tests.http.served import TOKEN, eventually
from tests.servers.process import fresh_name


def test_the_login_link_leaves_no_token_behind_and_a_wrong_token_is_refused(page):
    page.goto("/healthz")
    page.context.clear_cookies()
    page.goto(f"/#token={TOKEN}")
    expect(button(page, "Sign out")).to_be_visible()
    page.wait_for_load_state()
    assert TOKEN not in page.url
    button(page, "Sign out").click()
    page.get_by_label("Token").fill("wröng")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(button(page, "Sign out")).to_be_visible()


def test_every_page_opens_and_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("/")
    for link, shown in [
        ("Sources", "No sources"),
        ("Participants", "upload.archive"),
        ("Dead letters", "No dead letters"),
        ("API", "/api/documents/{id}/zip"),
        ("Documents", "Choose files"),
    ]:
        page.get_by_role("navigation", name="Main").get_by_role("link", name=link).click()
        expect(page.get_by_role("main")).to_contain_text(shown)
        page.wait_for_load_state()
        expect_no_sideways_scroll(page)


def test_while_a_steps_service_is_down_the_list_and_the_participants_say_so_throughout(page, server):
    saga_id, outage = server.reviewed("defer")
    eventually(lambda: server.status(saga_id)["waiting"])
    page.goto(f"/?q={saga_id}")
    expect(page.locator(".reason")).to_contain_text("The reviewers are away.")
    page.goto("/participants")
    card = page.get_by_role("region", name="reviewed.review")
    expect(card).to_contain_text("The reviewers are away.")
    for _ in range(3):
        time.sleep(0.2)
        refresh(page)
        assert card.locator(".state").inner_text() == "unhealthy"

    # Another document gets through, so the worker is healthy. This one still has its reason.
    server.finish(b"text", name=f"{fresh_name()}.txt", pipeline="reviewed")
    for path in (f"/?q={saga_id}", f"/documents/{saga_id}"):
        page.goto(path)
        assert "The reviewers are away." in page.locator(".reason, #head").inner_text()
    page.goto("/participants")
    expect(card).to_contain_text("The reviewers are away.")
    outage.unlink()
    server.api.post(f"/api/documents/{saga_id}/cancel?wait=100")
    assert server.finish(b"text", name=f"{fresh_name()}.txt", pipeline="reviewed")["state"] == "completed"


def test_a_proxy_whose_server_is_down_is_blamed_and_not_the_token(page):
    page.goto("/")
    with page.route("**/session", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>")):
        button(page, "Sign out").click()
        expect(page.locator("#toasts")).to_have_text(re.compile(r"still signed in.*not available \(502\)"))
        page.context.clear_cookies()
        page.reload()
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not available (502)")
