"""A mirrored document's source in its own row, so that a large source is counted and listed without a join."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("sagas", sa.Column("source", sa.Text))
    op.execute(
        "UPDATE sagas SET source = (SELECT source FROM summaries WHERE summaries.id = sagas.id) "
        "WHERE id IN (SELECT id FROM summaries WHERE source IS NOT NULL)"
    )
