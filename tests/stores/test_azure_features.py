"""Versions, soft delete and hierarchical namespaces. Azurite has none, so the proxy answers as Azure documents."""

from urllib.parse import parse_qs, urlsplit

import pytest

from tests.servers.fault_proxy import Amend, FaultProxy, Refusal
from tests.stores.contract import keys, now, opened, put


@pytest.fixture
def proxy(azurite):
    with FaultProxy(azurite.url) as proxy:
        yield proxy


@pytest.fixture
def table(azurite, proxy):
    return azurite.table(url=proxy.url)


@pytest.fixture
def store(table):
    store = opened(table)
    store.prepare()
    put(store, "id/a")
    return store


def listed(name, version, mark="", more=""):
    metadata = f"<docsaga>{mark}</docsaga>" if mark else ""
    properties = "<Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified><BlobType>BlockBlob</BlobType>"
    return (
        f"<Blob><Name>{name}</Name><VersionId>{version}</VersionId>{more}"
        f"<Properties>{properties}</Properties><Metadata>{metadata}</Metadata></Blob>"
    )


def serve_versions(proxy, *blobs, refusal=None):
    """Returns a list that gains the id of each version which is deleted."""
    deleted = []

    def answer(request):
        query = parse_qs(urlsplit(request.path).query)
        if "versions" in query.get("include", [""])[0]:
            return Amend(body=f"<EnumerationResults><Blobs>{''.join(blobs)}</Blobs></EnumerationResults>".encode())
        if request.method == "DELETE" and "versionid" in query:
            deleted.extend(query["versionid"])
            return refusal or Refusal(202)
        return None

    proxy.inject(answer)
    return deleted


def test_a_delete_removes_our_old_versions_and_no_others(store, proxy):
    deleted = serve_versions(
        proxy,
        listed("id/a", "plain", "0a"),
        listed("id/a", "stamped", "0b:log1:1"),
        listed("id/a", "of-another-log", "0c:log2:1"),
        listed("id/a", "written-since", "0d", "<IsCurrentVersion>true</IsCurrentVersion>"),
        listed("id/a2", "of-a-neighbour", "0e"),
    )
    assert store.delete("id/a", now(store, "id/a")) is None
    assert deleted == ["plain", "stamped"]


def test_a_version_without_our_mark_stays_and_is_reported(store, proxy):
    deleted = serve_versions(proxy, listed("id/a", "theirs"))
    assert "someone else" in store.delete("id/a")
    assert deleted == []


@pytest.mark.parametrize(
    "refusal", [Refusal(403, "AuthorizationPermissionMismatch"), Refusal(409, "BlobImmutableDueToPolicy")]
)
def test_a_version_that_cannot_be_removed_is_reported(store, proxy, refusal):
    serve_versions(proxy, listed("id/a", "ours", "0a"), refusal=refusal)
    assert "denies requests to list or remove" in store.delete("id/a")
    assert keys(store) == []


def test_soft_delete_is_reported_by_a_delete_by_its_repeat_and_by_a_check(store, proxy):
    assert store.check() is None
    proxy.inject(
        Amend(headers={"x-ms-delete-type-permanent": "false"}), when=lambda request: request.method == "DELETE"
    )
    retained = store.delete("id/a")
    assert "soft delete" in retained and store.check() == retained
    serve_versions(proxy, listed("id/a", "", "0a", "<Deleted>true</Deleted>"))
    assert store.delete("id/a") == retained


@pytest.mark.parametrize("account", [Amend(headers={"x-ms-is-hns-enabled": "true"}), Refusal(403)])
def test_a_delete_removes_the_real_folders_that_it_empties(store, table, azurite, proxy, account):
    container = azurite.client(table["container"])

    def names():
        return list(container.list_blob_names())

    def answer(request):
        if "restype=account" in request.path:
            return account
        name = urlsplit(request.path).path.partition(f"{table['container']}/")[2]
        in_use = request.method == "DELETE" and any(each.startswith(f"{name}/") for each in names())
        return Refusal(409, "DirectoryIsNotEmpty") if in_use else None

    for folder in ("id", "id/pictures"):
        container.upload_blob(folder, b"", metadata={"hdi_isfolder": "true"})
    put(store, "id/pictures/a")
    proxy.inject(answer)
    store.delete("id/pictures/a")
    assert names() == ["id", "id/a"]
    store.delete("id/a")
    assert names() == []
