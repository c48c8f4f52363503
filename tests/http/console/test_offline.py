from playwright.sync_api import expect

from tests.http.console.browsing import button, expect_loaded, refresh
from tests.http.documents import png, word_file
from tests.servers.process import fresh_name


def test_without_a_network_the_slider_the_tabs_and_the_address_stay_with_the_page(page, server):
    status = server.finish(b"text", name=f"{fresh_name()}.txt")
    page.goto(address := f"{server.url}/documents/{status['id']}")
    page.context.set_offline(True)
    page.get_by_role("link", name="Events").click()
    expect(page.locator("#toasts")).to_contain_text("did not answer")
    page.get_by_label("Replay").press("Home")
    expect(page.get_by_label("Replay")).to_have_value(str(status["version"]))
    expect(page.locator("#tabs [aria-current]")).to_have_text("Markdown")
    assert page.url == address
    page.evaluate("document.getElementById('toasts').replaceChildren()")
    button(page, "Sign out").click()
    expect(page.locator("#toasts")).to_contain_text("did not answer")
    page.context.set_offline(False)
    page.get_by_role("link", name="Events").click()
    expect(page.locator("#tabs [aria-current]")).to_contain_text("Events")
    expect(page).to_have_url(f"{address}?view=events")


def test_a_request_that_hangs_is_given_up_and_a_scrolled_page_says_so(page):
    page.set_viewport_size({"width": 800, "height": 300})
    page.goto("/participants")
    page.get_by_role("region").last.scroll_into_view_if_needed()
    held = []
    with page.route("**/participants", lambda route: held.append(route)):
        page.evaluate("const after = AbortSignal.timeout.bind(AbortSignal); AbortSignal.timeout = () => after(50); 0")
        refresh(page)
        expect(page.get_by_text("Not connected")).to_be_in_viewport()
        for route in held:
            route.abort()


def test_a_picture_that_failed_without_a_network_comes_when_it_is_back(page, server):
    saga_id = server.finish(word_file(["Text"] * 300, [png(1)]))["id"]
    page.goto(f"/documents/{saga_id}")
    page.context.set_offline(True)
    page.locator(".prose > :last-child").scroll_into_view_if_needed()
    expect(page.locator(".prose")).to_contain_text("Not available")
    refresh(page)
    page.context.set_offline(False)
    refresh(page)
    expect(page.get_by_text("Not connected")).to_be_hidden()
    expect_loaded(page.locator(".prose img"))
