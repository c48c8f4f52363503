"""Checkpoints and tombstones. The log now lets an event be deleted, but only if a baseline stands in for it."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_IS_UNCOVERED = "NOT EXISTS (SELECT 1 FROM baselines WHERE id = OLD.saga_id AND version >= OLD.version)"


def upgrade() -> None:
    for name in ("checkpoints", "baselines"):
        op.create_table(
            name,
            sa.Column("id", _ID, primary_key=True),
            *(sa.Column(each, sa.Integer, nullable=False) for each in ("version", "schema_version")),
            sa.Column("data", sa.Text, nullable=False),
        )
    op.create_table("tombstones", sa.Column("id", _ID, primary_key=True), sa.Column("data", sa.Text, nullable=False))
    op.create_table(
        "retired",
        *(sa.Column(name, _ID, primary_key=True) for name in ("document", "kind", "digest")),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("refusal", sa.Text),
        sqlite_with_rowid=False,
    )
    op.get_bind().execute(sa.text("INSERT INTO properties VALUES ('hash_key', :key)"), {"key": secrets.token_hex(32)})
    if op.get_bind().dialect.name == "postgresql":
        _allow_covered_deletes_in_postgresql()
    else:
        op.execute("DROP TRIGGER events_refuse_delete")
        refuse = "BEGIN SELECT RAISE(ABORT, 'events are append-only'); END"
        op.execute(f"CREATE TRIGGER events_refuse_delete BEFORE DELETE ON events WHEN {_IS_UNCOVERED} {refuse}")


def _allow_covered_deletes_in_postgresql() -> None:
    op.execute("DROP TRIGGER events_are_append_only ON events")
    op.execute(
        "CREATE TRIGGER events_are_append_only BEFORE UPDATE OR TRUNCATE ON events "
        "FOR EACH STATEMENT EXECUTE FUNCTION events_refuse_change()"
    )
    op.execute(
        "CREATE FUNCTION events_refuse_delete() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN IF {_IS_UNCOVERED} THEN RAISE EXCEPTION 'events are append-only'; END IF; RETURN OLD; END $$"
    )
    op.execute(
        "CREATE TRIGGER events_refuse_delete BEFORE DELETE ON events "
        "FOR EACH ROW EXECUTE FUNCTION events_refuse_delete()"
    )
