import time

import pytest

from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from tests.servers.fault_proxy import FaultProxy, Refusal
from tests.servers.moto import AUTHORIZATION
from tests.servers.tokens import Iam
from tests.stores.contract import keys, opened, put
from tests.stores.service_contract import ServiceContract, assert_login_is_refused, failure_of


class CosContract(ServiceContract):
    @pytest.fixture
    def content_type_of(self, moto):
        return lambda table, key: moto.client().head_object(Bucket=table["bucket"], Key=key)["ContentType"]


class TestHmac(CosContract):
    @pytest.fixture
    def proxy(self, moto):
        with FaultProxy(moto.url) as proxy:
            yield proxy

    @pytest.fixture
    def table(self, moto, proxy):
        return moto.table(url=proxy.url)

    def test_a_code_counts_for_more_than_its_status(self, store, proxy):
        for refusal, kind in [
            (Refusal(400, "BadDigest"), TransientError),
            (Refusal(400, "RequestTimeout"), TransientError),
            (Refusal(400, "BucketQuotaExceeded"), UnhealthyError),
            (Refusal(400, "EntityTooLarge"), PermanentError),
        ]:
            proxy.inject(refusal)
            assert isinstance(failure_of(put, store, "id/a"), kind)

    def test_a_bucket_is_made_in_a_region_that_wants_to_be_named(self, table, moto):
        opened(table, region="eu-west-1").prepare()
        assert moto.client().get_bucket_location(Bucket=table["bucket"])["LocationConstraint"] == "eu-west-1"

    def test_a_folder_made_in_a_console_is_not_an_object(self, store, table, moto):
        moto.client().put_object(Bucket=table["bucket"], Key="id/", Body=b"")
        assert keys(store) == []

    def test_the_profile_of_other_tools_is_not_read(self, table, monkeypatch):
        monkeypatch.setenv("AWS_PROFILE", "no-such-profile")
        store = opened(table)
        store.prepare()
        put(store, "id/a")
        assert keys(store) == ["id/a"]


class TestIam(CosContract):
    @pytest.fixture
    def proxy(self, moto, iam):
        with FaultProxy(moto.url, gate=iam.gate(AUTHORIZATION)) as proxy:
            yield proxy

    @pytest.fixture
    def table(self, moto, proxy, iam):
        return moto.table(url=proxy.url, iam=iam)

    def test_a_wrong_key_is_named(self, table, caplog):
        assert_login_is_refused(table, "api_key", "a-wrong-api-key-for-iam", caplog)

    def test_a_revoked_token_is_replaced_at_once(self, store, iam):
        iam.issued.clear()
        put(store, "id/a")
        assert len(iam.issued) == 1

    def test_a_token_is_reused_and_then_renewed_before_it_expires(self, moto, monkeypatch):
        with Iam() as iam:
            store = opened(moto.table(iam=iam))
            store.prepare()
            store.check()
            assert len(iam.issued) == 1
            later = time.time() + 0.9 * iam.lifetime_seconds
            monkeypatch.setattr(time, "time", lambda: later)
            store.check()
            assert len(iam.issued) == 2

    def test_an_iam_that_is_down_is_unhealthy_until_it_is_back(self, moto):
        iam = Iam()
        store = opened(moto.table(iam=iam))
        error = failure_of(put, store, "id/a")
        assert (type(error), error.acted) == (UnhealthyError, False)
        assert "iam_url" in error.message
        with iam:
            store.prepare()
            store.check()

    def test_without_an_instance_id_a_missing_bucket_is_named(self, table):
        del table["service_instance_id"]
        assert "destinations.archive.bucket" in failure_of(opened(table).prepare).message
