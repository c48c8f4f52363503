"""The token that owns an upload."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("summaries", sa.Column("owner", sa.Text))
    owned = sa.text("owner IS NOT NULL")
    op.create_index("summaries_owned", "summaries", ["owner"], sqlite_where=owned, postgresql_where=owned)
