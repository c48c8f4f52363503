import socket
import time
from functools import partial

import pytest

from docsaga.participants.errors import ConflictError, PermanentError, TransientError, UnhealthyError
from tests.servers.fault_proxy import Amend, FaultProxy, Refusal
from tests.servers.moto import AUTHORIZATION
from tests.servers.tokens import ContainerRole, Iam
from tests.stores.contract import get, keys, now, opened, put
from tests.stores.service_contract import ServiceContract, assert_login_is_refused, failure_of, is_write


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

    @pytest.mark.parametrize("refuses", [True, False])
    def test_a_server_without_conditional_writes_gets_a_check_before_each(self, store, proxy, refuses):
        conditional = []

        def lack_conditions(request):
            if "If-Match" in request.headers or "If-None-Match" in request.headers:
                conditional.append(request.method)
                del request.headers["If-Match"], request.headers["If-None-Match"]
                return Refusal(501, "NotImplemented") if refuses else None
            return None

        proxy.inject(lack_conditions)
        for fence in range(3):
            stale = now(store, "id/a", fence)
            put(store, "id/a", b"%d" % fence, condition=stale)
        assert isinstance(failure_of(lambda: put(store, "id/a", condition=stale)), ConflictError)
        assert isinstance(failure_of(store.delete, "id/a", stale), ConflictError)
        assert get(store, "id/a") == b"2"
        store.delete("id/a", now(store, "id/a"))
        assert (keys(store), conditional) == ([], ["PUT"] * (2 if refuses else 3) + ["DELETE"])

    @pytest.mark.parametrize("takes_unquoted", [True, False])
    def test_a_server_that_refuses_a_precondition_which_holds_is_still_written_to(self, store, proxy, takes_unquoted):
        def refuse(request):
            if (etag := request.headers.get("If-Match")) and takes_unquoted and '"' not in etag:
                request.headers.replace_header("If-Match", f'"{etag}"')
            elif etag or ("If-None-Match" in request.headers and not takes_unquoted):
                return Refusal(412, "PreconditionFailed")
            return None

        proxy.inject(refuse)
        for fence in range(3):
            stale = now(store, "id/a", fence)
            proxy.requests.clear()
            put(store, "id/a", b"%d" % fence, condition=stale)
        assert [("If-Match" in each.headers) for each in proxy.requests if is_write(each)] == [takes_unquoted]
        assert isinstance(failure_of(lambda: put(store, "id/a", condition=stale)), ConflictError)
        assert get(store, "id/a") == b"2"
        store.delete("id/a", now(store, "id/a"))
        assert not store.head("id/a").exists
        written = {each.path for each in proxy.requests if each.method == "PUT"}
        assert written == {each.path for each in proxy.requests if each.method == "DELETE" and each.status == 204}

    def test_a_lost_race_that_a_stale_read_hides_is_still_a_conflict_and_preconditions_stay(self, store, table, proxy):
        put(store, "id/a", b"old", condition=now(store, "id/a"))
        stale = now(store, "id/a")
        reply = dict(zip(("etag", "x-amz-meta-docsaga"), stale.seen.etag.split(" "), strict=True))
        put(opened(table), "id/a", b"newer")
        proxy.inject(Amend(headers=reply), when=lambda request: request.method == "GET" and "id/a" in request.path)
        assert store.head("id/a") == stale.seen
        for write in (put, type(store).delete) * 2:
            assert isinstance(failure_of(partial(write, store, "id/a", condition=stale)), ConflictError)
        proxy.heal()
        assert get(store, "id/a") == b"newer"

    def test_a_delete_that_lost_a_race_behind_stale_reads_of_a_version_removes_nothing(self, store, table, proxy):
        """As where versioning is suspended: the old object is a version, and a new one is not."""
        put(store, "id/a", b"old")
        stale = now(store, "id/a")
        reply = dict(zip(("etag", "x-amz-meta-docsaga"), stale.seen.etag.split(" "), strict=True))
        put(opened(table), "id/a", b"newer")
        proxy.inject(
            Amend(headers=reply | {"x-amz-version-id": "v1"}),
            when=lambda request: not is_write(request) and "id/a" in request.path,
        )
        assert isinstance(failure_of(store.delete, "id/a", stale), ConflictError)
        proxy.heal()
        assert get(store, "id/a") == b"newer"

    def test_a_trial_whose_object_is_not_found_does_not_pass_for_the_delete(self, store, proxy):
        put(store, "id/a")
        proxy.inject(
            lambda request: Refusal(412, "PreconditionFailed") if "id/a" in request.path else Refusal(404, "NoSuchKey"),
            when=lambda request: "If-Match" in request.headers,
        )
        assert isinstance(failure_of(store.delete, "id/a", now(store, "id/a")), ConflictError)

    def test_a_spell_of_412_for_every_write_does_not_end_preconditions(self, store, proxy):
        proxy.inject(Refusal(412, "PreconditionFailed"), when=is_write)
        assert isinstance(failure_of(lambda: put(store, "id/a", condition=now(store, "id/a"))), ConflictError)
        proxy.heal()
        put(store, "id/a", condition=now(store, "id/a"))
        assert "If-None-Match" in proxy.requests[-1].headers

    def test_a_list_goes_on_past_one_page(self, store, proxy):
        def shorten(request):
            request.path += "&max-keys=2"

        for name in "abc":
            put(store, name)
        proxy.inject(shorten)
        assert keys(store) == ["a", "b", "c"]

    def test_an_etag_that_is_no_md5_is_damage_unless_the_bucket_is_under_key_protect(self, store, proxy):
        headers = {"etag": f'"{"0" * 32}"'}
        proxy.inject(Amend(headers=headers), when=is_write)
        assert failure_of(put, store, "id/a").code == "damaged"
        proxy.inject(lambda request: Amend(headers=headers if is_write(request) else {"ibm-sse-kp-enabled": "true"}))
        put(store, "id/a")

    def test_a_write_that_is_answered_without_an_etag_is_not_taken_as_stored(self, store, proxy):
        proxy.inject(Amend(headers={"etag": ""}), when=is_write)
        assert failure_of(put, store, "id/a").code == "damaged"

    def test_only_a_large_upload_asks_before_it_sends_its_body(self, store, proxy):
        proxy.requests.clear()
        for size in (2**16, 2**16 + 1):
            put(store, "id/a", b"x" * size)
        assert [each.headers["Expect"] for each in proxy.requests if is_write(each)] == [None, "100-continue"]

    def test_each_process_checks_health_under_a_key_of_its_own(self, store, table, proxy):
        proxy.requests.clear()
        for each in (store, opened(table)):
            each.check()
        assert len({request.path for request in proxy.requests if is_write(request)}) == 2

    def test_the_type_s3_is_the_same_place_and_can_send_a_session_token(self, store, table, proxy):
        s3 = opened(table, type="s3", session_token="a-session-token")
        put(s3, "id/a")
        assert proxy.requests[-1].headers["X-Amz-Security-Token"] == "a-session-token"
        assert (s3.location, keys(store)) == (store.location, ["id/a"])

    def test_a_bucket_can_be_addressed_as_a_virtual_host(self, store, table, proxy, monkeypatch):
        resolve = socket.getaddrinfo
        monkeypatch.setattr(
            socket, "getaddrinfo", lambda host, *rest, **options: resolve("127.0.0.1", *rest, **options)
        )
        put(opened(table, endpoint=f"http://localhost:{proxy.port}", addressing="virtual"), "id/a")
        request = proxy.requests[-1]
        assert (request.headers["Host"], request.path) == (f"{table['bucket']}.localhost:{proxy.port}", "/id/a")

    def test_a_role_is_used_only_when_a_setting_asks_for_it(self, store, table, proxy, monkeypatch):
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "from-the-environment")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "from-the-environment")
        for name in ("RELATIVE", "FULL"):
            monkeypatch.delenv(f"AWS_CONTAINER_CREDENTIALS_{name}_URI", raising=False)
        del table["access_key_id"], table["secret_access_key"]
        with pytest.raises(ValueError, match="role = true"):
            opened(table)
        store = opened(table, role=True)
        error = failure_of(store.check)
        assert (error.code, "archive.role" in error.message) == ("credentials", True)
        with ContainerRole() as role:
            monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", role.url)
            store.check()
        assert "Credential=role-key/" in proxy.requests[-1].headers["Authorization"]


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
