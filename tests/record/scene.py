"""A record worker, its databases, and the commands that a coordinator would send it."""

import base64
import io
import json
from datetime import UTC, datetime

import msgspec

from docsaga.events.commands import Command
from docsaga.events.summary import Delivery, Summary
from docsaga.events.values import Document, Mirrored
from docsaga.participants.participant import Work
from docsaga.participants.record.participant import RecordParticipant
from docsaga.participants.record.records import Records
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import FolderSettings, RecordSettings
from docsaga.participants.stores.working import WorkingStore
from tests.servers.store_fixtures import settings_from

ID = "report"
LOCATIONS = ("azure://acme.blob.core.windows.net/media/team/", "cos://s3.example/bucket/", "folder:/srv/out/")


def inline(data):
    return {"content_type": "application/octet-stream", "data": base64.b64encode(data).decode()}


class Submission:
    def __init__(
        self,
        working,
        *,
        name="report.docx",
        content=b"original",
        pictures=2,
        record_id=None,
        alt="A chart",
        mirrored=False,
    ):
        def keep(name, data, content_type):
            return working.keep(ID, "s1", io.BytesIO(data), name=name, content_type=content_type)

        original = keep(name, content, "application/msword")
        self.document = Document(
            name, "default", "s1", original, record_id, mirrored=Mirrored("drive", name) if mirrored else None
        )
        self.markdown = keep(name.replace(".docx", ".md"), b"# " + content[:20], "text/markdown")
        self.pictures = [keep(f"pictures/{n}.png", b"%d " % n + content[:20], "image/png") for n in range(pictures)]
        descriptions = keep("descriptions.json", json.dumps({"pictures/0.png": alt}).encode(), "application/json")
        conversion = {"markdown": self.markdown, "pictures": self.pictures, "descriptions": descriptions, "engine": "x"}
        self.outputs = {"convert": msgspec.to_builtins(conversion)}

    def summary(self, state, version):
        pictures = [f"{ID}~2/{picture.name}" for picture in self.pictures]
        deliveries = [Delivery("name", f"{ID}~2/{self.markdown.name}", pictures, place) for place in LOCATIONS]
        outputs = deliveries if state == "completed" else []
        return Summary(ID, self.document.name, [], state, version, datetime.now(UTC), None, [], outputs)

    def command(self, state, version, converted=True):
        return Command(
            id=f"{ID}:1:record:{version}:do:1",
            saga_id=ID,
            step="record",
            action="do",
            attempt=1,
            idempotency_key=ID,
            timeout_seconds=60,
            document=self.document,
            outputs=self.outputs if converted else {},
            summary=self.summary(state, version),
        )


class Scene:
    def __init__(self, server, proxy, folder):
        self.server, self.proxy = server, proxy
        self.settings = settings_from(server.record_table(url=proxy.url), RecordSettings)
        self.files = self.settings.files_database
        self.markdown = self.settings.markdown_database
        self.pictures = self.settings.pictures_database
        self.working = WorkingStore(open_store(FolderSettings(path=str(folder)), setting="working"))
        self.participant = RecordParticipant(self.settings, self.working)
        self.participant.check()
        self.records = Records(self.settings)
        proxy.requests.clear()

    def submission(self, **options):
        return Submission(self.working, **options)

    def send(self, submission, state, version, converted=True):
        """Returns the codes of the warnings."""
        result = self.participant.perform(Work(submission.command(state, version, converted)))
        return [warning.code for warning in result.warnings]

    def faults(self, submission, state="completed", version=99):
        record_id = submission.document.record_id or ID
        return self.records.faults(record_id, submission.summary(state, version), len(submission.pictures))

    def head(self, record_id=ID):
        return self.server.request("GET", self.files, record_id).json()

    def attachment(self, database, document_id, name):
        response = self.server.request("GET", database, document_id, name)
        return response.content if response.ok else None

    def everything(self):
        return [self.server.documents(database) for database in (self.files, self.markdown, self.pictures)]

    def edit(self, database, document_id, **fields):
        """As someone else would."""
        current = self.server.request("GET", database, document_id)
        document = current.json() if current.ok else {}
        fields["_attachments"] = document.get("_attachments", {}) | fields.get("_attachments", {})
        self.server.request("PUT", database, document_id, json=document | fields).raise_for_status()

    def remove(self, database, document_id, *attachment):
        revision = self.server.request("GET", database, document_id).json()["_rev"]
        self.server.request("DELETE", database, document_id, *attachment, params={"rev": revision}).raise_for_status()

    def before_first_write(self, database, action, method="PUT"):
        def intervene(request):
            action()

        self.proxy.inject(intervene, when=lambda r: r.method == method and r.path.startswith(f"/{database}/"), times=1)
