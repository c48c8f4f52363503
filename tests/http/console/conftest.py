import shutil
from functools import cache
from pathlib import Path

import msgspec
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.http.console.browsing import PATIENCE_MILLISECONDS, signed_in
from tests.http.served import SETTINGS, Served
from tests.servers.process import LOOPBACK, free_port

_MORE_SETTINGS = f"""
[sync.drive]
source = "drive"
to = ["archive"]
pipeline = "approved"

[sync.inbox]
source = "inbox:in"
to = ["website"]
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

expect.set_options(timeout=PATIENCE_MILLISECONDS)


@pytest.fixture(scope="package")
def browser():
    only_loopback = f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}"
    with sync_playwright() as playwright:
        assert shutil.which("chromium"), "Run tests/servers/install."
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])


@pytest.fixture(scope="package")
def bucket(moto):
    """The settings of the bucket that `front` mirrors."""
    table = moto.table()
    moto.client().create_bucket(Bucket=table["bucket"])
    return table


@pytest.fixture(scope="package")
def front(tmp_path_factory, rabbitmq, postgres, bucket):
    """A `serve --front-only`, with another process to do the work. Tests may prune its documents."""
    folder = tmp_path_factory.mktemp("front")
    addresses = {"DOCSAGA_BROKER_URL": rabbitmq.new_vhost(), "DOCSAGA_DATABASE_URL": postgres.new_database()}
    (folder / "drive").mkdir()
    settings = SETTINGS + _MORE_SETTINGS + msgspec.toml.encode({"stores": {"inbox": bucket}}).decode()
    with (
        Served(folder, settings, **addresses),
        Served(folder, settings, options=["--front-only"], **addresses) as served,
    ):
        yield served


@pytest.fixture(scope="package")
def page_of(browser):
    """One page for each server, since a new one would cost each test a process."""
    return cache(lambda server: browser.new_page(base_url=server.url))


@pytest.fixture
def page(page_of, server):
    yield from signed_in(page_of(server), server)


@pytest.fixture
def front_page(page_of, front):
    yield from signed_in(page_of(front), front)


@pytest.fixture(params=[("server", "page"), ("front", "front_page")], ids=["embedded", "front-only"])
def either(request):
    """A server of each kind, and a page of it."""
    return tuple(map(request.getfixturevalue, request.param))
