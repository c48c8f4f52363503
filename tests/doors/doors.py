"""The command line, HTTP and AMQP behind one interface. Each method returns the refusal's code, or None."""

import json
import re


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
        said = self._server.run(action, saga_id).stderr
        assert "Traceback" not in said
        refusal = re.search("has (completed), so it|was (deleted), so there|was (pruned)", said)
        return refusal and refusal[refusal.lastindex]


class Http:
    def __init__(self, server):
        self._server = server

    def submit(self, saga_id, content, *, reconvert=False):
        return self._code(self._server.post(content, id=saga_id, name="report.docx", reconvert=reconvert))

    def change(self, action, saga_id):
        api, path = self._server.api, f"/api/documents/{saga_id}"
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
        return self._code(self._client.send({"action": action, "id": saga_id}))

    def _code(self, key):
        summary = self._client.answer(key, "accepted", "refused")
        return summary["error"]["code"] if summary["state"] == "refused" else None
