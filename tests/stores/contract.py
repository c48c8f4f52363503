"""What every store promises. A subclass gives the fixture `table`, the settings of a new place."""

import hashlib
import io
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from docsaga.participants.errors import ConflictError, MissingError, PermanentError, RefusedError, UnhealthyError
from docsaga.participants.stores.interface import Condition, Stamp
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import location_of
from docsaga.participants.stores.working import WorkingStore
from tests.servers.store_fixtures import settings_from

SETTING = "destinations.archive"


def opened(table, **changes):
    return open_store(settings_from(table | changes), setting=SETTING)


def put(store, key, data=b"data", content_type="application/octet-stream", condition=None):
    sha256 = hashlib.sha256(data).hexdigest()
    store.put(key, io.BytesIO(data), size=len(data), sha256=sha256, content_type=content_type, condition=condition)


def now(store, key, fence=1, owner="log1"):
    """The condition that the key stays as it is now."""
    return Condition(store.head(key), Stamp(owner, fence))


def get(store, key):
    sink = io.BytesIO()
    store.get(key, sink)
    return sink.getvalue()


def keys(store, prefix=""):
    return sorted(entry.key for entry in store.list(prefix))


class Metered(io.BytesIO):
    """Notes the most bytes that passed in one call."""

    largest = 0

    def read(self, size=-1):
        data = super().read(size)
        self.largest = max(self.largest, len(data))
        return data

    def write(self, data):
        self.largest = max(self.largest, len(data))
        return super().write(data)


