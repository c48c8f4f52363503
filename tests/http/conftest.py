import pytest

from tests.http.served import Served
from tests.servers.broker_fixtures import postgres, rabbitmq  # noqa: F401
from tests.servers.store_fixtures import moto, pouchdb  # noqa: F401


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Shared, so a test looks only at documents of its own."""
    with Served(tmp_path_factory.mktemp("served"), DOCSAGA_CONVERT__MAX_FILE_BYTES="2000000") as served:
        yield served
