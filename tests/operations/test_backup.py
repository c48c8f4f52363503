import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.operations.jobs import configure_job, job_command, result_of, run_jobs
from tests.site import eventually, files_under

SLOW = """
import pathlib, time

def run(task):
    pathlib.Path("started").touch()
    time.sleep(0 if pathlib.Path("hurry").exists() else 0.3)
    return task.input
"""


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_backup_of_a_busy_system_is_restored_and_finished(site, kind, request):
    postgres = request.getfixturevalue("postgres") if kind == "postgresql" else None
    if postgres:
        site.environment["DOCSAGA_DATABASE_URL"] = postgres.new_database()
    configure_job(site, SLOW)
    run = site.start(*job_command(site, [f"é\t\\.\n{number}" for number in range(100)]))
    eventually((site / "started").exists)
    site.call("backup", "saved")
    run.kill()

    shutil.rmtree(site / ".docsaga")
    shutil.copytree(site / "saved", site / ".docsaga")
    if postgres:
        site.environment["DOCSAGA_DATABASE_URL"] = url = postgres.new_database()
        site.call("migrate")
        postgres.client("psql", url, "--file", site / "saved/log.sql")
        with pytest.raises(subprocess.CalledProcessError):
            postgres.client("psql", url, "--file", site / "saved/log.sql")
    else:
        with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log:
            assert log.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    site.call("replay", "--check")
    (site / "hurry").touch()
    finished = site.json("retry", "--state", "running")
    assert {each["state"] for each in finished} == {"completed"}
    assert result_of(site, finished[0]).startswith("é\t\\.\n")


def test_a_file_that_is_half_written_is_not_taken_for_the_whole(site):
    site.write("a.txt", "Words")
    site.call("run", "a.txt", "--to", "out")
    whole = set(files_under(site / ".docsaga/working"))
    site.write(f".docsaga/working/next/{'0' * 16}/{'0' * 64}", "The first ha")
    assert "is damaged, and is left out" in site.call("backup", "saved").stderr
    assert set(files_under(site / "saved/working")) == whole


def test_a_remote_working_store_is_downloaded_with_its_mark(site, moto):
    configure_job(site, working=(table := moto.table()))
    run_jobs(site, [{"a": 1}, {"b": 2}])
    client, bucket = moto.client(), table["bucket"]
    keys = {each["Key"] for each in client.list_objects_v2(Bucket=bucket)["Contents"]}
    site.call("backup", "saved")
    mark = (site / "saved/working/.docsaga-mark").read_bytes()
    assert files_under(site / "saved/working") | {".docsaga-mark": mark} == {
        key: client.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys
    }


def test_a_backup_that_cannot_be_whole_leaves_nothing_and_overwrites_nothing(site, disk):
    assert "nothing to back up" in site.call("backup", "saved", expect=2).stderr
    configure_job(site)
    run_jobs(site, ["x" * 200_000])
    assert "not an empty folder" in site.call("backup", ".", expect=2).stderr
    assert "inside the working store" in site.call("backup", ".docsaga/working/saved", expect=2).stderr
    objects_bytes = sum(map(len, files_under(site / ".docsaga/working").values()))
    for room_bytes in (objects_bytes + 20_000, 20_000):
        disk.fill(leaving_bytes=room_bytes)
        site.call("backup", disk.path / "saved", expect=1)
        assert not (disk.path / "saved").exists()


def test_a_repair_after_a_restore_does_not_deliver_what_was_deleted_since_the_backup(site):
    files = [site.write(name, name) for name in ("deleted.txt", "lost.txt")]
    outputs = {each["name"]: each for each in site.json("run", *files)}
    site.call("backup", "saved")
    site.call("delete", outputs["deleted.txt"]["id"])
    (site / "out" / (lost := outputs["lost.txt"]["outputs"][0]["markdown"])).unlink()
    shutil.rmtree(site / ".docsaga")
    (site / "saved").rename(site / ".docsaga")
    findings = site.json("verify", "--repair", expect=1)
    assert {each["kind"]: each["repaired"] for each in findings} == {"deleted": False, "missing": True}
    assert files_under(site / "out").keys() == {lost}
    site.call("delete", outputs["deleted.txt"]["id"])
    assert site.json("verify") == []


def test_a_repair_does_not_spread_a_deleted_document_from_a_destination_that_was_restored_with_the_home(site):
    site.call("run", site.write("pay.txt", "Salaries"), "--to", "one", "--to", "two")
    site.call("backup", "saved")
    shutil.copytree(site / "one", site / "saved-one")
    site.call("delete", "pay", "--forget", "--yes")
    for saved, place in (("saved", ".docsaga"), ("saved-one", "one")):
        shutil.rmtree(site / place)
        (site / saved).rename(site / place)
    assert [each["kind"] for each in site.json("verify", "--repair", expect=1)] == ["deleted"]
    assert files_under(site / "two") == {}


def test_a_repair_after_a_restore_does_not_put_an_older_revision_over_a_later_one(site):
    site.configure(convert={"hidden": "include"})
    site.call("run", site.write("page.html", "<p>Open</p><p style='color: white'>Secret</p>"))
    site.call("backup", "saved")
    site.configure()
    site.call("reconvert", "--outdated")
    shutil.rmtree(site / ".docsaga")
    (site / "saved").rename(site / ".docsaga")
    assert [each["kind"] for each in site.json("verify", "--repair", expect=1)] == ["superseded"]
    assert list(files_under(site / "out").values()) == [b"Open\n"]
    site.call("reconvert", "--outdated")
    assert site.json("verify") == []
