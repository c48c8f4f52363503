from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text

from docsaga.events.log import tables
from docsaga.events.log.database import Database, LogError
from docsaga.events.log.reading import LogReader, Selection
from docsaga.migrations.runner import migrate, require_current, upgrade
from tests.log.schema import schema_of


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.reading() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), tables.metadata)
    partial_indexes = {
        "events_dead_letters",
        "files_closed",
        "files_held",
        "sagas_busy",
        "sagas_notifying",
        "sagas_timers",
        "summaries_mirrored",
        "summaries_owned",
    }
    expected = {("remove_index", name) for name in partial_indexes}
    expected |= set() if database.is_sqlite else {("add_index", "files_by_path")}
    assert {(kind, each.name) for kind, each in differences} == expected


def test_a_new_sqlite_log_is_what_the_migrations_would_make_and_has_keys_of_its_own(tmp_path):
    def made(name, *, by_migrations=False):
        with closing(Database(tmp_path / name)) as database:
            if by_migrations:
                with database.writing() as connection:
                    upgrade(connection)
            require_current(database)
            with database.reading() as connection:
                names = inspect(connection).get_table_names()
                rows = {each: connection.exec_driver_sql(f"SELECT * FROM {each}").all() for each in names}
                keys = dict(rows.pop("properties"))
                return (schema_of(connection), rows, {name: len(key) for name, key in keys.items()}), set(keys.values())

    (new, keys), (_, other_keys) = made("new"), made("other")
    assert new == made("migrated", by_migrations=True)[0], "Run `python -m tests.log.schema`."
    assert keys.isdisjoint(other_keys)


def test_a_name_from_an_older_log_is_found_without_its_accents(address):
    with closing(Database(address)) as database:
        with database.writing() as connection:
            upgrade(connection, "0008")
            columns = (
                "id, version, state, name, folded_name, pipeline, busy, created_at, updated_at, waits, done, total"
            )
            values = "'a', 1, 'failed', 'Łódź Отчёт', 'łódź отчёт', '', false, 0, 0, '{}', 0, 0"
            connection.execute(text(f"INSERT INTO sagas ({columns}) VALUES ({values})"))
        migrate(database)
        assert LogReader(database).ids(Selection(text="ОТЧЕТ lodz")) == ["a"]


def test_processes_that_start_together_migrate_once(address):
    def start(_):
        with closing(Database(address)) as database:
            return migrate(database)

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(start, range(4))).count(None) == 1


def test_a_log_from_a_newer_release_is_refused_untouched(database):
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    before = database.path and database.path.read_bytes()
    for attempt in (require_current, migrate):
        with pytest.raises(LogError, match="newer release"):
            attempt(database)
    with database.reading() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == "9999"
    database.close()
    assert (database.path and database.path.read_bytes()) == before


def test_another_programs_database_is_refused(address):
    with closing(Database(address)) as database:
        with database.writing() as connection:
            connection.execute(text("CREATE TABLE events (title text)"))
        with pytest.raises(LogError, match="another program"):
            require_current(database)
