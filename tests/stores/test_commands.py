"""What the commands make of a service that denies, keeps or refuses something."""

import pytest

from tests.documents import word_document
from tests.servers.fault_proxy import Amend, FaultProxy, Refusal
from tests.site import Site


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.write("in/report.docx", word_document("Some words"))
    return site


def test_doctor_says_that_a_service_keeps_deleted_bytes(site, azurite):
    with FaultProxy(azurite.url) as proxy:
        proxy.inject(Amend(headers={"x-ms-delete-type-permanent": "false"}), when=lambda each: each.method == "DELETE")
        site.configure(destinations={"azure": azurite.table(url=proxy.url)})
        assert any("soft delete" in each["message"] for each in site.json("doctor"))


def test_a_delete_that_is_denied_for_one_object_ends_stuck(site, moto):
    with FaultProxy(moto.url) as proxy:
        site.configure(destinations={"bucket": moto.table(url=proxy.url) | {"type": "s3"}})
        site.call("run", "in", "--to", "bucket")
        proxy.inject(Refusal(403, "AccessDenied"), when=lambda each: each.method == "DELETE" and ".md" in each.path)
        assert [each["state"] for each in site.json("delete", "report", "--yes", expect=1)] == ["stuck"]


def test_repair_adds_an_attachment_to_the_record_once_the_limit_is_raised(site, pouchdb):
    with FaultProxy(pouchdb.url) as proxy:
        record = pouchdb.record_table(url=proxy.url)
        site.configure(record=record)
        proxy.inject(Refusal(413, "too_large"), when=lambda each: len(each.body) > 2000)
        site.call("run", "in", "--to", "out")
        [(record_id, head)] = pouchdb.documents(record["files_database"]).items()
        assert "_attachments" not in head
        proxy.heal()
        assert [(each["kind"], each["repaired"]) for each in site.json("verify", "--repair")] == [("omitted", True)]
        assert list(pouchdb.documents(record["files_database"])[record_id]["_attachments"]) == ["report.docx"]
