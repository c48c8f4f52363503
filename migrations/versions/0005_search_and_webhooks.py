"""Whether a document has notifications to send, and its name as searches compare it, which 0009 fills in."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("sagas", sa.Column("folded_name", sa.Text, nullable=False, server_default=""))
    op.add_column("sagas", sa.Column("notifying", sa.Boolean, nullable=False, server_default=sa.false()))
    notifying = sa.text("notifying")
    op.create_index("sagas_notifying", "sagas", ["id"], sqlite_where=notifying, postgresql_where=notifying)
