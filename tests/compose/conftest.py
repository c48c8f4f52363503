import os
import shutil
import subprocess

import pytest
import yaml

from tests.servers.broker_fixtures import postgres, rabbitmq  # noqa: F401
from tests.servers.quick import leave_out
from tests.servers.store_fixtures import azurite, moto, pouchdb  # noqa: F401
from tests.site import PROJECT


class Checkout:
    """A copy of the deployment's files, so that a developer's own .env plays no part."""

    def __init__(self, folder):
        leave_out()
        self.folder = folder
        shutil.copytree(PROJECT / "deploy", folder / "deploy")
        shutil.copy(PROJECT / "docker-compose.yml", folder)

    def run(self, *command, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120)

    def services(self, **variables):
        """As Compose itself resolves them."""
        result = self.run("docker-compose", "config", **variables)
        assert result.returncode == 0, result.stderr
        return yaml.safe_load(result.stdout)["services"]


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    checkout = Checkout(tmp_path_factory.mktemp("checkout"))
    assert checkout.run("deploy/make-secrets").returncode == 0
    return checkout.services()
