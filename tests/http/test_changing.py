import re

from tests.http.served import SETTINGS, Served, eventually
from tests.servers.process import fresh_name


def change(server, saga_id, verb, key=None):
    method, path = ("DELETE", saga_id) if verb == "delete" else ("POST", f"{saga_id}/{verb}")
    return server.api.request(method, f"/api/documents/{path}?wait=100", headers={"Idempotency-Key": key or ""})


def test_cancel_undoes_what_was_delivered(server):
    saga_id, hold = server.reviewed("hold")
    eventually(lambda: len(server.delivered(saga_id)) == 4)
    assert change(server, saga_id, "cancel").json()["state"] == "cancelled"
    hold.unlink()
    assert server.delivered(saga_id) == []


def test_retry_runs_a_failed_document_again(server):
    saga_id, failure = server.reviewed("fail")
    assert server.status(saga_id, wait=100)["error"]["code"] == "turned_down"
    failure.unlink()
    assert change(server, saga_id, "retry").json()["state"] == "completed"
    assert len(server.delivered(saga_id)) == 6


def test_a_request_that_is_refused_or_changes_nothing_leaves_the_log_alone(server):
    status = server.finish()
    refusal = change(server, status["id"], "cancel")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "completed")
    assert change(server, status["id"], "retry").json() == status
    assert change(server, "nobody", "delete", "key").status_code == 404


def test_after_delete_nothing_is_served_even_to_a_browser_that_has_a_copy(server):
    saga_id = server.finish(pipeline="reviewed")["id"]
    base = f"/api/documents/{saga_id}"
    cached = {"If-None-Match": server.api.get(f"{base}/pictures/001.png").headers["etag"]}
    assert server.api.get(f"{base}/pictures/001.png", headers=cached).status_code == 304
    assert server.api.delete(base).status_code == 202
    for path in ("markdown", "pictures/001.png", "zip", "results"):
        assert server.api.get(f"{base}/{path}", headers=cached).status_code == 410
    for view in ("markdown", "pictures", "results"):
        assert re.search("(was|is being) deleted", server.api.get(f"/documents/{saga_id}?view={view}").text)
    assert server.status(saga_id, wait=100)["state"] == "deleted"
    assert server.delivered(saga_id) == []


def test_a_repeated_delete_with_a_key_cannot_erase_a_later_submission(server):
    options = {"id": fresh_name(), "name": "a.docx"}
    server.finish(**options)
    for key in ("first", "changed nothing"):
        assert change(server, options["id"], "delete", key).json()["state"] == "deleted"
    server.finish(**options)
    for key in ("first", "changed nothing"):
        assert change(server, options["id"], "delete", key).json()["state"] == "completed"


def test_a_bulk_retry_takes_only_the_failed_documents_of_its_selection(server):
    word = fresh_name()
    names = [f"{word}-1.docx", f"{word}-2.docx", f"{fresh_name()}.docx"]
    failures = [server.tell_review("fail", name) for name in names]
    ids = [server.finish(name=name, pipeline="reviewed")["id"] for name in names]
    server.finish(name=f"{word}-3.docx")
    for failure in failures:
        failure.unlink()
    assert server.api.post("/api/retries", params={"q": word, "state": "completed"}).json()["retried"] == 0
    assert server.api.post("/api/retries", params={"query": word}).status_code == 422
    assert server.api.post("/api/retries", params={"q": word}).json() == {"retried": 2, "refused": {}}
    assert [server.status(each, wait=100)["state"] for each in ids] == ["completed", "completed", "failed"]


def test_a_bulk_reconversion_takes_only_the_outdated_documents_of_its_selection(tmp_path):
    with Served(tmp_path) as server:
        ids = [server.finish(name=name)["id"] for name in ("chosen.docx", "other.docx")]
        assert server.api.post("/api/reconversions").json() == {"reconverted": 0, "refused": {}}
    with Served(tmp_path, f"{SETTINGS}[convert]\nchunks = true") as server:
        ids.append(server.finish(name="chosen-later.docx")["id"])
        response = server.api.post("/api/reconversions", params={"q": "chosen"})
        assert (response.status_code, response.json()) == (202, {"reconverted": 1, "refused": {}})
        assert [server.status(each, wait=100)["revision"] for each in ids] == [2, 1, 1]
        assert server.run("prune", "--older-than", "0").returncode == 0
        assert server.api.post("/api/reconversions").json() == {"reconverted": 0, "refused": {"pruned": 1}}
