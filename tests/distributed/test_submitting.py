import base64
import json
import re
import subprocess
import sys
import time
from contextlib import closing

from tests.distributed.deployment import SECRET_TEXT
from tests.documents import picture, word_document
from tests.servers.tcp_proxy import TcpProxy
from tests.site import PROJECT, SAMPLES, Site, eventually, visible_in


def delivered_keys(summary):
    [keys] = {frozenset((output["markdown"], *output["pictures"])) for output in summary["outputs"]}
    return keys


def test_a_plain_client_and_the_prototypes_message_reach_both_clouds_and_the_record(deployment):
    deployment.start()
    client, pouchdb = deployment.client, deployment.pouchdb
    client.hear_events()
    content = word_document(SECRET_TEXT, pictures=7)

    key = client.send(content, filename="report.docx")
    outcome = client.answer(key)

    assert [(kind, body["state"]) for kind, body in client.answers[key]] == [
        ("accepted", "running"),
        ("outcome", "completed"),
    ]
    assert len(delivered_keys(outcome)) == 8
    assert deployment.keys("azure") == deployment.keys("ibm") == delivered_keys(outcome)
    record = deployment.documents("files")[outcome["id"]]
    assert (len(record["az_upload"]), len(record["ibm_upload"]), record["proc_status"]) == (7, 7, "MarkDownCreated")
    assert int(record["_rev"].split("-")[0]) <= 3
    assert list(record["_attachments"]) == ["report.docx"]
    assert len(deployment.documents("pictures")) == 7
    assert deployment.documents("markdown")[outcome["id"]]["filename"] == "report.md"
    assert [(route, body["id"]) for route, body in client.events] == [("document.completed", outcome["id"])]

    files = deployment.settings["record"]["files_database"]
    attachment = {"content_type": "application/octet-stream", "data": base64.b64encode(content).decode()}
    for record_id, wrap in (("4f1c9e0a7b", lambda body: {"payload": body}), ("Ünusual ID", lambda body: body)):
        stored = {
            "name": "old.docx",
            "proc_status": "new",
            "owner": "accounts",
            "_attachments": {"old.docx": attachment},
        }
        revision = pouchdb.request("PUT", files, record_id, json=stored).json()["rev"]
        message = wrap({"document_id": record_id, "document_rev": revision})
        outcome = client.ask(message, message_id=None, exchange="doclin_trnsf", queue="uploader")

        record = deployment.documents("files")[record_id]
        assert (outcome["state"], record["owner"], list(record["_attachments"])) == (
            "completed",
            "accounts",
            ["old.docx"],
        )
        assert int(record["_rev"].split("-")[0]) <= 1 + 3
        assert {entry["blobName"] for entry in record["az_upload"]} <= deployment.keys("azure")
        assert {entry["blobName"] for entry in record["ibm_upload"]} <= deployment.keys("ibm")
        assert len(record["az_upload"] + record["ibm_upload"]) == 14
    assert 409 not in [request.status for request in deployment.proxies["record"].requests]


def test_the_script_in_the_docs_works(deployment):
    deployment.start()
    script = re.search(r"```python\n(.*?)```", (PROJECT / "docs/amqp.md").read_text(), re.S)[1]
    command = [sys.executable, "-c", script, SAMPLES / "report.docx"]
    assert subprocess.check_output(command, env=deployment.site.environment) == b"accepted running\noutcome completed\n"


