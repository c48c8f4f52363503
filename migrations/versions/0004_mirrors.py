"""The sources that `sync` mirrors, and what their files looked like."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("summaries", sa.Column("source", sa.Text))
    op.add_column("summaries", sa.Column("sha256", sa.Text))
    mirrored = sa.text("source IS NOT NULL")
    op.create_index(
        "summaries_mirrored", "summaries", ["source", "sha256"], sqlite_where=mirrored, postgresql_where=mirrored
    )
    op.create_table(
        "sources",
        sa.Column("key", _ID, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "location", "mounts")),
        sa.Column("last_pass", sa.Text),
        sa.Column("succeeded_at", sa.Double),
        sa.Column("wanted_at", sa.Double),
    )
    op.create_table(
        "files",
        sa.Column("id", _ID, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("source", "path", "signature", "content")),
    )
    op.create_index("files_by_source", "files", ["source"])
