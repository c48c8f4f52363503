import shutil
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.http.served import SETTINGS, TOKEN, Served
from tests.servers.process import LOOPBACK, free_port

_PATIENCE_MILLISECONDS = 60_000
_MORE_SETTINGS = f"""
[sync.drive]
source = "drive"
to = ["archive"]
pipeline = "approved"

[pipelines.checked]
deliver = true

[pipelines.checked.steps.check]
handler = "{Path(__file__).parents[1] / "steps.py"}:check_picture"
each = "convert.pictures"

[notify.chat]
url = "http://{LOOPBACK}:{free_port()}/nobody-listens"
states = ["waiting"]
"""

expect.set_options(timeout=_PATIENCE_MILLISECONDS)


@pytest.fixture(scope="package")
def browser():
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}"
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "Run tests/servers/install."
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])


@pytest.fixture(scope="package")
def front(tmp_path_factory, rabbitmq, postgres):
    """A `serve --front-only`, with another process to do the work. Tests may prune its documents."""
    folder = tmp_path_factory.mktemp("front")
    addresses = {"DOCSAGA_BROKER_URL": rabbitmq.new_vhost(), "DOCSAGA_DATABASE_URL": postgres.new_database()}
    (folder / "drive").mkdir()
    worker = Served(folder, SETTINGS + _MORE_SETTINGS, **addresses)
    with worker, Served(folder, SETTINGS + _MORE_SETTINGS, options=["--front-only"], **addresses) as served:
        yield served


@pytest.fixture(scope="package")
def page_of(browser):
    """One page for each server, since a new one would cost each test a process."""
    return cache(lambda server: browser.new_page(base_url=server.url))


@pytest.fixture
def page(page_of, server):
    yield from _signed_in(page_of(server), server)


@pytest.fixture
def front_page(page_of, front):
    yield from _signed_in(page_of(front), front)


@pytest.fixture(params=[("server", "page"), ("front", "front_page")], ids=["embedded", "front-only"])
def either(request):
    """A server of each kind, and a page of it."""
    return tuple(map(request.getfixturevalue, request.param))


def _signed_in(page, server):
    """No page may ask another address for anything, or have a script fail."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda line: "Content Security Policy" in line.text and faults.append(line.text),
        "request": lambda request: request.url.startswith(server.url) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.set_default_timeout(_PATIENCE_MILLISECONDS)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.request.post("/session", headers={"Authorization": f"Bearer {TOKEN}"})
    page.context.set_offline(False)
    yield page
    page.context.set_offline(True)  # So that it asks nothing of the server until its next test.
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []
