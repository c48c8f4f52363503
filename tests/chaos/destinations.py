"""The three destinations as their users reach them: with the services' own clients, and past the proxies."""

import contextlib

from azure.core.exceptions import ResourceNotFoundError, ServiceResponseError
from tenacity import retry, retry_if_exception_type, stop_after_attempt

CONTAINER = "documents"

_reconnecting = retry(retry=retry_if_exception_type(ServiceResponseError), stop=stop_after_attempt(3), reraise=True)
"""Azurite closes an idle connection, and may do so just as a request is sent on it."""


class Container:
    def __init__(self, azurite):
        self._client = azurite.client(CONTAINER)

    @_reconnecting
    def list(self):
        return list(self._client.list_blob_names())

    @_reconnecting
    def read(self, key):
        with contextlib.suppress(ResourceNotFoundError):
            return self._client.download_blob(key).readall()
        return None

    @_reconnecting
    def write(self, key, content):
        self._client.upload_blob(key, content, overwrite=True)

    @_reconnecting
    def remove(self, key):
        self._client.delete_blob(key)


class Bucket:
    def __init__(self, moto):
        self._client = moto.client()

    def list(self):
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=CONTAINER)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def read(self, key):
        with contextlib.suppress(self._client.exceptions.NoSuchKey):
            return self._client.get_object(Bucket=CONTAINER, Key=key)["Body"].read()
        return None

    def write(self, key, content):
        self._client.put_object(Bucket=CONTAINER, Key=key, Body=content)

    def remove(self, key):
        self._client.delete_object(Bucket=CONTAINER, Key=key)


class Folder:
    def __init__(self, path):
        self.path = path

    def list(self):
        return [str(path.relative_to(self.path)) for path in self.path.rglob("*") if path.is_file()]

    def read(self, key):
        with contextlib.suppress(FileNotFoundError):
            return (self.path / key).read_bytes()
        return None

    def write(self, key, content):
        (self.path / key).parent.mkdir(parents=True, exist_ok=True)
        (self.path / key).write_bytes(content)

    def remove(self, key):
        (self.path / key).unlink()

    def is_open(self, key):
        return bool((self.path / key).stat().st_mode & 0o044)

    def written_at(self, key):
        """A file is written under another name first, and only this time follows its rename."""
        return (self.path / key).stat().st_ctime
