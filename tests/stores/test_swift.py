"""The contract against a real S3 server. Swift checks signatures, and implements no precondition on a write."""

import pytest

from docsaga.participants.errors import ConflictError, TransientError
from tests.servers.fault_proxy import FaultProxy
from tests.stores.contract import get, keys, now, opened, put
from tests.stores.service_contract import ServiceContract, assert_login_is_refused, failure_of


class TestSwift(ServiceContract):
    # Swift drops such a write, and answers 200 without an ETag.
    errors_of_an_overtaken_write = (TransientError,)

    @pytest.fixture
    def proxy(self, swift):
        with FaultProxy(swift.url) as proxy:
            yield proxy

    @pytest.fixture
    def table(self, swift, proxy):
        return swift.table(url=proxy.url)

    @pytest.fixture
    def content_type_of(self, swift):
        return lambda table, key: swift.client().head_object(Bucket=table["bucket"], Key=key)["ContentType"]

    def test_a_wrong_signature_is_named(self, store, table, caplog):
        assert_login_is_refused(table, "secret_access_key", "a-wrong-secret-access-key", caplog)

    @pytest.mark.parametrize("status", ["Enabled", "Suspended"])
    def test_a_delete_in_a_versioned_bucket_succeeds_and_a_stale_one_does_not(self, store, table, swift, status):
        client, bucket = swift.client(), {"Bucket": table["bucket"]}
        client.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": "Enabled"})
        put(store, "id/a", b"one")
        stale = now(store, "id/a")
        put(store, "id/a", b"two", condition=stale)
        client.put_bucket_versioning(**bucket, VersioningConfiguration={"Status": status})
        store.prepare()
        assert isinstance(failure_of(store.delete, "id/a", stale), ConflictError)
        assert get(store, "id/a") == b"two"
        retained = store.delete("id/a", now(store, "id/a", 2))
        versions = len(client.list_object_versions(**bucket).get("Versions", []))
        assert (keys(store), versions, bool(retained)) == (([], 0, False) if status == "Enabled" else ([], 2, True))
        put(opened(table), "id/a", b"three")
        assert isinstance(failure_of(store.delete, "id/a", stale), ConflictError)
