"""Servers that start once in each test process. A conftest.py imports the ones that it needs."""

import msgspec
import pytest

from docsaga.participants.stores.settings import StoreSettings
from tests.servers.azurite import Azurite
from tests.servers.moto import Moto
from tests.servers.pouchdb import PouchDb
from tests.servers.process import started
from tests.servers.swift import Memcached, Swift
from tests.servers.tokens import Entra, Iam


def settings_from(table, kind=StoreSettings):
    return msgspec.convert(table, kind, dec_hook=lambda secret, value: secret(value))


@pytest.fixture(scope="session")
def azurite(pytestconfig):
    return started(Azurite, pytestconfig)


@pytest.fixture(scope="session")
def azurite_with_entra(pytestconfig):
    return started(Azurite, pytestconfig, entra=started(Entra, pytestconfig))


@pytest.fixture(scope="session")
def moto(pytestconfig):
    return started(Moto, pytestconfig)


@pytest.fixture(scope="session")
def swift(pytestconfig):
    return started(Swift, pytestconfig, memcached=started(Memcached, pytestconfig))


@pytest.fixture(scope="session")
def pouchdb(pytestconfig):
    return started(PouchDb, pytestconfig)


@pytest.fixture(scope="session")
def iam(pytestconfig):
    return started(Iam, pytestconfig)
