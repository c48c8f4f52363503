import http.client
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.http.served import EXAMPLES, TOKEN, Served
from tests.servers.process import LOOPBACK, fresh_name

REPORT = (EXAMPLES / "report.docx").read_bytes()
FORM = {"Content-Type": "multipart/form-data; boundary=B"}


def part(disposition, content=b"x"):
    return b"--B\r\nContent-Disposition: form-data; " + disposition + b"\r\n\r\n" + content + b"\r\n"


def answer_to_unfinished(server, headers, start=b""):
    """The answer to a request whose body has not all been sent."""
    with socket.create_connection((LOOPBACK, server.port), timeout=30) as connection:
        head = f"POST /api/documents?name=big.pdf HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n{headers}"
        connection.sendall(head.encode() + b"\r\n\r\n" + start)
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, response.getheader("connection"), json.load(response)


def test_an_upload_is_accepted_with_a_location_that_follows_it_to_the_end(server):
    response = server.api.post("/api/documents", files={"any": (f"{fresh_name()}.docx", REPORT)})
    assert response.status_code == 202
    status = server.api.get(response.headers["location"], params={"wait": 100}).json()
    assert (status["id"], status["state"]) == (response.json()["id"], "completed")
    keys = [(each["destination"], key) for each in status["outputs"] for key in (each["markdown"], *each["pictures"])]
    assert server.delivered(status["id"]) == sorted(map("/".join, keys))
    assert len(keys) == 6


def test_a_wait_that_runs_out_answers_202_with_the_progress(server):
    hold = server.tell_review("hold", name := f"{fresh_name()}.docx")
    response = server.post(name=name, pipeline="reviewed", wait=0.2)
    hold.unlink()
    assert (response.status_code, response.json()["state"]) == (202, "running")
    assert response.json()["progress"]["done"] < response.json()["progress"]["total"]


def test_options_choose_the_id_the_destinations_and_the_source(server):
    status = server.finish(id=(saga_id := fresh_name()), to="website", source="mail:17", priority="bulk")
    assert (status["id"], status["sources"]) == (saga_id, ["mail:17"])
    assert {path.partition("/")[0] for path in server.delivered(saga_id)} == {"website"}


@pytest.mark.parametrize(
    ("sent", "kept"),
    [("Отчёт за май.docx", "Отчёт за май.docx"), ('a "b".docx', 'a "b".docx'), ("C:\\me\\..\\a.docx", "a.docx")],
)
def test_a_form_and_a_plain_body_give_a_file_one_name_and_one_id(server, sent, kept):
    in_form = server.api.post("/api/documents", files={"file": (sent, REPORT)}).json()
    plain = server.post(name=sent).json()
    assert (in_form["name"], in_form["id"]) == (kept, plain["id"])


def test_a_repeat_with_the_same_key_does_not_revive_what_was_deleted_since(server):
    options = {"id": fresh_name(), "name": "a.docx"}
    server.finish(**options, headers={"Idempotency-Key": "one"})
    server.api.delete(f"/api/documents/{options['id']}?wait=100")
    assert server.finish(**options, headers={"Idempotency-Key": "one"})["state"] == "deleted"
    assert server.finish(**options, headers={"Idempotency-Key": "two"})["state"] == "completed"


def test_an_id_that_belongs_to_other_content_is_refused(server):
    saga_id = server.finish()["id"]
    response = server.post(b"other", id=saga_id)
    assert (response.status_code, response.json()["code"]) == (409, "id_taken")
    assert server.api.get(f"/api/documents/{saga_id}/markdown").status_code == 200


def test_equal_json_values_are_one_saga_whose_results_can_be_read(server):
    def submit(text):
        headers = {"Content-Type": "application/json"}
        return server.api.post("/api/documents?pipeline=sum&wait=100", content=text, headers=headers)

    first, second = submit('{"numbers": [1, 2], "a": 0}').json(), submit('\ufeff{"a":0,"numbers":[1,2]}').json()
    assert (first["id"], first["state"]) == (second["id"], "completed")
    assert server.api.get(f"/api/documents/{first['id']}/results").json() == {"add": 3}
    assert server.api.get(f"/api/documents/{first['id']}/markdown").json()["code"] == "no_markdown"
    assert (submit("{").status_code, submit("{").json()["code"]) == (422, "invalid_input")


@pytest.mark.parametrize(
    ("parameters", "code", "named"),
    [
        ({"to": "/tmp"}, "unknown_destination", "archive, website"),
        ({"pipeline": "nope"}, "unknown_pipeline", "reviewed"),
        ({"id": "../up"}, "malformed", "id"),
        ({"wait": "nan"}, "malformed", "wait"),
        ({"pipline": "sum"}, "malformed", "pipline"),
    ],
)
def test_a_wrong_option_is_a_problem_that_names_it(server, parameters, code, named):
    response = server.post(b"x", **parameters)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["code"] == code
    assert named in response.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "body", "said"),
    [
        ({}, b"x", "?name="),
        ({"Content-Type": "multipart/form-data"}, b"x", "no boundary"),
        (FORM, b"--B\r\nno header\r\n\r\n", "not the multipart form"),
        (FORM, part(b'name="f"; filename="a"'), "ends too early"),
        (FORM, part(b'name="f"; filename="a"') * 2 + b"--B--\r\n", "several files"),
        (FORM, part(b'name="pipeline"') + b"--B--\r\n", "Options go in the query"),
        (FORM, b"--B--\r\n", "no file"),
    ],
)
def test_a_body_that_is_not_one_whole_file_is_refused(server, headers, body, said):
    response = server.api.post("/api/documents", content=body, headers=headers)
    assert response.status_code == 400
    assert said in response.json()["detail"]


def test_a_file_that_is_declared_too_large_is_refused_unread(server):
    status, connection, problem = answer_to_unfinished(server, "Content-Length: 2000001")
    assert (status, connection, problem["code"]) == (413, "close", "too_large")


def test_a_file_of_no_declared_length_is_refused_once_it_passes_the_limit(server):
    start = b"%x\r\n" % 10**9 + bytes(2_000_001)
    assert answer_to_unfinished(server, "Transfer-Encoding: chunked", start)[0] == 413


def test_a_file_of_just_the_limit_is_accepted_in_a_form(server):
    assert server.api.post("/api/documents", files={"file": ("full.pdf", bytes(2_000_000))}).status_code == 202


def test_a_file_that_the_disk_has_no_room_for_is_refused_and_leaves_no_saga(tmp_path):
    # The limit on a file's size makes writes fail as a full disk does.
    launcher = ["sh", "-c", 'ulimit -f 6000; exec "$@"', "sh"]
    with Served(tmp_path, "", launcher=launcher, DOCSAGA_CONVERT__MAX_FILE_BYTES=str(2**53)) as server:
        status, _, problem = answer_to_unfinished(server, f"Content-Length: {2 * shutil.disk_usage(tmp_path).total}")
        assert (status, problem["code"]) == (507, "full")
        assert server.post(bytes(8_000_000)).status_code == 507
        assert server.api.get("/api/documents").json()["documents"] == []
        assert server.post(b"small").status_code == 202


def test_uploads_from_twenty_clients_at_once_all_complete(server):
    with ThreadPoolExecutor(20) as clients:
        statuses = list(clients.map(lambda _: server.finish(), range(20)))
    assert [status["state"] for status in statuses] == ["completed"] * 20
    assert all(len(server.delivered(status["id"])) == 6 for status in statuses)
