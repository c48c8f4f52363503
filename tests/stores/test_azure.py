import pytest

from docsaga.participants.errors import PermanentError, UnhealthyError
from tests.servers.fault_proxy import FaultProxy, Refusal
from tests.stores.contract import get, keys, opened, put
from tests.stores.service_contract import ServiceContract, assert_login_is_refused, failure_of


class AzureContract(ServiceContract):
    @pytest.fixture
    def server(self, azurite):
        return azurite

    @pytest.fixture
    def proxy(self, server):
        with FaultProxy(server.url, server.entra and server.entra.certificate) as proxy:
            yield proxy

    @pytest.fixture
    def table(self, server, proxy):
        return server.table(url=proxy.url)

    @pytest.fixture
    def content_type_of(self, server):
        def read(table, key):
            blob = server.client(table["container"]).get_blob_client(key)
            return blob.get_blob_properties().content_settings.content_type

        return read


class TestAccountKey(AzureContract):
    @pytest.mark.parametrize("key", ["d3JvbmctYWNjb3VudC1rZXk=", "not base64 at all, no"])
    def test_a_wrong_key_is_named(self, store, table, server, caplog, key):
        endpoint = table["connection_string"].partition(server.key)[2]
        wrong = f"AccountName=docsaga{endpoint};AccountKey={key}"
        assert_login_is_refused(table, "connection_string", wrong, caplog)

    def test_two_writers_of_one_large_blob_never_mix_their_blocks(self, store, table, proxy):
        def other_writer_breaks_off(_):
            proxy.inject(Refusal(500), when=is_commit, times=1)
            failure_of(put, opened(table), "id/a", b"2" * size)

        def is_commit(request):
            return "comp=blocklist" in request.path

        size = 2**22 + 1
        proxy.inject(other_writer_breaks_off, when=is_commit, times=1)
        put(store, "id/a", b"1" * size)
        assert set(get(store, "id/a")) == set(b"1")

    def test_an_immutable_blob_fails_alone(self, store, proxy):
        proxy.inject(Refusal(409, "BlobImmutableDueToPolicy"))
        error = failure_of(put, store, "id/a")
        assert (type(error), error.acted) == (PermanentError, False)
        assert "BlobImmutableDueToPolicy" in error.message

    def test_a_container_that_is_being_deleted_is_waited_for(self, store, proxy):
        proxy.inject(Refusal(409, "ContainerBeingDeleted"))
        assert isinstance(failure_of(put, store, "id/a"), UnhealthyError)
        assert isinstance(failure_of(store.prepare), UnhealthyError)

    def test_a_blob_goes_with_its_snapshots(self, store, table, server):
        put(store, "id/a")
        server.client(table["container"]).get_blob_client("id/a").create_snapshot()
        store.delete("id/a")
        assert keys(store) == []


class TestSharedAccessSignature(AzureContract):
    @pytest.fixture
    def table(self, server, proxy):
        return server.signed_table(url=proxy.url)

    @pytest.fixture
    def absent_table(self, table, server):
        server.client(table["container"]).delete_container()
        return table


class TestServicePrincipal(AzureContract):
    @pytest.fixture
    def server(self, azurite_with_entra):
        return azurite_with_entra

    def test_a_wrong_secret_is_named_with_the_code_that_entra_gave(self, table, caplog):
        error = assert_login_is_refused(table, "client_secret", "a-wrong-client-secret", caplog)
        assert "AADSTS7000215" in error.message

    def test_an_authority_that_is_down_is_unhealthy_until_it_is_back(self, table, server):
        store = opened(table)
        server.entra.stop()
        try:
            error = failure_of(put, store, "id/a")
        finally:
            server.entra.start()
        assert (type(error), error.acted) == (UnhealthyError, False)
        store.prepare()
        store.check()

    def test_a_certificate_that_is_not_trusted_points_to_ca_file(self, server):
        table = server.signed_table()
        for changes in ({}, {"ca_file": "/no/such/file.pem"}):
            error = failure_of(put, opened(table, **changes), "id/a")
            assert (type(error), error.acted) == (UnhealthyError, False)
            assert "ca_file" in error.message
