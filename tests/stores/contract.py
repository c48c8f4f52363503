"""What every store promises. A subclass gives the fixture `table`, the settings of a new place."""

import hashlib
import io
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from docsaga.participants.errors import MissingError, PermanentError, RefusedError, UnhealthyError
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import location_of
from docsaga.participants.stores.working import WorkingStore
from tests.servers.store_fixtures import settings_from

SETTING = "destinations.archive"


def opened(table, **changes):
    return open_store(settings_from(table | changes), setting=SETTING)


def put(store, key, data=b"data", content_type="application/octet-stream"):
    store.put(key, io.BytesIO(data), size=len(data), sha256=hashlib.sha256(data).hexdigest(), content_type=content_type)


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
    @pytest.fixture
    def store(self, table):
        store = opened(table)
        store.prepare()
        return store

    def test_an_object_comes_back_as_it_was_put(self, store):
        for number, data in enumerate([b"", bytes(range(256)), b'{"spaced" :  1}']):
            put(store, f"id/{number}", data, "application/json")
            assert get(store, f"id/{number}") == data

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
            for action in (put, get, type(store).delete):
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
                put(store, "id/shared", b"same")
            return get(store, f"id/{number:02}")

        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(work, range(16))) == [b"%d" % number for number in range(16)]
        assert len(keys(store)) == 17

    def test_a_sink_that_fails_is_not_taken_for_the_store_failing(self, store):
        class Limited(io.BytesIO):
            def write(self, data):
                raise RefusedError("too_large", "Enough.")

        put(store, "id/a")
        with pytest.raises(RefusedError):
            store.get("id/a", Limited())
        with open("/dev/full", "wb", buffering=0) as full, pytest.raises(UnhealthyError, match="No space"):  # noqa: PTH123
            store.get("id/a", full)

    def test_a_place_that_does_not_exist_is_unwell_and_not_empty(self, absent_table):
        store = opened(absent_table)
        for action in (lambda: put(store, "a/b"), lambda: get(store, "a/b"), lambda: store.delete("a/b")):
            with pytest.raises(UnhealthyError, match=SETTING):
                action()
        for action in (store.check, lambda: keys(store)):
            with pytest.raises(UnhealthyError, match=SETTING):
                action()

    @pytest.fixture
    def absent_table(self, table):
        return table
