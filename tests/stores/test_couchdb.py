import pytest

from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from tests.servers.fault_proxy import Amend, FaultProxy, Refusal
from tests.servers.pouchdb import PouchDb
from tests.stores.contract import get, keys, opened, put
from tests.stores.service_contract import ServiceContract, assert_login_is_refused, failure_of, is_write


class CouchDbContract(ServiceContract):
    @pytest.fixture
    def proxy(self, pouchdb):
        with FaultProxy(pouchdb.url) as proxy:
            yield proxy

    @pytest.fixture
    def content_type_of(self, pouchdb):
        return lambda table, key: pouchdb.request("GET", table["database"], key, "content").headers["Content-Type"]

    @pytest.fixture
    def members_only(self, store, table, pouchdb):
        security = {"members": {"names": [pouchdb.username]}}
        pouchdb.request("PUT", table["database"], "_security", json=security).raise_for_status()

    def test_the_login_opens_a_database_that_is_closed_to_strangers(self, store, members_only):
        put(store, "id/a")
        assert get(store, "id/a") == b"data"


class TestSession(CouchDbContract):
    @pytest.fixture
    def table(self, pouchdb, proxy):
        return pouchdb.table(url=proxy.url)

    def test_a_wrong_password_is_named(self, table, caplog):
        assert_login_is_refused(table, "password", "a-wrong-couchdb-password", caplog)

    def test_one_session_serves_until_it_expires_and_then_the_request_is_repeated(self, store, proxy):
        put(store, "id/a")
        proxy.inject(Refusal(401), times=1)
        assert get(store, "id/a") == b"data"
        assert [request.path for request in proxy.requests].count("/_session") == 2

    def test_a_write_that_missed_its_quorum_is_tried_again(self, store, proxy):
        proxy.inject(Amend(202), when=is_write, times=1)
        error = failure_of(put, store, "id/a")
        assert (type(error), error.code, error.acted) == (TransientError, "no_quorum", True)

    def test_a_key_cannot_reach_the_servers_own_endpoints(self, store):
        for key in ("_security", "_design/x", "_local/x"):
            assert isinstance(failure_of(put, store, key), PermanentError)
            assert isinstance(failure_of(get, store, key), PermanentError)

    def test_a_list_goes_on_past_one_page_and_leaves_out_other_documents(self, store, table, pouchdb):
        attachments = {"content": {"content_type": "text/plain", "data": "eA=="}}
        documents = [{"_id": f"id/{number:04}", "_attachments": attachments} for number in range(502)]
        others = [{"_id": "_design/view"}, {"_id": "id/note"}]
        pouchdb.request("POST", table["database"], "_bulk_docs", json={"docs": documents + others})
        assert keys(store) == [document["_id"] for document in documents]

    def test_a_server_that_crashes_and_comes_back_has_the_objects(self):
        with PouchDb(on_disk=True) as server:
            store = opened(server.table())
            store.prepare()
            put(store, "id/a")
            server.kill()
            assert isinstance(failure_of(store.check), UnhealthyError)
            server.start()
            assert get(store, "id/a") == b"data"


class TestBasic(CouchDbContract):
    @pytest.fixture
    def table(self, pouchdb, proxy):
        return pouchdb.table(url=proxy.url, auth="basic")

    def test_a_wrong_password_is_named(self, table, members_only, caplog):
        assert_login_is_refused(table, "password", "a-wrong-couchdb-password", caplog)

    def test_a_netrc_file_does_not_replace_the_login(self, store, members_only, tmp_path, monkeypatch):
        (tmp_path / "netrc").write_text("machine 127.0.0.1 login someone password else")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        put(store, "id/a")
        assert keys(store) == ["id/a"]


class TestIam(CouchDbContract):
    @pytest.fixture
    def proxy(self, pouchdb, iam):
        with FaultProxy(pouchdb.url, gate=iam.gate(pouchdb.authorization)) as proxy:
            yield proxy

    @pytest.fixture
    def table(self, pouchdb, proxy, iam):
        return pouchdb.table(url=proxy.url, iam=iam)

    def test_a_wrong_key_is_named(self, table, caplog):
        assert_login_is_refused(table, "api_key", "a-wrong-api-key-for-iam", caplog)
