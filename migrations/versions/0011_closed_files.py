"""An index of the files whose output is closed, since every query for a reader leaves out those that are withdrawn."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    closed = sa.column("is_closed") == sa.true()
    op.create_index("files_closed", "files", ["status", "id"], sqlite_where=closed, postgresql_where=closed)
