"""PouchDB Server, which speaks CouchDB's protocol."""

import base64
import json
import os
from urllib.parse import quote

import requests

from tests.servers.node_packages import node_command
from tests.servers.process import LOOPBACK, Server, fresh_name


class PouchDb(Server):
    username = "docsaga"

    def __init__(self, *, on_disk=False):
        """On disk, databases outlive `stop` and `kill`."""
        super().__init__()
        self.on_disk = on_disk
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.password = f"secret-{os.urandom(12).hex()}"
        self.authorization = "Basic " + base64.b64encode(f"{self.username}:{self.password}".encode()).decode()
        config = {"admins": {self.username: self.password}, "log": {"level": "error"}}
        (self.folder / "config.json").write_text(json.dumps(config))

    def command(self):
        command = [*node_command("pouchdb-server"), "--host", LOOPBACK, "--port", self.port, "--no-stdout-logs"]
        return command if self.on_disk else [*command, "--in-memory"]

    def table(self, **connection):
        """The settings of a store whose database is yet to be made."""
        return {"type": "couchdb", "database": fresh_name()} | self._connection(**connection)

    def record_table(self, **connection):
        """The settings of a record whose three databases are yet to be made."""
        name = fresh_name()
        return self._connection(**connection) | {
            "files_database": f"ufiles_{name}",
            "markdown_database": f"dbmd_{name}",
            "pictures_database": f"dbimage_{name}",
        }

    def request(self, method, *path, **options):
        """A request as the administrator, for example `request("GET", database, document_id).json()`."""
        url = "/".join([self.url, *(quote(part, safe="") for part in path)])
        return requests.request(method, url, auth=(self.username, self.password), timeout=60, **options)

    def documents(self, database):
        rows = self.request("GET", database, "_all_docs", params={"include_docs": "true"}).json()["rows"]
        return {row["id"]: row["doc"] for row in rows}

    def add_leaf(self, database, document_id, fields, *, wins=False):
        """Makes a conflicting leaf, as a replication would."""
        document = fields | {"_id": document_id, "_rev": f"{99 if wins else 1}-{os.urandom(8).hex():0>32}"}
        self.request("POST", database, "_bulk_docs", json={"docs": [document], "new_edits": False}).raise_for_status()
        assert len(self.leaves(database, document_id)) > 1

    def leaves(self, database, document_id):
        """The revisions of the leaves that are not deleted."""
        document = self.request("GET", database, document_id, params={"conflicts": "true"}).json()
        return [document["_rev"], *document.get("_conflicts", ())] if "_rev" in document else []

    def _connection(self, *, url=None, auth="session", iam=None):
        """`url` is that of a proxy before this server. With `iam`, the proxy needs `iam.gate(self.authorization)`."""
        login = iam.table() if iam else {"auth": auth, "username": self.username, "password": self.password}
        return {"url": url or self.url} | login