def test_requests_act_once_and_bad_messages_are_answered_and_kept(deployment):
    site, client = deployment.site, deployment.client
    content = word_document(SECRET_TEXT)
    site.write("inbox/2026/plan.docx", content)
    deployment.configure(stores={"inbox": {"type": "folder", "path": "inbox"}}, convert={"max_file_bytes": 100_000})
    deployment.start()
    reference = {"action": "submit", "store": "inbox", "key": "2026/plan.docx", "id": "plan", "destinations": ["ibm"]}

    first = client.ask(reference)
    assert (first["id"], first["name"], first["sources"]) == ("plan", "plan.docx", ["inbox:2026/plan.docx"])
    assert (deployment.keys("azure"), deployment.keys("ibm")) == (set(), delivered_keys(first))
    assert client.ask({"action": "cancel", "id": "plan"})["error"]["code"] == "completed"
    assert client.ask(word_document("Other"), filename="plan.docx", id="plan")["error"]["code"] == "id_taken"
    assert client.ask({"action": "retry", "id": "nobody"})["error"]["code"] == "unknown"

    assert client.ask({"action": "delete", "id": "plan"}, message_id="delete-1")["state"] == "deleted"
    deployment.wait_until_idle()
    assert (deployment.keys("ibm"), deployment.working_ids(), deployment.documents("pictures")) == (set(), set(), {})
    assert deployment.documents("files")["plan"]["saga_state"] == "deleted"
    assert client.ask(reference, message_id=None)["error"]["code"] == "deleted"
    afresh = client.ask(reference)
    assert afresh["outputs"][0]["markdown"] == "plan/plan.md"
    assert all(key.startswith("plan/pictures~2/") for key in afresh["outputs"][0]["pictures"])
    assert client.ask({"action": "delete", "id": "plan"}, message_id="delete-1")["state"] == "completed"
    assert deployment.keys("ibm") == delivered_keys(afresh)

    bad = [
        ("malformed", SECRET_TEXT.encode(), {}),
        ("malformed", b"\xff\xfe" * 9, {}),
        ("malformed", b"[" * 100_000, {}),
        ("malformed", json.dumps({"action": SECRET_TEXT}).encode(), {}),
        ("malformed", content, {"filename": "a.docx", "id": "../Up"}),
        ("too_large", picture(1) * 2000, {"filename": "big.docx"}),
        ("unknown_destination", content, {"filename": "b.docx", "destinations": "/etc"}),
        ("unknown_pipeline", content, {"filename": "c.docx", "pipeline": "other"}),
        ("unknown_store", json.dumps(reference | {"store": "/"}).encode(), {}),
        ("bad_key", json.dumps(reference | {"key": "../docsaga.toml"}).encode(), {}),
        ("missing", json.dumps(reference | {"key": "none.docx"}).encode(), {}),
    ]
    for code, body, headers in bad:
        refusal = client.ask(body, **headers)
        assert (refusal["state"], refusal["error"]["code"]) == ("refused", code)
    client.send(b"not a reply", queue="docsaga.replies")
    eventually(lambda: len(deployment.resources.reader.dead_letters()) == len(bad) + 1)
    letters = site.json("dead-letters")
    assert sorted(letter["reason"] for letter in letters) == sorted(["malformed", *(code for code, _, _ in bad)])
    kept = [letter["kept_at"].removeprefix("folder:") for letter in letters if letter["queue"] == "docsaga.submit"]
    assert {(site / path).read_bytes() for path in kept} == {body for _, body, _ in bad}
    assert client.depth("docsaga.parked").message_count == 1
    assert "unknown_destination" in site.call("dead-letters").stdout


