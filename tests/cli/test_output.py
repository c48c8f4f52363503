"""What a command says when its output goes to a pipe, as it does under cron."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docsaga.cli.passwords import without_passwords
from tests.site import eventually
from tests.sync.drive import save

ADDRESSES = (
    "https://ada:hush,a//hush'@hush@127.0.0.1:1/a.docx",
    """rclone::webdav,url='http://127.0.0.1:1',pass='hush, "hush" \\ hush':a""",
    "amqp://ada:hush@127.0.0.1:1/x",
    "https://127.0.0.1:1/a.docx?sv=1&sig=hush%3D",
    "ada:hush@127.0.0.1:1",
    "nas,secret_access_key=hush:a",
    "AccountName=ada;AccountKey=hush//hush==",
)


def test_a_command_that_ends_prints_for_people_and_logs_only_if_asked(site):
    save(site, "a.txt", content=b"One.")
    synced = site.call("sync", "drive", "--to", "mirror")
    assert synced.stdout == "added    a.txt\n1 added, 0 updated, 0 removed, 0 unchanged, 0 failed, 0 skipped.\n"
    assert synced.stderr == ""

    shutil.rmtree(site / "mirror")
    [warning] = site.call("run", "drive", "--to", "mirror").stderr.splitlines()
    assert warning.startswith(f"Warning: {site / 'mirror'}") and "has been set up again" in warning

    site.environment["DOCSAGA_LOG_LEVEL"] = "info"
    lines = map(json.loads, site.call("delete", "--state", "completed", "--yes", "--json").stderr.splitlines())
    assert [line["state"] for line in lines if line["event"] == "outcome"] == ["deleted", "deleted"]


def test_a_watch_is_a_service_and_logs(site):
    save(site, "a.txt", content=b"One.")
    watching = site.start("sync", "drive", "--to", "mirror", "--watch", "--json")
    eventually(lambda: '0 skipped."' in watching.output())
    assert "outcome" in [json.loads(line).get("event") for line in watching.output().splitlines()]


def test_no_error_repeats_a_password_from_the_command_line(site):
    site.call("run", site.write("a.txt", "One."))
    # Without a PATH there is no rclone, so no address is tried.
    options = {"cwd": site.folder, "env": site.environment | {"PATH": ""}, "text": True}
    command = [sys.executable, Path(__file__).with_name("misuses.py"), *ADDRESSES[:2]]
    errors = [json.loads(line) for line in subprocess.check_output(command, **options).splitlines()]
    assert [each for each in errors if "hush" in each[1]] == []
    assert sum("***" in said for _, said in errors) > 100


@pytest.mark.parametrize("address", ADDRESSES)
def test_a_password_is_hidden_however_an_error_quotes_it(address, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["docsaga", "run", f"--to={address}"])
    said = without_passwords(f"{address} {address!r} {Path(address).absolute()} {[address]}.")
    assert "hush" not in said and said.count("***") >= 4
    assert without_passwords("ada@a.docx has a key=1.") == "ada@a.docx has a key=1."
