"""Writes objects as other programs do, with keys and headers that docsaga's own stores never use."""

import base64
import hashlib
from urllib.parse import quote, urlsplit

_ODD_KEYS = ["a/b.txt", "a//b.txt", "/b.txt", "./b.txt", "a/./b.txt", "../b.txt", "../../b.txt", "a\\b.txt", "a_b.txt"]


def odd_keys(table):
    """Azure makes a slash of a backslash."""
    return [key for key in _ODD_KEYS if "\\" not in key or table["type"] != "azure"]


def upload(server, table, key, data, encoding=None):
    if table["type"] == "azure":
        _upload_blob(server.client(table["container"]), key, data, encoding)
    elif table["type"] == "couchdb":
        attachment = {"content_type": "text/plain", "data": base64.b64encode(data).decode()}
        server.request("PUT", table["database"], key, json={"_attachments": {"content": attachment}}).raise_for_status()
    else:
        options = {"ContentEncoding": encoding} if encoding else {}
        server.client().put_object(Bucket=table["bucket"], Key=key, Body=data, **options)


def _upload_blob(container, key, data, encoding):
    from azure.storage.blob import ContentSettings

    def name_exactly(request):
        path = f"{urlsplit(container.url).path}/{quote(key, safe='')}"
        request.http_request.url = urlsplit(request.http_request.url)._replace(path=path).geturl()

    settings = ContentSettings(content_encoding=encoding, content_md5=hashlib.md5(data).digest())
    container.upload_blob(key, data, overwrite=True, content_settings=settings, raw_request_hook=name_exactly)
