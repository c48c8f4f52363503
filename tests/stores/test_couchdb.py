import time

import pytest

from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from tests.servers.fault_proxy import Amend, FaultProxy, Refusal
from tests.servers.pouchdb import PouchDb
from tests.servers.tokens import Certificate
from tests.stores.contract import get, keys, now, opened, put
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


class PasswordContract(CouchDbContract):
    def test_a_wrong_password_is_named(self, table, members_only, caplog):
        assert_login_is_refused(table, "password", "a-wrong-couchdb-password", caplog)

    def test_a_wrong_password_is_sent_once_in_five_minutes_so_as_not_to_lock_the_account(
        self, table, proxy, monkeypatch
    ):
        stores = [opened(table, password="another-wrong-password") for _ in range(2)]
        for store in stores * 3:
            assert failure_of(store.check).code == "credentials"
        assert len(proxy.requests) == 1
        later = time.time() + 301
        monkeypatch.setattr(time, "time", lambda: later)
        failure_of(stores[0].check)
        assert len(proxy.requests) == 2

    def test_a_locked_account_is_not_blamed_on_the_password(self, store, table, proxy):
        proxy.inject(Refusal(403, "forbidden", "Account is temporarily locked due to multiple authentication failures"))
        newcomer = opened(table)
        for error in (failure_of(newcomer.check), failure_of(put, newcomer, "id/a")):
            assert (type(error), error.code) == (UnhealthyError, "locked")
        proxy.heal()
        newcomer.check()


class TestSession(PasswordContract):
    @pytest.fixture
    def table(self, pouchdb, proxy):
        return pouchdb.table(url=proxy.url)

    def test_one_session_serves_until_it_expires_and_then_the_request_is_repeated(self, store, proxy):
        put(store, "id/a")
        proxy.inject(Refusal(401), times=1)
        assert get(store, "id/a") == b"data"
        assert [request.path for request in proxy.requests].count("/_session") == 2

    def test_a_write_that_missed_its_quorum_is_tried_again(self, store, proxy):
        proxy.inject(Amend(202), when=is_write, times=1)
        error = failure_of(put, store, "id/a")
        assert (type(error), error.code, error.acted) == (TransientError, "no_quorum", True)

    def test_a_cluster_that_has_lost_its_quorum_is_unhealthy(self, store, proxy):
        proxy.inject(Amend(202), when=is_write)
        errors = [failure_of(store.check), failure_of(put, store, "id/a"), failure_of(store.delete, "id/a")]
        assert [(type(error), error.code) for error in errors] == [(UnhealthyError, "no_quorum")] * 3
        assert [error.acted for error in errors] == [False, True, True]

    def test_a_full_disk_is_called_full(self, store, proxy):
        proxy.inject(Refusal(500, "badmatch", "{error,enospc}"))
        assert failure_of(store.check).code == "full"

    def test_an_attachment_that_is_refused_before_it_is_sent_over_https_is_too_large(self, pouchdb):
        certificate = Certificate()
        with FaultProxy(pouchdb.url, certificate) as proxy:
            proxy.largest_body_bytes = 2**20
            store = opened(pouchdb.table(url=proxy.url), ca_file=str(certificate.path))
            store.prepare()
            error = failure_of(put, store, "id/a", bytes(32 * 2**20))
            assert (error.kind, error.code) == ("permanent", "too_large")
            put(store, "id/a")

    def test_a_put_and_a_delete_leave_no_conflicting_leaf(self, store, table, pouchdb):
        loser = {"_attachments": {"content": {"content_type": "text/plain", "data": "eA=="}}}
        put(store, "id/a")
        for write, leaves in [(put, 1), (type(store).delete, 0)]:
            for _ in range(2):
                pouchdb.add_leaf(table["database"], "id/a", loser)
            write(store, "id/a")
            assert len(pouchdb.leaves(table["database"], "id/a")) == leaves

    def test_an_attachment_that_someone_replaces_loses_its_stamp(self, store, table, pouchdb):
        put(store, "id/a", condition=now(store, "id/a"))
        options = {"params": {"rev": store.head("id/a").etag}, "headers": {"Content-Type": "text/plain"}}
        pouchdb.request("PUT", table["database"], "id/a", "content", data=b"edit", **options).raise_for_status()
        assert store.head("id/a")[:2] == (True, None)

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


class TestBasic(PasswordContract):
    @pytest.fixture
    def table(self, pouchdb, proxy):
        return pouchdb.table(url=proxy.url, auth="basic")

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
