"""Objects that other programs have written, read as a source reads them."""

import gzip
import hashlib
import io
import random
import re
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from azure.storage.blob import ContentSettings

from docsaga.participants.errors import RefusedError, TransientError, UnhealthyError
from docsaga.sources.selection import Selection
from docsaga.sources.store import StoreSource
from tests.servers.fault_proxy import STALL, STALL_REPLY, Amend, FaultProxy
from tests.servers.moto import AUTHORIZATION
from tests.site import eventually
from tests.stores.contract import get, opened, put
from tests.stores.service_contract import failure_of
from tests.stores.uploads import odd_keys, upload

EVERYTHING = Selection((), (), (), lambda _: True, lambda _: None)
TEXT = b"".join(b"%d,row\n" % number for number in range(60_000))
BUCKETS = ["azurite", "moto", "swift"]


class Sink(io.BytesIO):
    def truncate(self, size=0):
        self.seek(0)
        return super().truncate(0)


class Inbox:
    def __init__(self, server, proxy):
        self.server, self.proxy, self.table = server, proxy, server.table(url=proxy.url)
        self.store = opened(self.table)
        self.store.prepare()
        self.source = StoreSource("inbox", self.store, "")

    def upload(self, key, data, encoding=None):
        upload(self.server, self.table, key, data, encoding)
        self.source.list(EVERYTHING)

    def read(self, path, max_bytes=2**30, sink=None):
        sink = sink or Sink()
        self.source.copy(path, sink, max_bytes, None)
        return sink.getvalue()


@pytest.fixture
def inbox(request):
    server = request.getfixturevalue(request.param)
    with FaultProxy(server.url) as proxy:
        yield Inbox(server, proxy)


def on(*servers):
    return pytest.mark.parametrize("inbox", servers, indirect=True)


def is_download(request):
    ending = "/content" if "cloudant" in request.headers.get("User-Agent", "") else "/a.csv"
    return request.method == "GET" and request.path.partition("?")[0].endswith(ending)


@on(*BUCKETS)
def test_an_encoded_object_is_read_whole(inbox):
    # Compressed, it is more than one of Azure's ranges.
    large = TEXT + random.Random(1).randbytes(2**22 if inbox.table["type"] == "azure" else 2**19) + TEXT
    for data, stored, encoding in [
        (large, gzip.compress(large, 1), "gzip"),
        (TEXT + TEXT, gzip.compress(TEXT, 1) * 2 + bytes(100), "GZIP"),
        (TEXT, zlib.compress(TEXT, 1), "deflate"),
        (TEXT, zlib.compress(TEXT, 1, -zlib.MAX_WBITS), "deflate"),
        (b"", gzip.compress(b""), "gzip"),
        (b"not compressed", b"not compressed", "gzip"),
        (gzip.compress(b"a file", mtime=0), gzip.compress(b"a file", mtime=0), "utf-8"),
    ]:
        inbox.upload("a.csv", stored, encoding)
        assert hashlib.sha256(inbox.read("a.csv")).digest() == hashlib.sha256(data).digest(), encoding


