"""`delete --forget`, with real processes and stores."""

import base64
import time

import pytest

import docsaga
from tests.distributed.conftest import azurite, deployment, moto, postgres, pouchdb, rabbitmq  # noqa: F401
from tests.documents import word_document
from tests.http.served import Served
from tests.retention.traces import NAME, TEXT, found_in, marks_of, save, traces_under
from tests.servers.process import LOOPBACK
from tests.servers.webhook_receiver import Receiver
from tests.site import eventually, files_under


def codes(summary):
    return {each["code"]: each["message"] for each in summary["warnings"]}


def test_no_byte_of_a_mirrored_file_is_left_in_the_home_or_the_mirror(site):
    contents = [f"{TEXT}, draft {number}".encode() for number in range(4)]
    old, new = site / f"in/{NAME} notes.txt", site / f"in/hr/{NAME}.txt"
    with Receiver() as receiver:
        receiver.status, site.environment["no_proxy"] = 500, LOOPBACK
        site.configure(notify={"chat": {"url": receiver.url, "states": ["deleted"]}})
        save(site, "in/other.txt", "Another document")
        with docsaga.Client(site / "docsaga.toml", environment={"DOCSAGA_PATIENCE_SECONDS": "1"}) as client:
            for path, content in zip((old, old, new, new, new), (*contents[:2], *contents[1:]), strict=True):
                old.unlink(missing_ok=True)
                save(site, path, content)
                list(client.sync(site / "in", to=site / "out"))
        marks = marks_of(*contents)
        assert len(traces_under(marks, site / ".docsaga", site / "out")) > 3

        [first] = site.json("delete", new, "--forget")
        assert (first["state"], first["name"]) == ("deleted", "")
        assert f"hr/{NAME}.txt is still in the source" in codes(first)["still_in_source"]
        assert f"{NAME} notes.txt, deleted" in codes(first)["related_documents"]
        new.unlink()
        assert "Add --yes" in site.call("delete", "--state", "deleted", "--forget", expect=2).stderr
        assert site.call("delete", "--state", "deleted", "--forget", "--yes").stdout.startswith("forgotten")

    assert traces_under(marks, site / ".docsaga", site / "out") == {}
    assert site.json("sync", "in", "--to", "out") == []
    assert list(files_under(site / "out")) == ["other.txt.md"]
    save(site, new, contents[-1])
    assert [(each["change"], each["state"]) for each in site.json("sync", "in", "--to", "out")] == [
        ("added", "completed")
    ]
    site.call("verify")
    site.call("replay", "--check")


def test_a_renamed_file_does_not_keep_the_name_that_is_forgotten(site):
    site.configure(convert={"chunks": True})
    save(site, f"in/{NAME}.txt", "Words")
    site.call("sync", "in", "--to", "out")
    (site / f"in/{NAME}.txt").rename(site / "in/anonymous.txt")
    site.call("sync", "in", "--to", "out")
    site.call("delete", f"in/{NAME}.txt", "--forget")
    assert traces_under(marks_of(), site / ".docsaga", site / "out") == {}


def test_pictures_that_the_log_does_not_know_are_named_by_the_forget_and_by_the_next_pass(site):
    save(site, "in/stays.txt", "Words")
    save(site, "in/a.docx", word_document(TEXT))
    site.call("sync", "in", "--to", "out")
    site.write("out/a.docx.pictures/007.png", "Put back from a backup")
    (site / "in/a.docx").unlink()
    assert "a.docx.pictures/" in codes(site.json("delete", "in/a.docx", "--forget")[0])["output_left"]
    assert "007.png" in site.call("sync", "in", "--to", "out", expect=1).stdout


def test_verify_names_a_write_that_came_after_its_document_was_forgotten(site):
    save(site, "a.txt", "Words")
    [document] = site.json("run", "a.txt", "--to", "out")
    site.call("delete", document["id"], "--forget")
    site.call("submit", "a.txt", "--id", "reports", "--wait")
    site.call("delete", "reports", "--forget")
    site.write("out/reports/notes.md", "Someone's own")
    site.call("verify")
    site.write(f"out/{document['id']}/a.md", "Words")
    assert f"{document['id']}/" in site.call("verify", expect=1).stdout
    site.write(f"out/{document['id']}/.docsaga-owner", "anotherlog\n")
    site.call("verify")


def test_a_forget_that_waits_holds_up_no_retention_and_what_is_left_is_logged(site):
    site.configure(patience_seconds=0.5, retention={"history": "0s", "deleted": "0s"})
    [stuck] = site.json("run", site.write("stuck.txt", "Words"), "--to", "./usb")
    [edited] = site.json("run", site.write("edited.docx", word_document()))
    site.write(f"out/{edited['outputs'][0]['pictures'][0]}", "My drawing")
    site.call("delete", edited["id"])
    (site / "usb").rename(site / "away")
    site.call("delete", stuck["id"], "--forget", expect=1)
    save(site, "in/a.txt", "Words")
    said = site.call("sync", "in", "--to", "mirror").stderr
    assert "could not be forgotten yet" in said and f"{edited['id']} is being forgotten" in said
    assert [each["type"] for each in site.json("log", "in/a.txt")] == ["HistoryPruned"]


