"""Servers that last for a test session. A conftest.py imports the ones that it needs."""

import msgspec
import pytest

from docsaga.participants.stores.settings import StoreSettings
from tests.servers.azurite import Azurite
from tests.servers.moto import Moto
from tests.servers.pouchdb import PouchDb
from tests.servers.tokens import Entra, Iam


def settings_from(table, kind=StoreSettings):
    return msgspec.convert(table, kind, dec_hook=lambda secret, value: secret(value))


@pytest.fixture(scope="session")
def azurite():
    with Azurite() as server:
        yield server


@pytest.fixture(scope="session")
def azurite_with_entra():
    with Entra() as entra, Azurite(entra=entra) as server:
        yield server


@pytest.fixture(scope="session")
def moto():
    with Moto() as server:
        yield server


@pytest.fixture(scope="session")
def pouchdb():
    with PouchDb() as server:
        yield server


@pytest.fixture(scope="session")
def iam():
    with Iam() as server:
        yield server
