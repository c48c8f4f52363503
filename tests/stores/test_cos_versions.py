import io

import pytest

from docsaga.participants.errors import TransientError
from docsaga.participants.stores.working import WorkingStore
from tests.servers.fault_proxy import DROP_REPLY, FaultProxy, Refusal
from tests.stores.contract import get, keys, now, opened, put
from tests.stores.service_contract import failure_of, is_write


class Bucket:
    def __init__(self, moto, proxy):
        self.proxy, self.client = proxy, moto.client()
        self.table = moto.table(url=proxy.url)
        self.name = {"Bucket": self.table["bucket"]}
        self.store = opened(self.table)

    def contents(self):
        """Of every version that can still be read."""
        versions = self.client.list_object_versions(**self.name).get("Versions", ())
        replies = [
            self.client.get_object(**self.name, Key=each["Key"], VersionId=each["VersionId"]) for each in versions
        ]
        return sorted(reply["Body"].read() for reply in replies)


@pytest.fixture
def unmade(moto):
    with FaultProxy(moto.url) as proxy:
        yield Bucket(moto, proxy)


@pytest.fixture
def bucket(unmade):
    unmade.store.prepare()
    unmade.client.put_bucket_versioning(**unmade.name, VersioningConfiguration={"Status": "Enabled"})
    return unmade


def test_a_delete_and_a_health_check_leave_no_version_and_no_marker(bucket):
    for key, data in [("id/a", b"one"), ("id/a", b"two"), ("id/a2", b"neighbour")]:
        put(bucket.store, key, data)
    assert (bucket.store.delete("id/a"), bucket.store.check()) == (None, None)
    assert bucket.contents() == [b"neighbour"]
    assert "DeleteMarkers" not in bucket.client.list_object_versions(**bucket.name)


def test_without_versioning_a_delete_is_one_request(unmade):
    unmade.store.prepare()
    put(unmade.store, "id/a")
    unmade.proxy.requests.clear()
    assert unmade.store.delete("id/a") is None
    assert len(unmade.proxy.requests) == 1


def test_versions_without_our_mark_stay_deleted_and_are_reported(bucket):
    bucket.client.put_object(**bucket.name, Key="id/a", Body=b"theirs")
    put(bucket.store, "id/a")
    assert "0.1.0 or someone else" in bucket.store.delete("id/a")
    assert (bucket.contents(), keys(bucket.store)) == ([b"theirs"], [])


def test_another_logs_versions_stay(bucket):
    for owner in ("log2", "log1"):
        put(bucket.store, "id/a", owner.encode(), condition=now(bucket.store, "id/a", owner=owner))
    assert bucket.store.delete("id/a", now(bucket.store, "id/a")) is None
    assert (bucket.contents(), keys(bucket.store)) == ([b"log2"], [])


def test_a_delete_that_broke_off_is_finished_by_another_process(bucket):
    put(bucket.store, "id/a")
    bucket.proxy.inject(DROP_REPLY, when=is_write, times=1)
    assert isinstance(failure_of(bucket.store.delete, "id/a", now(bucket.store, "id/a")), TransientError)
    other = opened(bucket.table)
    assert other.delete("id/a", now(other, "id/a")) is None
    assert bucket.contents() == []


def test_a_version_that_is_written_just_after_the_delete_stays(bucket):
    put(bucket.store, "id/a")
    bucket.proxy.inject(
        lambda _: put(bucket.store, "id/a", b"next"), when=lambda request: "versions" in request.path, times=1
    )
    bucket.store.delete("id/a")
    assert (bucket.contents(), get(bucket.store, "id/a")) == ([b"next"], b"next")


@pytest.mark.parametrize("denied", ["versions", "versionId"])
def test_versions_that_may_not_be_listed_or_removed_are_reported(bucket, denied):
    working = WorkingStore(bucket.store)
    working.keep("id", "s1", io.BytesIO(b"original"), name="a.docx", content_type="text/plain")
    bucket.proxy.inject(Refusal(403, "AccessDenied"), when=lambda request: denied in request.path)
    assert "denies requests to list or remove" in working.erase("id", "s1")
    assert (bucket.contents(), keys(bucket.store)) == ([b"original"], [])


def test_versions_under_object_lock_are_reported_by_a_delete_and_by_a_check(unmade):
    unmade.client.create_bucket(**unmade.name, ObjectLockEnabledForBucket=True)
    lock = {"ObjectLockEnabled": "Enabled", "Rule": {"DefaultRetention": {"Mode": "COMPLIANCE", "Days": 1}}}
    unmade.client.put_object_lock_configuration(**unmade.name, ObjectLockConfiguration=lock)
    put(unmade.store, "id/a")
    retained = unmade.store.delete("id/a")
    assert (unmade.contents(), keys(unmade.store)) == ([b"data"], [])
    assert "lock" in retained and unmade.store.check() == retained
