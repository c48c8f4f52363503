from docsaga.participants.stores import small_objects
from docsaga.participants.stores.opening import open_store
from tests.documents import word_document
from tests.servers.store_fixtures import settings_from
from tests.sync.drive import mirrored


def opened(table):
    store = open_store(settings_from(table), setting="test")
    store.prepare()
    return store


def test_a_bucket_is_mirrored_to_every_kind_of_store_through_the_broker(deployment):
    inbox, site = deployment.moto.table(), deployment.site
    destinations = deployment.settings["destinations"] | {"couch": deployment.pouchdb.table()}
    deployment.configure(stores={"inbox": inbox}, destinations=destinations, sync={"inbox": {"source": "inbox:in"}})
    source = opened(inbox)
    for key in ("in/_hr./Отчёт #1.docx", "in/edited.docx", "in/gone.docx", "in/notes.bin", "other/x.docx"):
        small_objects.write(source, key, word_document(key, pictures=2))
    deployment.start()

    def mirrors():
        stores = map(opened, destinations.values())
        found = [
            mirrored({each.key: small_objects.read(store, each.key) for each in store.list("")}) for store in stores
        ]
        assert found[0] == found[1] == found[2]
        return {path: fields["revision"] for path, (fields, _, _) in found[0].items()}

    assert {each["change"] for each in site.json("sync")} == {"added"}
    assert mirrors() == {"_hr./Отчёт #1.docx": 1, "edited.docx": 1, "gone.docx": 1}

    small_objects.write(source, "in/edited.docx", edited := word_document("Edited"))
    source.delete("in/gone.docx")
    changed = {each["path"]: each for each in site.json("sync")}
    assert {path: each["change"] for path, each in changed.items()} == {
        "edited.docx": "updated",
        "gone.docx": "removed",
    }
    assert (mirrors(), site.json("sync")) == ({"_hr./Отчёт #1.docx": 1, "edited.docx": 2}, [])
    assert deployment.documents("files")[changed["edited.docx"]["id"]]["_attachments"]["edited.docx"]["length"] == len(
        edited
    )
    assert site.json("status", "inbox:in/edited.docx")[0]["revision"] == 2
    site.call("verify")

    deployment.configure(stores={"inbox": inbox | {"bucket": "no-such-bucket"}})
    site.call("sync", expect=3)
    deployment.configure(stores={"inbox": inbox})
    assert [each["sources"] for each in site.json("run", "inbox:other")] == [["inbox:other/x.docx"]]
