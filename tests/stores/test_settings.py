import pickle
import subprocess
import sys

import msgspec
import pytest

from docsaga.participants.stores.settings import RecordSettings, ServiceLocation, location_of
from tests.servers.store_fixtures import settings_from

KEYED = {"type": "azure", "container": "docs", "connection_string": "AccountName=acme;AccountKey=hunter2"}
AZURE = {"type": "azure", "container": "docs", "account_url": "https://acme.blob.core.windows.net"}
PRINCIPAL = AZURE | {"tenant_id": "t", "client_id": "c", "client_secret": "hunter2"}
BUCKET = {"type": "cos", "bucket": "docs", "endpoint": "https://s3.eu-de.cloud-object-storage.appdomain.cloud"}
COS = BUCKET | {"api_key": "hunter2"}
SERVER = {"url": "http://couch:5984", "username": "me", "password": "hunter2"}
COUCHDB = SERVER | {"type": "couchdb", "database": "docs"}


def location(table):
    return location_of(settings_from(table))


@pytest.mark.parametrize(
    ("table", "named"),
    [
        (AZURE, "exactly one of connection_string"),
        (PRINCIPAL | {"managed_identity": True}, "exactly one of"),
        (PRINCIPAL | {"client_secret": " "}, "client_secret is empty"),
        (AZURE | {"client_secret": "hunter2"}, "tenant_id"),
        (PRINCIPAL | {"account_url": "http://acme"}, "https://"),
        (PRINCIPAL | {"account_url": "https://acme/?sig=hunter2"}, "account_url cannot hold"),
        (KEYED | {"connection_string": "hunter2"}, "AccountKey"),
        (KEYED | {"connection_string": "AccountName=acme;AccountKey="}, "AccountKey"),
        (KEYED | {"connection_string": "SharedAccessSignature=sig=hunter2"}, "BlobEndpoint"),
        (KEYED | {"container": "../other"}, "container must"),
        (KEYED | {"prefix": "a/../b"}, "prefix must"),
        (KEYED | {"prefix": "a" * 200}, "prefix must"),
        (KEYED | {"contianer": "docs"}, "unknown field"),
        (BUCKET, "either api_key"),
        (BUCKET | {"api_key": ""}, "api_key is empty"),
        (BUCKET | {"access_key_id": "a"}, "both access_key_id and secret_access_key"),
        (COS | {"access_key_id": "a", "secret_access_key": "hunter2"}, "either api_key"),
        (COS | {"endpoint": "s3.example"}, "endpoint must"),
        (COS | {"endpoint": "https://s3_internal"}, "endpoint must"),
        (COS | {"region": "eu de"}, "region must"),
        (COS | {"timeout_seconds": 0}, "timeout_seconds"),
        (COUCHDB | {"url": "http://me:hunter2@couch"}, "url cannot hold"),
        (COUCHDB | {"url": "http://me:hunter2/@couch"}, "url must"),
        (COUCHDB | {"auth": "iam"}, "needs api_key"),
        (COUCHDB | {"database": "Docs"}, "database must"),
        (COUCHDB | {"prefix": "_design"}, "underscore"),
        ({"type": "folder", "path": ""}, "path is empty"),
    ],
)
def test_wrong_settings_say_what_to_set_and_repeat_no_secret(table, named):
    with pytest.raises(msgspec.ValidationError, match=named) as caught:
        settings_from(table)
    assert "hunter2" not in str(caught.value)


def test_the_record_has_the_prototypes_databases_and_they_must_differ():
    settings = settings_from(SERVER, RecordSettings)
    assert settings.files_database == "ufiles"
    assert (settings.markdown_database, settings.pictures_database) == ("dbmd", "dbimage")
    with pytest.raises(msgspec.ValidationError, match="must differ"):
        settings_from(SERVER | {"markdown_database": "ufiles"}, RecordSettings)


@pytest.mark.parametrize("table", [KEYED, PRINCIPAL, COS, COUCHDB])
def test_settings_cross_to_another_process_and_print_without_their_secret(table):
    settings = settings_from(table)
    assert {pickle.loads(pickle.dumps(settings))} == {settings}
    assert "hunter2" not in f"{settings} {settings!r} {location_of(settings)}"


def test_every_spelling_of_a_place_has_one_location():
    signed = "BlobEndpoint=https://acme.blob.core.windows.net/;SharedAccessSignature=sig=x"
    assert {
        location(KEYED),
        location(KEYED | {"connection_string": signed, "prefix": "/"}),
        location(PRINCIPAL | {"account_url": "https://ACME.blob.core.windows.net:443/"}),
    } == {"azure://acme.blob.core.windows.net/docs/"}
    assert location(COS) == location(COS | {"endpoint": BUCKET["endpoint"].replace("s3.", "s3.private.")})
    assert location(COUCHDB | {"prefix": "a/b"}) == location(COUCHDB | {"prefix": "/a/b/", "auth": "basic"})


def test_a_folder_is_located_by_its_real_path(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    assert location({"type": "folder", "path": f"{tmp_path}/link/", "prefix": "a"}) == f"folder:{tmp_path}/real/a/"
    assert location({"type": "folder", "path": "/"}) == "folder:/"


def test_a_location_starts_with_another_only_if_it_lies_inside_it():
    outer = location(COUCHDB)
    assert location(COUCHDB | {"prefix": "a"}).startswith(outer)
    for changes in ({"database": "docs2"}, {"database": "docs/a"}, {"url": "http://couch:5984/docs"}):
        assert not location(COUCHDB | changes).startswith(outer)


def test_a_location_can_be_taken_apart_again():
    table = COUCHDB | {"url": "https://[::1]:6984/couch", "database": "a/b", "prefix": "c/d"}
    assert ServiceLocation.parse(location(table)) == ("couchdb", "[::1]:6984/couch", "a/b", "c/d/")
    assert ServiceLocation.parse("folder:/srv/archive/") is None


def test_a_folder_and_the_records_fields_import_no_sdk():
    script = (
        "import sys, docsaga.participants.record.fields, docsaga.participants.stores.opening as opening;"
        "opening.open_store(opening.FolderSettings(path='out'), setting='--to');"
        "print([name for name in sys.modules if name.startswith(('azure', 'ibm', 'requests', 'urllib3'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
