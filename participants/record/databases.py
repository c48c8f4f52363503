"""The record's three databases."""

from typing import NamedTuple

from docsaga.participants.stores.couchdb_client import CouchDbClient
from docsaga.participants.stores.couchdb_database import Database
from docsaga.participants.stores.settings import RecordSettings


class Databases(NamedTuple):
    files: Database
    markdown: Database
    pictures: Database


def open_databases(settings: RecordSettings) -> Databases:
    client = CouchDbClient(settings, "record")
    return Databases(
        Database(client, settings.files_database, "files_database"),
        Database(client, settings.markdown_database, "markdown_database"),
        Database(client, settings.pictures_database, "pictures_database"),
    )
