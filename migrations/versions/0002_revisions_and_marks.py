"""The log's id, the marks of its destinations, and each document's fingerprint."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("sagas", sa.Column("fingerprint", sa.Text))
    properties = op.create_table(
        "properties", sa.Column("name", _ID, primary_key=True), sa.Column("value", sa.Text, nullable=False)
    )
    op.bulk_insert(properties, [{"name": "log_id", "value": secrets.token_hex(12)}])
    op.create_table(
        "places",
        sa.Column("location", _ID, primary_key=True),
        sa.Column("mark", sa.Text, nullable=False),
        sa.Column("mount", sa.Text, nullable=False),
    )
