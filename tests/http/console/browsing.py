"""What the tests do in a page."""

from tests.http.served import eventually

PHONE = {"width": 375, "height": 700}


def choose(page, name, content):
    page.get_by_label("Choose files").set_input_files({"name": name, "mimeType": "", "buffer": content})


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_state(page, state):
    eventually(lambda: refresh(page) or page.locator("h1 .state").inner_text() == state)


def expect_loaded(picture):
    picture.scroll_into_view_if_needed()
    eventually(lambda: picture.evaluate("picture => picture.naturalWidth"))


def confirm(page, name):
    button(page, name).click()
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def refresh(page):
    """Spares the wait for the page's own timer."""
    page.evaluate("import('/static/live.js').then(live => live.refresh({routine: true}))")


def requests_of(server, saga_id):
    events = server.api.get(f"/api/documents/{saga_id}/events").json()
    return [event["request"] for event in events if event["type"] == "Requested"]


def expect_no_sideways_scroll(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