def test_a_forget_that_is_cut_off_says_what_is_left_and_the_next_command_finishes_it(site):
    site.configure(patience_seconds=0.5)
    path = site.write(f"{NAME}.txt", TEXT)
    [document] = site.json("run", path)
    (site / "out").rename(site / "unmounted")
    said = site.call("delete", document["id"], "--forget", expect=1)
    assert "not forgotten yet" in said.stdout and "mount that" in said.stderr
    (site / "unmounted").rename(site / "out")
    save(site, "in/other.txt", "Another document")
    site.call("sync", "in", "--to", "mirror")
    assert traces_under(marks_of(TEXT.encode()), site / ".docsaga", site / "out") == {}

    with docsaga.Client(site / "docsaga.toml", environment=site.environment) as client:
        assert client.submit(path, wait=True).state == "completed"
        summary = client.delete(document["id"], forget=True, wait=True)
        assert summary.is_forgotten
        assert [each.code for each in summary.warnings] == ["still_in_source"]
        with pytest.raises(docsaga.RequestError, match="No document"):
            client.status(document["id"])
    assert traces_under(marks_of(TEXT.encode()), site / ".docsaga", site / "out") == {}


def test_a_running_server_forgets_and_refuses_a_repeat_of_the_upload(tmp_path):
    with Served(tmp_path) as server:
        upload = {"name": f"{NAME}.txt", "headers": {"Idempotency-Key": "first"}}
        saga_id = server.finish(TEXT.encode(), **upload)["id"]
        copy = server.finish(TEXT.encode(), name="copy.txt")["id"]
        answer = server.api.delete(f"/api/documents/{saga_id}?forget=true&wait=60")
        assert (answer.status_code, answer.json()["name"]) == (200, "")
        assert copy in codes(answer.json())["related_documents"]
        assert server.api.get(f"/api/documents/{saga_id}").status_code == 404
        assert server.api.get("/api/documents?q=zelda").json()["documents"] == []
        assert server.api.delete(f"/api/documents/{copy}?forget=true&wait=60").status_code == 200

        repeat = server.post(TEXT.encode(), **upload)
        assert (repeat.status_code, repeat.json()["code"]) == (409, "forgotten")
        assert traces_under(marks_of(TEXT.encode()), *(tmp_path / each for each in (".docsaga", "archive"))) == {}
        assert server.finish(TEXT.encode(), name=f"{NAME}.txt")["state"] == "completed"


def everything_in(deployment):  # noqa: F811
    """The names and the bytes of all that the servers hold."""
    tables, pouchdb_server = deployment.settings["destinations"], deployment.pouchdb
    held = {"postgresql": deployment.postgres.client("pg_dump", deployment.database_url)}
    container, s3 = deployment.azurite.client(tables["azure"]["container"]), deployment.moto.client()
    blobs = container.list_blobs(include=["metadata"])
    held["azure"] = repr([(each.name, each.metadata, container.download_blob(each.name).readall()) for each in blobs])
    keys = [each["Key"] for each in s3.list_objects_v2(Bucket=tables["ibm"]["bucket"])["Contents"]]
    objects = (s3.get_object(Bucket=tables["ibm"]["bucket"], Key=key) for key in keys)
    held["cos"] = repr((keys, [(each["Metadata"], each["Body"].read()) for each in objects]))
    record = {name: deployment.settings["record"][f"{name}_database"] for name in ("files", "markdown", "pictures")}
    for name, database in {"couchdb": tables["couchdb"]["database"], **record}.items():
        query = {"include_docs": "true", "attachments": "true"}
        rows = pouchdb_server.request("GET", database, "_all_docs", params=query).json()["rows"]
        files = (each["data"] for row in rows for each in row["doc"].get("_attachments", {}).values())
        held[name] = repr((rows, list(map(base64.b64decode, files))))
    return held


def test_no_byte_is_left_in_any_kind_of_destination_in_postgresql_or_in_the_record(deployment):  # noqa: F811
    site, content = deployment.site, word_document(TEXT)
    more = {"couchdb": deployment.pouchdb.table(), "folder": {"type": "folder", "path": "out"}}
    deployment.configure(destinations=deployment.settings["destinations"] | more)
    deployment.start()
    client, marks, upload = deployment.client, marks_of(content), {"filename": f"{NAME}.docx", "message_id": "first"}
    assert client.ask(content, **upload, pipeline="misspelt")["state"] == "refused"
    saga_id = client.ask(content, **upload)["id"]
    assert client.ask({"action": "reconvert", "id": saga_id})["revision"] == 2
    assert all(found_in(held, marks) for held in everything_in(deployment).values())
    assert len(deployment.resources.reader.dead_letters()) == 1

    forget = {"action": "delete", "id": saga_id, "forget": True}
    assert client.ask(forget, message_id="forget")["state"] == "deleted"
    eventually(lambda: not deployment.resources.reader.rows([saga_id]), "the document to be forgotten")
    assert client.ask(forget, message_id="forget")["name"] == ""
    assert client.ask(content, **upload)["error"]["code"] == "forgotten"
    assert client.ask(content, **upload | {"message_id": None})["error"]["code"] == "forgotten"

    eventually(lambda: not deployment.working_ids(), "the refused copies to be erased")
    assert {name: found for name, held in everything_in(deployment).items() if (found := found_in(held, marks))} == {}
    eventually(lambda: not traces_under(marks, site / ".docsaga", site / "out"), "their folders to go")
    assert client.ask(content, **upload | {"message_id": f"second-{time.time()}"})["state"] == "completed"
    site.call("verify")