class StoreContract:
    errors_of_an_overtaken_write = ()

    @pytest.fixture
    def store(self, table):
        store = opened(table)
        store.prepare()
        return store

    def test_an_object_comes_back_as_it_was_put(self, store):
        for number, data in enumerate([b"", bytes(range(256)), b'{"spaced" :  1}']):
            put(store, f"id/{number}", data, "application/json")
            assert get(store, f"id/{number}") == data

    def test_a_read_gives_the_content_with_the_head_that_a_write_may_depend_on(self, store):
        assert store.read("id/a") == (store.head("id/a"), None)
        for fence, data in enumerate([b"first", b"", b"third"]):
            put(store, "id/a", data, condition=Condition(store.read("id/a")[0], Stamp("log1", fence), time.monotonic()))
            assert store.read("id/a") == (store.head("id/a"), data)
        stale = Condition(store.read("id/a")[0], Stamp("log1", 9), time.monotonic() - 1)
        put(store, "id/a", b"third", condition=now(store, "id/a", fence=5))
        with pytest.raises(ConflictError):
            put(store, "id/a", b"late", condition=stale)

    def test_a_second_put_replaces_the_first_and_a_deleted_key_can_be_used_again(self, store):
        put(store, "id/a", b"first and longer")
        put(store, "id/a", b"second")
        assert get(store, "id/a") == b"second"
        store.delete("id/a")
        put(store, "id/a", b"third")
        assert get(store, "id/a") == b"third"

    def test_any_file_name_is_a_key(self, store):
        names = ["Отчёт за год.md", "a #1?x=%41&y+z;.md", "_notes.md", "<\"'>~😀.md", " a .md", "я" * 126 + ".md"]
        for name in names:
            put(store, f"id~2/{name}", name.encode())
        assert keys(store) == sorted(f"id~2/{name}" for name in names)
        for name in names:
            assert get(store, f"id~2/{name}") == name.encode()
            store.delete(f"id~2/{name}")
        assert keys(store) == []

    def test_a_key_that_could_name_another_place_is_refused(self, store):
        for key in ["../other/x", "a\\b", "/a", "a//b", "a/./b", "", "a\0", "a/\udc80"]:
            for action in (put, get, type(store).delete, type(store).head):
                with pytest.raises(PermanentError) as caught:
                    action(store, key)
                assert (caught.value.code, caught.value.acted) == ("bad_key", False)

    def test_a_missing_object_cannot_be_read_but_can_be_deleted(self, store):
        put(store, "id/a")
        store.delete("id/a")
        for key in ("id/a", "never/there"):
            store.delete(key)
            with pytest.raises(MissingError):
                get(store, key)

    def test_a_list_holds_just_the_objects_under_its_prefix_with_sizes_and_times(self, store):
        for key in ("id/a", "id/pictures/😀", "id~2/a", "id0/a", "id-2/a"):
            put(store, key, b"12345")
        entries = sorted(store.list("id/"))
        assert [(entry.key, entry.size) for entry in entries] == [("id/a", 5), ("id/pictures/😀", 5)]
        assert all(abs(entry.modified_at - time.time()) < 600 for entry in entries)
        assert keys(store, "other/") == []

    def test_a_prefix_keeps_a_store_to_its_own_part(self, store, table):
        put(store, "team2/id/a", b"theirs")
        inner = opened(table, prefix="team")
        inner.prepare()
        put(inner, "id/a", b"ours")
        assert keys(inner) == ["id/a"]
        assert get(store, "team/id/a") == b"ours"
        assert inner.location == location_of(settings_from(table)) + "team/"

    def test_preparing_again_and_checking_change_nothing(self, store):
        put(store, "id/a")
        store.prepare()
        store.check()
        assert keys(store) == ["id/a"]

    def test_a_large_object_passes_in_pieces(self, store):
        data = random.Random(1).randbytes(4 * 2**20 + 300_001)
        source, sink = Metered(data), Metered()
        store.put("id/large", source, size=len(data), sha256=hashlib.sha256(data).hexdigest(), content_type="image/png")
        store.get("id/large", sink)
        assert sink.getvalue() == data
        assert max(source.largest, sink.largest) <= 4 * 2**20
        assert not source.closed

    def test_a_working_copy_can_be_delivered_as_it_is_opened(self, store):
        working = WorkingStore(store)
        file = working.keep("id", "s1", io.BytesIO(b"x" * 300_000), name="a.png", content_type="image/png")
        with working.open(file) as copy:
            store.put("id/a.png", copy, size=file.size, sha256=file.sha256, content_type=file.content_type)
        working.erase("id", "s1")
        assert (keys(store), get(store, "id/a.png")) == (["id/a.png"], b"x" * 300_000)

    def test_sixteen_threads_can_share_a_store_and_even_a_key(self, store):
        def work(number):
            put(store, f"id/{number:02}", b"%d" % number)
            if number % 4:
                store.check()
            else:
                with suppress(*self.errors_of_an_overtaken_write):
                    put(store, "id/shared", b"same")
            return get(store, f"id/{number:02}")

        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(work, range(16))) == [b"%d" % number for number in range(16)]
        assert (len(keys(store)), get(store, "id/shared")) == (17, b"same")

    def test_a_sink_that_fails_is_not_taken_for_the_store_failing(self, store):
        class Limited(io.BytesIO):
            def write(self, data):
                raise RefusedError("too_large", "Enough.")

        put(store, "id/a")
        with pytest.raises(RefusedError):
            store.get("id/a", Limited())
        with open("/dev/full", "wb", buffering=0) as full, pytest.raises(UnhealthyError, match="No space"):  # noqa: PTH123
            store.get("id/a", full)

    def test_a_conditional_put_stores_its_stamp_and_a_plain_put_clears_it(self, store):
        assert store.head("id/a")[:2] == (False, None)
        etags = set()
        for stamp, data in [(Stamp("log1", 1), b"same"), (Stamp("", 2**63), b"same"), (Stamp("log2", 0), b"")]:
            put(store, "id/a", data, condition=Condition(store.head("id/a"), stamp))
            assert (store.head("id/a")[:2], get(store, "id/a")) == ((True, stamp), data)
            etags.add(store.head("id/a").etag)
        for _ in range(2):
            put(store, "id/a", b"")
            assert store.head("id/a")[:2] == (True, None)
            etags.add(store.head("id/a").etag)
        assert len(etags) == 5

    def test_a_write_whose_key_has_changed_is_a_conflict_and_does_nothing(self, store):
        def assert_refused(condition):
            before = store.head("id/a")
            for write in (
                lambda: put(store, "id/a", b"late", condition=condition),
                lambda: store.delete("id/a", condition),
            ):
                with pytest.raises(ConflictError) as caught:
                    write()
                assert caught.value.acted is False
            assert store.head("id/a") == before

        for fence in (1, 2):  # The second writes the same bytes again.
            seen = now(store, "id/a", fence)
            put(store, "id/a", condition=seen)
            assert_refused(seen)
        seen = now(store, "id/a", 3)
        assert store.delete("id/a", seen) is None
        assert_refused(seen)
        assert not store.head("id/a").exists

    def test_a_conditional_delete_of_an_absent_key_leaves_it_free_to_write(self, store):
        store.delete("id/a", now(store, "id/a"))
        assert keys(store) == []
        put(store, "id/a", condition=now(store, "id/a", 2))
        assert store.head("id/a")[:2] == (True, Stamp("log1", 2))

    def test_of_racing_writers_that_saw_the_same_head_exactly_one_wins(self, store):
        start = threading.Barrier(4)

        def write(condition):
            start.wait()
            try:
                put(store, "id/a", b"%d" % condition.stamp.fence, condition=condition)
            except ConflictError:
                return None
            return condition.stamp

        with ThreadPoolExecutor(4) as pool:
            for fences in (range(1, 5), range(5, 9)):  # To create it, then to replace it.
                seen = store.head("id/a")
                [winner] = filter(None, pool.map(write, [Condition(seen, Stamp("log1", fence)) for fence in fences]))
                assert (store.head("id/a").stamp, get(store, "id/a")) == (winner, b"%d" % winner.fence)

    def test_reserved_keys_work_and_outlive_a_restart_but_are_not_listed(self, store):
        reserved = (".docsaga-mark", "id/.docsaga-owner", "id/pictures/.docsaga")
        for key in (*reserved, "id/a.docsaga"):
            put(store, key, condition=now(store, key))
        store.prepare()
        assert keys(store) == keys(store, "id/") == ["id/a.docsaga"]
        for key in reserved:
            assert get(store, key) == b"data"
            store.delete(key)
            assert not store.head(key).exists

    def test_a_place_that_does_not_exist_is_unhealthy_and_not_empty(self, absent_table):
        store = opened(absent_table)
        for action in (lambda: put(store, "a/b"), lambda: get(store, "a/b"), lambda: store.delete("a/b")):
            with pytest.raises(UnhealthyError, match=SETTING):
                action()
        for action in (store.check, lambda: keys(store), lambda: store.head("a/b")):
            with pytest.raises(UnhealthyError, match=SETTING):
                action()

    @pytest.fixture
    def absent_table(self, table):
        return table
