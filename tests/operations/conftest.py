import pytest

from tests.servers.broker_fixtures import postgres, rabbitmq  # noqa: F401
from tests.servers.small_disk import SmallDisk
from tests.servers.store_fixtures import moto  # noqa: F401


@pytest.fixture
def disk():
    with SmallDisk(48 * 2**20) as disk:
        yield disk
