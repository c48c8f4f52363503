from contextlib import closing

import pytest

from docsaga.events.log.database import Database
from docsaga.migrations.runner import require_current
from tests.servers.broker_fixtures import postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """Of an empty database. Every test here is the contract of both."""
    return tmp_path / "log.sqlite" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def database(address):
    with closing(Database(address)) as database:
        require_current(database)
        yield database
