import io
import os
import shutil

import docx
import psycopg
from PIL import Image

from tests.documents import word_document
from tests.http.served import Served, eventually
from tests.operations.jobs import configure_job, run_jobs
from tests.site import files_under


def large_document(pictures):
    """Each picture takes 750 kB."""
    saved, document = io.BytesIO(), docx.Document()
    for _ in range(pictures):
        Image.frombytes("RGB", (500, 500), os.urandom(750_000)).save(picture := io.BytesIO(), "PNG")
        document.add_picture(picture)
    document.save(saved)
    return saved.getvalue()


def test_status_delete_and_prune_work_in_a_full_home(site, disk):
    configure_job(site, home=str(disk.path / "home"))
    first, *_ = run_jobs(site, ["x" * 500_000 + str(number) for number in range(4)])
    disk.fill()
    assert len(site.json("status")) == 4
    assert site.json("delete", first["id"])[0]["state"] == "deleted"
    disk.fill()
    assert site.json("prune", "--older-than", "0")[0]["pruned"] == 3
    assert files_under(disk.path / "home/working") == {}

    disk.fill()
    said = site.call("status", expect=1).stderr
    assert "is full" in said
    assert "I/O" not in said

    disk.free()
    site.call("status")
    disk.fill()
    assert len(site.json("status")) == 4


def test_a_full_destination_is_freed_by_a_delete_that_comes_behind_deliveries(tmp_path, disk):
    with Served(tmp_path, f'[destinations.out]\ntype = "folder"\npath = "{disk.path}/out"') as server:
        large = server.finish(large_document(1))["id"]
        disk.fill()
        waiting = [server.post(word_document(str(number))).json()["id"] for number in range(4)]
        eventually(lambda: "is full" in server.api.get("/api/participants").text)
        server.api.delete(f"/api/documents/{large}").raise_for_status()
        assert [server.status(each, wait=30)["state"] for each in (large, *waiting)] == ["deleted", *["completed"] * 4]


def test_a_document_that_does_not_fit_holds_up_none_that_do(tmp_path, disk):
    with Served(tmp_path, f'[destinations.out]\ntype = "folder"\npath = "{disk.path}/out"') as server:
        disk.fill(leaving_bytes=300_000)
        large = server.post(large_document(20)).json()["id"]
        eventually(lambda: "is full" in server.api.get("/api/participants").text)
        for number in range(3):
            assert server.post(word_document(str(number)), wait=30).json()["state"] == "completed"
        disk.free()
        assert server.status(large, wait=60)["state"] == "completed"


def is_ready(server):
    return server.api.get("/readyz").status_code == 200


def test_a_server_is_not_ready_while_its_postgresql_is_full_or_read_only(tmp_path, disk, postgres):
    (space := disk.path / "space").mkdir()
    if os.geteuid() == 0:
        shutil.chown(space, "postgres")
    name = (url := postgres.new_database()).rpartition("/")[2]
    with psycopg.connect(postgres.new_database(), autocommit=True) as admin:
        admin.execute(f"CREATE TABLESPACE {name} LOCATION '{space}'")
        admin.execute(f"ALTER DATABASE {name} SET TABLESPACE {name}")
        try:
            with Served(tmp_path, "", DOCSAGA_DATABASE_URL=url) as server:
                assert is_ready(server)
                disk.fill()
                eventually(lambda: not is_ready(server), 20)
                assert "is full" in server.run("doctor").stdout
                disk.free()
                eventually(lambda: is_ready(server))
                admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
                admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
                eventually(lambda: server.api.get("/api/counts").status_code == 200 and not is_ready(server), 20)
        finally:
            # The server is shared, and would stop at its next checkpoint without these files.
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
            admin.execute(f"DROP TABLESPACE {name}")