def test_the_command_line_works_through_the_broker(deployment):
    site = deployment.site
    site.write("in/one.docx", word_document(SECRET_TEXT, pictures=2))
    site.write("in/copy/one.docx", word_document(SECRET_TEXT, pictures=2))
    site.write("in/broken.docx", word_document()[:500])
    assert "not running yet: coordinator, intake" in site.call("doctor").stdout
    coordinator, worker = deployment.start("intake", "convert", "record", "upload.azure")

    [accepted] = site.json("submit", "in/one.docx", "--id", "one")
    assert (accepted["id"], accepted["state"]) == ("one", "running")
    eventually(lambda: site.json("status", "one")[0].get("waiting") == ["No worker is serving upload.ibm."])
    assert "1 document waits: No worker is serving upload.ibm." in site.call("status").stdout

    uploader = site.start("worker", "upload.ibm")
    results = {each["name"]: each for each in site.json("submit", "in", "--wait", expect=1)}
    assert (results["one.docx"]["state"], results["broken.docx"]["error"]["code"]) == ("completed", "corrupt")
    assert deployment.documents("files")[results["one.docx"]["id"]]["saga_state"] == "completed"

    deployment.wait_until_idle()
    assert len(site.json("status", results["one.docx"]["id"])[0]["sources"]) == 2
    record = deployment.documents("files")["one"]
    deployment.pouchdb.request(
        "DELETE", deployment.settings["record"]["files_database"], "one", params={"rev": record["_rev"]}
    )
    deployment.moto.client().delete_object(
        Bucket=deployment.settings["destinations"]["ibm"]["bucket"], Key="one/one.md"
    )
    assert {finding["kind"] for finding in site.json("verify", expect=1)} == {"missing", "record"}
    assert all(finding["repaired"] for finding in site.json("verify", "--repair"))
    assert len(deployment.documents("files")["one"]["ibm_upload"]) == 2
    assert site.json("verify") == []

    for process in (uploader, worker, coordinator):
        process.stop(timeout_seconds=60)
        assert process.process.returncode == 0
    site.write("two.docx", word_document("Two"))
    [alone] = site.json("run", "two.docx", "--to", "azure", "--to", "here")
    assert (site / "here" / alone["outputs"][0]["markdown"]).exists()
    assert deployment.documents("files")[alone["id"]]["saga_state"] == "completed"

    deployment.start()
    assert site.json("delete", alone["id"])[0]["state"] == "deleted"
    assert visible_in(site / "here") == []
    site.call("replay", "--check")


def test_doctor_says_what_to_fix_and_gives_no_secret_away(deployment):
    site = deployment.site
    deployment.proxies["azure"].stop()
    deployment.configure(record=deployment.settings["record"] | {"password": "a-wrong-password"})
    site.environment["DOCSAGA_BROKER_URL"] = deployment.broker_url.replace("-secret", "-secret-not")
    site.environment["DOCSAGA_DATABASE_URL"] = deployment.database_url.replace("-secret", "-secret-not")

    result = site.call("doctor", "--json", expect=1)

    faults = {
        each["subject"]: each["message"] for each in map(json.loads, result.stdout.splitlines()) if not each["well"]
    }
    assert faults.keys() == {"log", "broker", "destination azure", "record"}
    assert "destinations.azure" in faults["destination azure"]
    assert "record.username and password" in faults["record"]
    assert "database_url" in faults["log"]
    deployment.require_no_secret_in(result.stdout + result.stderr)
    assert "a-wrong-password" not in result.stdout + result.stderr


def test_a_client_that_knows_only_the_broker_can_submit_and_cannot_take_part(deployment, tmp_path):
    deployment.start("intake")
    client = Site(tmp_path / "client")
    client.environment |= {"DOCSAGA_BROKER_URL": deployment.broker_url, "DOCSAGA_PATIENCE_SECONDS": "3"}
    client.write("draft.docx", word_document("First draft"))
    for command in (["run", "draft.docx"], ["coordinator"], ["run", "draft.docx"]):
        assert "docsaga submit --wait" in client.call(*command, expect=2).stderr

    waiting = client.start("submit", "draft.docx", "--wait")
    deployment.site.children.append(waiting)
    eventually(lambda: deployment.states() == {"running": 1})
    client.write("draft.docx", word_document("Edited while the command waits, and asks again"))
    time.sleep(5)
    deployment.site.start("worker", "convert", "upload", "record")
    assert waiting.process.wait(120) == 0
    assert deployment.states() == {"completed": 1}


def test_submit_hears_an_outcome_that_came_while_it_was_cut_off(deployment, tmp_path):
    deployment.start("intake")
    with TcpProxy(deployment.rabbitmq.port) as proxy, closing(Site(tmp_path / "client")) as client:
        client.environment["DOCSAGA_BROKER_URL"] = proxy.in_front_of(deployment.broker_url)
        submit = client.start("submit", SAMPLES / "report.docx", "--wait")
        eventually(deployment.states)
        proxy.refuse()
        deployment.site.start("worker", "all")
        deployment.wait_until_idle()
        proxy.restore()
        assert submit.process.wait(120) == 0
        assert "completed" in submit.output()
