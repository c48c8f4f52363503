"""One CouchDB database: documents by compare-and-swap, with streamed attachments. The store and the record use it."""

import base64
import itertools
import json
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import IO, Any, NamedTuple, TypeVar
from urllib.parse import quote

from ibm_cloud_sdk_core import ApiException

from docsaga.participants.errors import ConflictError, MissingError, PermanentError, TransientError, WorkError
from docsaga.participants.stores.couchdb_client import CouchDbClient
from docsaga.participants.stores.failures import Answer, Failures, drain
from docsaga.participants.stores.md5 import md5_of

Fields = dict[str, Any]
T = TypeVar("T")

_PAGE_ROWS = 500
_MOST_CONFLICTS = 30
_CHUNK_BYTES = 2**18
_NO_DATABASE = ("Database does not exist.", "no_db_file")
_OUTCOME_BY_CODE = {"not_found": "missing", "conflict": "conflict"}


class Attachment(NamedTuple):
    name: str
    content_type: str
    size: int
    source: IO[bytes]


def until_no_conflict(attempt: Callable[[], T]) -> T:
    """Repeat a read and the write that depends on it, while others get in between."""
    for count in range(1, _MOST_CONFLICTS):
        with suppress(ConflictError):
            return attempt()
        time.sleep(random.uniform(0, 0.01 * count))
    return attempt()


def is_ordinary_name(name: str) -> bool:
    """Whether a document or attachment can have it. In an address, the others would name something else."""
    return name not in ("", ".", "..") and not name.startswith("_") and name.encode(errors="replace").decode() == name


class Database:
    def __init__(self, client: CouchDbClient, name: str, setting: str) -> None:
        """`setting` is the key that holds `name` in the client's table."""
        self.name = name
        self._sdk = client.sdk
        table = client.setting
        self._failures = Failures(
            setting=table,
            container=f"the database {name}",
            container_setting=f"{table}.{setting}",
            address_setting=f"{table}.url",
            credentials_setting=f"{table}.{'api_key' if client.settings.api_key else 'username and password'}",
            ca_file=client.settings.ca_file,
            answer_of=_answer_of,
            outcome_by_code=_OUTCOME_BY_CODE,
            on_refused_credentials=client.login.forget,
        )

    def read(self, document_id: str) -> Fields | None:
        if is_ordinary_name(document_id):
            with suppress(MissingError), self._failures.sorting(document_id):
                return dict(self._sdk.get_document(self.name, document_id, att_encoding_info=True).get_result())
        return None

    def write(self, document: Fields, attachment: Attachment | None = None) -> str:
        """Store the fields and one new attachment in a single revision, and return it. May raise `ConflictError`."""
        document_id = document["_id"]
        if not is_ordinary_name(document_id):
            raise PermanentError("bad_key", f"{document_id[:100]!r} cannot be the id of a CouchDB document.", False)
        with self._failures.sorting(document_id, writes=True):
            body, content_type = _encode(document, attachment)
            response = self._sdk.put_document(self.name, document_id, body, content_type=content_type)
            self._require_quorum(response, document_id)
            revision: str = response.get_result()["rev"]
        if attachment:
            try:
                self._verify(document_id, revision, attachment)
            except WorkError as error:
                raise type(error)(error.code, error.message, True) from None
        return revision

    def remove(self, document: Fields) -> None:
        """May raise `ConflictError`."""
        with suppress(MissingError), self._failures.sorting(document["_id"], writes=True):
            response = self._sdk.delete_document(self.name, document["_id"], rev=document["_rev"])
            self._require_quorum(response, document["_id"])

    def download(self, document_id: str, attachment_name: str, sink: IO[bytes]) -> None:
        if not (is_ordinary_name(document_id) and is_ordinary_name(attachment_name)):
            raise self._failures.answered(Answer(404, "not_found"), repr(document_id), writes=False)
        drain(self._chunks(document_id, attachment_name), sink)

    def documents(self, prefix: str) -> Iterator[Fields]:
        """Those whose id starts with `prefix`, which is empty or ends in a punctuation mark."""
        start = prefix
        end = {"end_key": prefix[:-1] + chr(ord(prefix[-1]) + 1), "inclusive_end": False} if prefix else {}
        while True:
            with self._failures.sorting("the list of documents"):
                page = self._sdk.post_all_docs(
                    self.name, start_key=start or None, limit=_PAGE_ROWS + 1, include_docs=True, **end
                )
                rows = page.get_result()["rows"]
            yield from (row["doc"] for row in rows[:_PAGE_ROWS] if row.get("doc") and row["id"].startswith(prefix))
            if len(rows) <= _PAGE_ROWS:
                return
            start = rows[-1]["id"]

    def prepare(self) -> None:
        with self._failures.as_health(), self._failures.sorting("the database"):
            try:
                self._sdk.put_database(self.name)
            except ApiException as error:
                # CouchDB answers 401 to a good login that is not an administrator's.
                if error.status_code not in (401, 403, 412):
                    raise

    def check(self) -> None:
        """A local document is not replicated, is in no changes feed, and leaves no tombstone."""
        name = f"docsaga-health-{os.urandom(8).hex()}"
        with self._failures.as_health(), self._failures.sorting("the health check"):
            revision = self._sdk.put_local_document(self.name, name, {"_id": f"_local/{name}"}).get_result()["rev"]
            # PouchDB wants the revision, which the SDK's own call cannot send.
            path = f"/{quote(self.name, safe='')}/_local/{name}"
            self._sdk.send(self._sdk.prepare_request("DELETE", path, headers={}, params={"rev": revision}))

    def _chunks(self, document_id: str, attachment_name: str) -> Iterator[bytes]:
        with self._failures.sorting(document_id):
            response = self._sdk.get_attachment(self.name, document_id, attachment_name, stream=True).get_result()
            with closing(response):
                yield from response.iter_content(_CHUNK_BYTES)

    def _require_quorum(self, response: Any, document_id: str) -> None:
        if response.get_status_code() == 202:
            raise TransientError("no_quorum", f"Too few nodes of the database {self.name} took {document_id}.")

    def _verify(self, document_id: str, revision: str, attachment: Attachment) -> None:
        stored = self.read(document_id)
        if not stored or stored["_rev"] != revision:
            return
        stub = stored.get("_attachments", {}).pop(attachment.name, {})
        # CouchDB compresses text, and its digest is then that of the compressed bytes.
        same_digest = "encoding" in stub or stub.get("digest") == f"md5-{md5_of(attachment.source).base64}"
        if stub.get("length") != attachment.size or not same_digest:
            self.write(stored)  # Without the attachment, so that nobody takes it for whole.
            raise self._failures.damaged(document_id)


