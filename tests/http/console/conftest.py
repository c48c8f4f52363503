import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.http.served import TOKEN, Served
from tests.servers.process import LOOPBACK

expect.set_options(timeout=12_000)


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
    with Served(folder, **addresses), Served(folder, options=["--front-only"], **addresses) as served:
        yield served


@pytest.fixture
def page(browser, server):
    with _signed_in(browser, server) as page:
        yield page


@pytest.fixture
def front_page(browser, front):
    with _signed_in(browser, front) as page:
        yield page


@pytest.fixture(params=[("server", "page"), ("front", "front_page")], ids=["embedded", "front-only"])
def either(request):
    """A server of each kind, and a page of it."""
    return tuple(map(request.getfixturevalue, request.param))


@contextmanager
def _signed_in(browser, server):
    """No page may ask another address for anything, or have a script fail."""
    with browser.new_context(base_url=server.url) as context:
        context.request.post("/session", headers={"Authorization": f"Bearer {TOKEN}"})
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        yield page
    assert faults == []