@on("azurite", "moto")
def test_an_object_that_cannot_be_decoded_is_refused_with_a_remedy(inbox):
    whole = gzip.compress(TEXT, 1)
    for stored, encoding in [
        (whole[: len(whole) // 2], "gzip"),
        (whole[:-8] + bytes(8), "gzip"),
        (whole + b"more", "gzip"),
        (gzip.compress(whole), "gzip, gzip"),
        (b"\x0b\x00\x80a\x03", "br"),
    ]:
        inbox.upload("a.csv", stored, encoding)
        with pytest.raises(RefusedError, match="Upload it again, plain or with gzip"):
            inbox.read("a.csv")


@on("azurite", "moto")
def test_a_small_object_that_inflates_past_the_limit_is_refused_at_the_limit(inbox):
    inbox.upload("a.csv", gzip.compress(bytes(2**24)) * 100, "gzip")
    sink = Sink()
    with pytest.raises(RefusedError, match="larger than the limit"):
        inbox.read("a.csv", 2**20, sink)
    assert 2**19 < sink.tell() <= 2**20


@on(*BUCKETS, "pouchdb")
@pytest.mark.parametrize("body", [b"x" * 400, b"x" * 999 + b"y"], ids=["short", "changed"])
def test_a_reply_that_is_whole_in_itself_and_is_not_the_object_is_noticed_and_asked_for_again(inbox, body):
    put(inbox.store, "a.csv", b"x" * 1000)
    inbox.source.list(EVERYTHING)
    inbox.proxy.inject(Amend(body=body), when=is_download)
    error = failure_of(get, inbox.store, "a.csv")
    assert (type(error), error.acted) == (TransientError, False)
    inbox.proxy.inject(Amend(body=body), when=is_download, times=1)
    assert inbox.read("a.csv") == b"x" * 1000


@on("moto")
def test_without_a_digest_an_object_is_checked_against_its_listed_length(inbox):
    inbox.upload("a.csv", b"x" * 1000)
    inbox.source = StoreSource("inbox", opened(inbox.table, check_md5=False), "")
    inbox.source.list(EVERYTHING)
    inbox.proxy.inject(Amend(body=b"x" * 500), when=is_download, times=1)
    assert inbox.read("a.csv") == b"x" * 1000


@on("moto")
def test_an_etag_that_is_no_md5_does_not_stop_a_read(inbox):
    inbox.upload("a.csv", b"data")
    other = {"etag": f'"{"0" * 32}"'}
    for headers in [
        {"etag": f'"{"0" * 32}-2"'},
        other | {"x-amz-server-side-encryption": "aws:kms"},
        other | {"ibm-sse-kp-enabled": "true"},
    ]:
        inbox.proxy.inject(Amend(headers=headers))
        assert get(opened(inbox.table), "a.csv") == b"data"
    inbox.proxy.inject(Amend(headers=other))
    assert "check_md5 = false" in failure_of(get, inbox.store, "a.csv").message
    assert get(opened(inbox.table, check_md5=False), "a.csv") == b"data"


@on("azurite")
def test_each_range_of_a_blob_is_checked_whatever_md5_its_properties_have(inbox):
    data = b"x" * (2**22 + 10)
    put(inbox.store, "a.csv", data)
    blob = inbox.server.client(inbox.table["container"]).get_blob_client("a.csv")
    blob.set_http_headers(ContentSettings(content_md5=hashlib.md5(b"what it once held").digest()))
    assert inbox.read("a.csv") == data
    put(inbox.store, "a.csv", data)  # In blocks, so its properties have none.
    inbox.proxy.inject(Amend(body=b"y" * 10), when=lambda request: f"={2**22}-" in request.headers["x-ms-range"])
    assert failure_of(get, inbox.store, "a.csv").code == "damaged"


@on("azurite", "moto", "pouchdb")
def test_an_empty_object_is_read(inbox):
    inbox.upload("a.csv", b"")
    assert inbox.read("a.csv") == b""


@on("azurite", "moto", "pouchdb")
def test_a_service_that_goes_silent_in_the_middle_of_a_body_is_not_asked_for_it_again(inbox):
    put(inbox.store, "a.csv", b"x" * 1000)
    store, downloads = opened(inbox.table, timeout_seconds=0.5), []

    def stall(request):
        downloads.extend([request] * is_download(request))
        return STALL_REPLY if is_download(request) else STALL if downloads else None

    inbox.proxy.inject(stall)
    assert (type(failure_of(get, store, "a.csv")), len(downloads)) == (UnhealthyError, 1)


@on("moto")
def test_an_object_that_is_listed_without_an_etag_does_not_look_replaced(inbox):
    inbox.upload("a.csv", b"data")
    login = {"Authorization": AUTHORIZATION}
    page = requests.get(f"{inbox.server.url}/{inbox.table['bucket']}?list-type=2", headers=login, timeout=10)
    inbox.proxy.inject(Amend(body=re.sub(rb"<ETag>.*?</ETag>", b"", page.content)), times=1)
    listed = inbox.source.list(EVERYTHING).files["a.csv"]
    assert (inbox.read("a.csv"), inbox.source.signature("a.csv", EVERYTHING)) == (b"data", listed)


@on("azurite")
def test_a_blob_that_is_replaced_between_two_ranges_is_read_again_from_its_start(inbox):
    put(inbox.store, "a.csv", b"1" * 5 * 2**20)
    inbox.proxy.inject(
        lambda _: put(inbox.store, "a.csv", b"2" * 5 * 2**20),
        when=lambda request: request.headers.get("x-ms-range", "").startswith(f"bytes={2**22}-"),
        times=1,
    )
    assert set(inbox.read("a.csv")) == set(b"2")


@on("moto")
def test_content_that_stood_in_for_the_listed_one_for_a_moment_is_not_taken_for_it(inbox):
    inbox.upload("a.csv", b"one")
    listed = inbox.source.signature("a.csv", EVERYTHING)
    put(inbox.store, "a.csv", b"two")
    assert (inbox.read("a.csv"), inbox.source.signature("a.csv", EVERYTHING) != listed) == (b"two", True)


@on(*BUCKETS, "pouchdb")
def test_every_key_that_is_listed_can_be_read_and_from_several_threads(inbox):
    listed = odd_keys(inbox.table)
    for key in listed:
        upload(inbox.server, inbox.table, f"in/{key}", key.encode())
    upload(inbox.server, inbox.table, "b.txt", b"outside the source")
    inbox.source = StoreSource("inbox", inbox.store, "in")
    assert inbox.read("../b.txt") == b"../b.txt"  # Before any listing, as for a reconversion.
    assert sorted(inbox.source.list(EVERYTHING).files) == sorted(listed)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(inbox.read, listed)) == [key.encode() for key in listed]
    assert (inbox.source.has("a//b.txt"), inbox.source.has("a//b"), inbox.source.has(".././b.txt")) == (
        True,
        False,
        False,
    )
    with pytest.raises(RefusedError):
        inbox.read(".././b.txt")


@on("moto")
@pytest.mark.parametrize("start", ["in/../", "/"])
@pytest.mark.parametrize("headers", [{}, {"etag": 'W/"1"'}, {"etag": ""}])
def test_a_key_that_a_proxy_resolves_to_another_object_is_not_read(inbox, start, headers):
    def resolve(request):
        request.path = request.path.replace(f"/{start}", "/")
        return Amend(headers=headers)

    inbox.upload("secret.txt", b"secret")
    inbox.upload(f"{start}secret.txt", b"public")
    [entry], sink = inbox.store.list(start), Sink()
    inbox.proxy.inject(resolve)
    assert (failure_of(inbox.store.get_listed, entry, sink).code, sink.getvalue()) == ("conflict", b"")


@on("moto")
def test_one_object_that_never_comes_is_no_outage_and_a_silent_service_recovers(inbox):
    put(inbox.store, "a.csv")
    store, pinged = opened(inbox.table, timeout_seconds=2), threading.Event()
    inbox.proxy.inject(lambda request: STALL if is_download(request) else pinged.set())
    assert (type(failure_of(get, store, "a.csv")), pinged.is_set()) == (TransientError, True)

    inbox.proxy.inject(STALL)
    assert type(failure_of(get, store, "a.csv")) is UnhealthyError
    inbox.proxy.heal()

    def is_healthy():
        try:
            return store.check() is None
        except UnhealthyError:
            return False

    eventually(is_healthy)