class _Multipart:
    """A request body that streams, and has the length that CouchDB needs in advance."""

    def __init__(self, head: bytes, attachment: Attachment, tail: bytes) -> None:
        self._length = len(head) + attachment.size + len(tail)
        self._chunks = itertools.chain([head], iter(lambda: attachment.source.read(_CHUNK_BYTES), b""), [tail])

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[bytes]:
        return self._chunks


def _encode(document: Fields, attachment: Attachment | None) -> tuple[bytes | _Multipart, str]:
    if attachment is None:
        return json.dumps(document).encode(), "application/json"
    attachment.source.seek(0)
    inline = attachment.size <= _CHUNK_BYTES
    stub: Fields = {"content_type": attachment.content_type}
    if inline:
        stub["data"] = base64.b64encode(attachment.source.read()).decode()
    else:
        stub |= {"follows": True, "length": attachment.size}
    text = json.dumps(document | {"_attachments": document.get("_attachments", {}) | {attachment.name: stub}})
    if inline:
        return text.encode(), "application/json"
    boundary = os.urandom(16).hex()
    head = (
        f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{text}\r\n--{boundary}\r\n"
        f"Content-Disposition: attachment; filename*=utf-8''{quote(attachment.name, safe='')}\r\n"
        f"Content-Type: {attachment.content_type}\r\n\r\n"
    )
    body = _Multipart(head.encode(), attachment, f"\r\n--{boundary}--".encode())
    return body, f'multipart/related; boundary="{boundary}"'


def _answer_of(error: Exception) -> Answer | None:
    if not isinstance(error, ApiException):
        return None
    with suppress(ValueError, AttributeError):
        body = error.http_response.json()
        return Answer(
            error.status_code, "no_database" if body.get("reason") in _NO_DATABASE else str(body.get("error", ""))
        )
    return Answer(error.status_code)
