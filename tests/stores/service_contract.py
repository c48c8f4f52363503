"""What every store on a network promises as well. A subclass gives `proxy`, and a `table` that goes through it."""

import logging
import re
import traceback
from functools import partial

import pytest

from docsaga.participants.errors import ConflictError, PermanentError, TransientError, UnhealthyError, WorkError
from tests.servers.fault_proxy import CUT_REPLY, DROP, DROP_REPLY, STALL, Refusal
from tests.stores.contract import SETTING, StoreContract, get, keys, now, opened, put


def is_write(request):
    return request.method in ("PUT", "DELETE")


def failure_of(action, *arguments):
    with pytest.raises(WorkError) as caught:
        action(*arguments)
    return caught.value


def secrets_in(table, proxy):
    """Those in the settings, and every token, cookie and signature that was sent."""
    sent = [request.headers.get(name, "") for request in proxy.requests for name in ("Authorization", "Cookie")]
    given = [table.get(name, "") for name in ("client_secret", "api_key", "secret_access_key", "password")]
    given += re.findall(r"(?:AccountKey|sig)=([^;&]+)", table.get("connection_string", ""))
    return {secret[-20:] for secret in sent + given if secret}


class ServiceContract(StoreContract):
    def test_opening_a_store_sends_nothing(self, table, proxy):
        opened(table)
        assert not proxy.requests

    def test_an_object_is_served_with_its_content_type(self, store, table, content_type_of):
        put(store, "id/a.md", b"# A", "text/markdown; charset=utf-8")
        assert content_type_of(table, "id/a.md") == "text/markdown; charset=utf-8"

    def test_each_status_is_sorted_and_no_request_is_repeated(self, store, proxy):
        put(store, "id/a")
        for status, kind, acted in [
            (400, PermanentError, False),
            (408, TransientError, False),
            (413, PermanentError, False),
            (500, TransientError, True),
            (503, UnhealthyError, True),
            (507, UnhealthyError, True),
        ]:
            proxy.inject(Refusal(status), when=is_write)
            for action in (put, type(store).delete):
                proxy.requests.clear()
                error = failure_of(action, store, "id/a")
                assert isinstance(error, kind), error
                assert error.acted is acted
                assert SETTING in error.message and str(status) in error.message
                assert sum(map(is_write, proxy.requests)) == 1
        proxy.heal()
        assert get(store, "id/a") == b"data"

    def test_a_refusal_of_every_write_is_unhealthy(self, store, proxy):
        put(store, "id/a")
        for status, code in [(401, "credentials"), (403, "credentials"), (429, "throttled")]:
            proxy.inject(Refusal(status, retry_after="0"), when=is_write)
            for error in (failure_of(put, store, "id/a"), failure_of(store.delete, "id/a")):
                assert (type(error), error.code, error.acted) == (UnhealthyError, code, False)
                assert SETTING in error.message and str(status) in error.message

    def test_a_full_store_says_so_and_still_deletes(self, store, proxy):
        put(store, "id/a")
        proxy.inject(Refusal(507), when=lambda request: request.method == "PUT")
        assert failure_of(store.check).code == "full"
        store.delete("id/a", now(store, "id/a"))
        assert keys(store) == []

    def test_a_denial_of_one_object_fails_that_object_alone(self, store, proxy):
        put(store, "id/held")
        for when, actions in [(is_write, (put, type(store).delete)), (bool, (get, type(store).head))]:
            proxy.inject(Refusal(403), when=lambda request, when=when: "held" in request.path and when(request))
            for action in actions:
                error = failure_of(action, store, "id/held")
                assert (type(error), error.code, error.acted) == (PermanentError, "forbidden", False)
                assert "id/held" in error.message

    def test_a_passing_denial_or_rate_limit_is_not_an_error(self, store, proxy):
        for refusal in (Refusal(403), Refusal(429)):
            proxy.inject(refusal, when=is_write, times=1)
            put(store, "id/a", b"%d" % refusal.status)
            assert get(store, "id/a") == b"%d" % refusal.status
        for action in (lambda: keys(store), store.check, lambda: store.delete("id/a")):
            proxy.inject(Refusal(429, retry_after="0"), times=3)
            action()
        assert keys(store) == []

    def test_a_write_that_is_overtaken_on_its_way_is_a_conflict(self, store, proxy):
        def overtake(request):
            put(store, "id/a", b"other %d" % len(proxy.requests))

        for write in (put, put, type(store).delete):  # The first finds no object.
            condition = now(store, "id/a")
            proxy.inject(overtake, when=is_write, times=1)
            error = failure_of(partial(write, store, "id/a", condition=condition))
            assert (type(error), error.acted) == (ConflictError, False)
            assert get(store, "id/a").startswith(b"other")

    def test_a_listed_etag_changes_with_the_content(self, store):
        etags = set()
        for data in (b"one", b"two"):
            put(store, "id/a", data)
            etags |= {entry.etag for entry in store.list("")}
        assert len(etags) == 2

    def test_a_refused_read_is_never_taken_for_a_missing_object(self, store, proxy):
        for status in (401, 404, 429, 503):
            proxy.inject(Refusal(status, retry_after="0"))
            for error in (failure_of(store.head, "id/a"), failure_of(get, store, "id/a"), failure_of(keys, store)):
                assert (type(error), error.acted) == (UnhealthyError, False)
            assert isinstance(failure_of(store.delete, "id/a"), UnhealthyError)

    def test_a_dropped_connection_is_transient_and_may_have_acted(self, store, proxy):
        for fault, landed in [(DROP, []), (DROP_REPLY, ["id/a"])]:
            proxy.inject(fault, when=is_write)
            error = failure_of(put, store, "id/a")
            assert (type(error), error.acted) == (TransientError, True)
            assert keys(store) == landed

    def test_a_download_that_is_cut_short_is_an_error(self, store, proxy):
        put(store, "id/a", b"x" * 1000)
        proxy.inject(CUT_REPLY)
        error = failure_of(get, store, "id/a")
        assert (type(error), error.acted) == (TransientError, False)

    def test_bytes_that_are_changed_on_the_way_are_noticed(self, store, proxy):
        def damage(request):
            request.body = request.body.replace(b"UUUU", b"UUUV", 1).replace(b"VVVVVVVV", b"VVVVVVVW", 1)

        proxy.inject(damage, when=is_write, times=1)
        assert isinstance(failure_of(put, store, "id/a", b"U" * 30), TransientError)

    def test_a_server_that_says_nothing_is_given_up_on(self, store, table, proxy):
        proxy.inject(STALL)
        assert isinstance(failure_of(opened(table, timeout_seconds=0.2).check), UnhealthyError)

    def test_a_server_that_goes_silent_is_unhealthy_after_one_timeout(self, table, proxy):
        opened(table).prepare()
        store = opened(table, timeout_seconds=0.3)
        proxy.inject(STALL)
        assert isinstance(failure_of(get, store, "id/a"), UnhealthyError)
        proxy.requests.clear()
        error = failure_of(store.check)
        assert (type(error), SETTING in error.message) == (UnhealthyError, True)
        assert not any(map(is_write, proxy.requests))

    def test_a_server_that_is_down_is_unhealthy_until_it_is_back(self, store, table, proxy):
        proxy.stop()
        newcomer = opened(table)
        for error in (failure_of(newcomer.prepare), failure_of(put, newcomer, "id/a"), failure_of(newcomer.check)):
            assert (type(error), error.acted) == (UnhealthyError, False)
            assert SETTING in error.message
        proxy.start()
        newcomer.check()
        put(store, "id/a")
        assert keys(newcomer) == ["id/a"]

    def test_whatever_fails_a_health_check_is_unhealthy(self, store, proxy):
        for fault in (Refusal(400), Refusal(413), Refusal(500), DROP):
            proxy.inject(fault, when=is_write)
            assert isinstance(failure_of(store.check), UnhealthyError)

    def test_credentials_that_cannot_create_a_container_can_still_be_used(self, store, proxy):
        proxy.inject(Refusal(403), when=lambda request: request.method in ("PUT", "HEAD"))
        store.prepare()
        proxy.heal()
        store.check()

    def test_no_secret_is_in_an_error_or_a_log_line(self, table, proxy, caplog, capfd):
        caplog.set_level(logging.DEBUG)
        store = opened(table)
        store.prepare()
        errors = []
        for fault in (Refusal(400), Refusal(401), Refusal(403), Refusal(500), Refusal(503), DROP):
            proxy.inject(fault)
            errors += [failure_of(put, store, "id/a"), failure_of(get, store, "id/a"), failure_of(keys, store)]
            errors += [failure_of(store.delete, "id/a"), failure_of(store.check)]
        proxy.stop()
        errors.append(failure_of(put, store, "id/a"))
        told = [line for error in errors for line in (repr(error), *traceback.format_exception(error))]
        text = "".join([*told, caplog.text, *capfd.readouterr()])
        secrets = secrets_in(table, proxy)
        assert secrets
        assert [secret for secret in secrets if secret in text] == []


def assert_login_is_refused(table, name, wrong, caplog):
    """A wrong secret makes the store unhealthy every time. The message names the setting and not its value."""
    caplog.set_level(logging.DEBUG)
    store = opened(table, **{name: wrong})
    for error in (failure_of(put, store, "id/a"), failure_of(store.check)):
        assert (type(error), error.code, error.acted) == (UnhealthyError, "credentials", False)
        assert SETTING in error.message and name in error.message
        assert wrong[-20:] not in "".join(traceback.format_exception(error)) + caplog.text
    return error
