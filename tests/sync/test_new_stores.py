"""Destinations that have yet to be made."""

from tests.servers.store_fixtures import azurite, moto, pouchdb  # noqa: F401
from tests.sync.drive import save


def test_the_first_pass_makes_a_missing_container_bucket_or_database(site, azurite, moto, pouchdb):  # noqa: F811
    site.configure(destinations={"azure": azurite.table(), "ibm": moto.table(), "couch": pouchdb.table()})
    save(site, "a.txt", content=b"One")
    assert "1 added" in site.call("sync", "drive", "--dry-run").stdout
    [added] = site.json("sync", "drive")
    assert [each["destination"] for each in added["outputs"]] == ["azure", "ibm", "couch"]
    assert site.json("verify") == []
