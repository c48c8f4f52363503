"""The units in deploy/systemd. No service manager runs here, so their commands are started as it would start them."""

import configparser
import csv
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import httpx
import pytest

from tests.servers.process import LOOPBACK, Child, free_port, wait_for_port
from tests.site import PROJECT, eventually
from tests.sync.drive import save


@pytest.fixture
def units(site):
    """A copy of the units that names this installation, the site's folders and a free port."""
    folder = shutil.copytree(PROJECT / "deploy/systemd", site / "units")
    places = {"/opt/docsaga": sys.prefix, "/etc/docsaga": site.folder, "/var/lib/docsaga": site / "state"}
    for file in filter(os.path.isfile, folder.rglob("*")):
        text = file.read_text().replace("8080", str(free_port()))
        for usual, ours in places.items():
            text = text.replace(usual, str(ours))
        file.write_text(text)
    (site / "state").mkdir()
    site.configure(sync={"drive": {"source": "drive", "to": "mirror"}})
    save(site, "a.txt", content=b"One.")
    return folder


def started(site, unit):
    """The unit's command, with only its own variables and no capabilities; and its settings."""
    parser = configparser.ConfigParser(interpolation=None)
    parser.read([site / "units" / unit, site / "units/docsaga-.service.d/common.conf"])
    service = parser["Service"]
    variables = dict(each.split("=", 1) for each in shlex.split(service["Environment"]))
    unprivileged = ["setpriv", "--no-new-privs", *(["--bounding-set=-all"] if os.geteuid() == 0 else [])]
    command = [*unprivileged, *shlex.split(service["ExecStart"])]
    site.children.append(Child(command, cwd=service["WorkingDirectory"], env={"PATH": os.defpath, **variables}))
    return site.children[-1], service


def test_systemd_accepts_the_units_and_confines_both_services(units):
    def analyze(*arguments):
        done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
        # An unknown setting is only a warning.
        assert (done.returncode, done.stderr) == (0, ""), done.stdout

    services = sorted(units.glob("*.service"))
    analyze("verify", *services, *units.glob("*.timer"))
    analyze("security", "--offline=true", "--threshold=25", *services)


def test_the_nightly_sync_mirrors_and_fails_when_a_file_does(units, site):
    save(site, "empty.txt", content=b"")
    child, service = started(site, "docsaga-sync.service")
    assert child.process.wait() == 1 and "1" not in service["SuccessExitStatus"].split()
    assert "1 added" in child.output() and "One." in (site / "mirror/a.txt.md").read_text()
    report = csv.DictReader((site / "state/missing.csv").read_text("utf-8-sig").splitlines())
    assert [row["path"] for row in report] == ["empty.txt"]


def test_the_server_mirrors_logs_and_stops_cleanly(units, site):
    child, service = started(site, "docsaga-serve.service")
    wait_for_port(port := int(service["ExecStart"].split()[-1]), child)
    assert httpx.get(f"http://{LOOPBACK}:{port}/readyz", trust_env=False, timeout=120).status_code == 200
    eventually((site / "mirror/a.txt.md").exists)
    child.stop(signal.SIGTERM, int(service["TimeoutStopSec"]))
    assert child.process.returncode == 0
    assert {"serving", "stopping"} <= {json.loads(line)["event"] for line in child.output().splitlines()}
    assert (site / "state/home/token").exists()
