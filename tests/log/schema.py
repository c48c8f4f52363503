"""Writes the schema that a new SQLite log starts from. Run it after adding a migration."""

import re

from sqlalchemy import create_engine

from docsaga.migrations.runner import SQLITE_SCHEMA, upgrade

HEADING = "-- What the migrations make on SQLite. Do not edit it: `python -m tests.log.schema` writes it.\n\n"


def schema_of(connection):
    statements = connection.exec_driver_sql("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")
    return HEADING + re.sub(" +\n", "\n", ";\n\n".join(each.strip() for (each,) in statements)) + ";\n"


if __name__ == "__main__":
    with create_engine("sqlite://").begin() as connection:
        upgrade(connection)
        SQLITE_SCHEMA.write_text(schema_of(connection))
