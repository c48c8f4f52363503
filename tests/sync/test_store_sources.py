"""Mirrors of buckets that other programs fill."""

import gzip

import pytest

from tests.servers.store_fixtures import azurite, moto  # noqa: F401
from tests.site import files_under
from tests.stores.contract import opened
from tests.stores.uploads import odd_keys, upload
from tests.sync.drive import mirrored


@pytest.mark.parametrize("name", ["azurite", "moto"])
def test_encoded_objects_and_keys_that_are_no_paths_are_mirrored_inside_the_destination(site, request, name):
    def sync(expect=0):
        found = site.json("sync", "inbox:", "--to", "deep/down/mirror", expect=expect)
        return {each["path"]: each["change"] for each in found}

    def bodies():
        return {path: body.strip() for path, (_, body, _) in mirrored(files_under(site / "deep/down/mirror")).items()}

    server = request.getfixturevalue(name)
    site.configure(stores={"inbox": (table := server.table())})
    opened(table).prepare()
    listed = odd_keys(table)
    words = {key: f"Number {number}" for number, key in enumerate([*listed, "gzip.txt"])}
    for key in listed:
        upload(server, table, key, words[key].encode())
    upload(server, table, "gzip.txt", gzip.compress(words["gzip.txt"].encode()), "gzip")
    assert sync() == dict.fromkeys(words, "added")
    assert bodies() == words
    assert all(key.startswith("down/mirror/") for key in files_under(site / "deep"))

    upload(server, table, "a//b.txt", b"Edited")
    if name == "moto":
        server.client().delete_object(Bucket=table["bucket"], Key="../b.txt")
        del words["../b.txt"]
    assert sync() == {"a//b.txt": "updated"} | ({} if "../b.txt" in words else {"../b.txt": "removed"})
    assert bodies() == words | {"a//b.txt": "Edited"}
