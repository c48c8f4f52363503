"""The command line, HTTP, AMQP and Python behind one interface. Each method returns the refusal's code, or None."""

import json
import re

import docsaga

STEP = "index"


class CommandLine:
    def __init__(self, server):
        self._server = server

    def submit(self, saga_id, content, *, reconvert=False):
        path = self._server.folder / saga_id / "report.docx"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        done = self._server.run("submit", path, "--id", saga_id, "--json", *["--reconvert"] * reconvert)
        summary = json.loads(done.stdout)
        return summary["error"]["code"] if summary["state"] == "refused" else None

    def change(self, action, saga_id):
        said = self._server.run(action, saga_id, *[STEP] * (action == "signal")).stderr
        assert "Traceback" not in said
        refusal = re.search("has (completed), so it|was (deleted), so|was (pruned)", said)
        return "not_waiting" if "came too late" in said else refusal and refusal[refusal.lastindex]


class Http:
    def __init__(self, server):
        self._server = server

    def submit(self, saga_id, content, *, reconvert=False):
        return self._code(self._server.post(content, id=saga_id, name="report.docx", reconvert=reconvert))

    def change(self, action, saga_id):
        api, path = self._server.api, f"/api/documents/{saga_id}"
        if action == "signal":
            return self._code(api.post(f"{path}/signal", json={"step": STEP}))
        return self._code(api.delete(path) if action == "delete" else api.post(f"{path}/{action}"))

    def _code(self, response):
        assert response.status_code in (202, 409), response.text
        return response.json()["code"] if response.status_code == 409 else None


class Amqp:
    def __init__(self, client):
        self._client = client

    def submit(self, saga_id, content, *, reconvert=False):
        return self._code(self._client.send(content, filename="report.docx", id=saga_id, reconvert=reconvert))

    def change(self, action, saga_id):
        step = {"step": STEP} if action == "signal" else {}
        return self._code(self._client.send({"action": action, "id": saga_id} | step))

    def _code(self, key):
        summary = self._client.answer(key, "accepted", "refused")
        return summary["error"]["code"] if summary["state"] == "refused" else None


class Python:
    def __init__(self, client):
        self._client = client

    def submit(self, saga_id, content, *, reconvert=False):
        return self._code(self._client.submit, content, name="report.docx", id=saga_id, reconvert=reconvert)

    def change(self, action, saga_id):
        return self._code(getattr(self._client, action), saga_id, *[STEP] * (action == "signal"))

    def _code(self, method, *arguments, **options):
        try:
            method(*arguments, **options)
        except docsaga.RequestError as error:
            return error.code
        return None
