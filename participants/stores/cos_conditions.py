"""Conditional writes to an S3 server, with as much of a precondition as the server gets right.

Some servers do not implement a precondition, and some answer 412 to one that holds. That is told from a race by a trial
on a key that nobody else writes, since a second read of the contested key could be stale.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from functools import partial
from typing import Any, Literal
from weakref import WeakValueDictionary

from ibm_botocore.exceptions import ClientError

from docsaga.participants.errors import WorkError
from docsaga.participants.stores import small_objects
from docsaga.participants.stores.cos_client import response_of
from docsaga.participants.stores.interface import ABSENT, Condition, Head, Store, conflict, require_unchanged
from docsaga.participants.stores.metadata import metadata_for

Operation = Literal["put", "delete"]
_FRESH_SECONDS = 0.1
"""About the time that a request takes, so that another read would hardly be nearer to the write."""


class _Form(IntEnum):
    """Of a precondition, from the best to the worst."""

    STANDARD = 0
    UNQUOTED = 1
    """Ceph's gateway compares the header with an ETag that has no quotes."""
    OMITTED = 2


class ConditionalWriter:
    def __init__(
        self, store: Store, client: Any, address_of: Callable[[str], dict[str, str]], new_key: Callable[[], str]
    ) -> None:
        """`address_of` gives the client's arguments for a key, and `new_key` a key that no other writer uses."""
        self._store, self._client, self._address_of, self._new_key = store, client, address_of, new_key
        self._forms: defaultdict[tuple[Operation, bool], _Form] = defaultdict(lambda: _Form.STANDARD)
        """By operation, and whether the object exists. One only ever gets worse."""
        self._lock = threading.Lock()
        self._key_locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()

    def write(self, operation: Operation, request: Callable[..., Any], key: str, condition: Condition) -> Any:
        """It reads the key again unless the caller has just done so.

        A server may ignore the header, and an ETag misses a new stamp on the same bytes.
        """
        usage = (operation, condition.seen.exists)

        def require() -> None:
            require_unchanged(key, self._store.head(key), condition)

        while (form := self._forms[usage]) is not _Form.OMITTED:
            if condition.seen_at is None or time.monotonic() - condition.seen_at > _FRESH_SECONDS:
                require()
            try:
                return request(Headers=_headers(condition.seen, form))
            except ClientError as error:
                if error.response["Error"].get("Code") == "NoSuchKey":
                    raise conflict(key) from None
                if _is_unimplemented(error):
                    working = _Form.OMITTED
                elif _is_failed_precondition(error):
                    require()
                    working = self._working_form(operation, form, key if condition.seen.exists else None)
                else:
                    raise
            if working is form:
                raise conflict(key)
            with self._lock:
                self._forms[usage] = max(self._forms[usage], working)
        # Without the server's help, the threads of this process can at least not get between each other's requests.
        with self._lock:
            key_lock = self._key_locks.setdefault(key, threading.Lock())
        with key_lock:
            require()
            return request()

    def _working_form(self, operation: Operation, first: _Form, contested: str | None) -> _Form:
        """The best form, from `first` on, that the server accepts when it certainly holds.

        `contested` is the key that was refused, if that has an object.
        """
        key, seen = self._new_key(), ABSENT
        call = partial(self._client.put_object, Body=b"ok") if operation == "put" else self._client.delete_object
        metadata = {"Metadata": metadata_for(None)} if operation == "put" else {}
        try:
            if contested:
                small_objects.write(self._store, key, b"ok")
                if not (seen := self._store.head(key)).exists:
                    return first  # A stale read, so the trial would show nothing.
                # Swift refuses only a delete of a version, and once versioning is suspended no trial can make one.
                if operation == "delete" and self._is_swift_version(contested) and not self._is_swift_version(key):
                    return _Form.OMITTED
            for form in (each for each in (_Form.STANDARD, _Form.UNQUOTED)[: 1 + seen.exists] if each >= first):
                try:
                    call(**self._address_of(key), **metadata, Headers=_headers(seen, form))
                except ClientError as error:
                    if error.response["Error"].get("Code") == "NoSuchKey":
                        return first  # A stale read too.
                    if not _is_failed_precondition(error):
                        raise
                else:
                    return form
            call(**self._address_of(key), **metadata)  # Raises if the precondition was not the cause.
            return _Form.OMITTED
        finally:
            with suppress(WorkError):
                self._store.delete(key)

    def _is_swift_version(self, key: str) -> bool:
        try:
            reply = self._client.head_object(**self._address_of(key))
        except ClientError as error:
            if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404:
                raise conflict(key) from None
            raise
        is_swift = "x-openstack-request-id" in reply["ResponseMetadata"]["HTTPHeaders"]
        return is_swift and reply.get("VersionId", "null") != "null"


def _headers(seen: Head, form: _Form) -> dict[str, str]:
    if not seen.exists:
        return {"If-None-Match": "*"}
    etag = seen.etag.partition(" ")[0]
    return {"If-Match": etag.strip('"') if form is _Form.UNQUOTED else etag}


def _is_unimplemented(error: ClientError) -> bool:
    response = response_of(error)
    return bool(response and (response.status == 501 or response.code == "NotImplemented"))


def _is_failed_precondition(error: ClientError) -> bool:
    response = response_of(error)
    return bool(response and response.status == 412)
