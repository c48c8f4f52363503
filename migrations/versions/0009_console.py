"""What people decide about a source, why a server refuses one, and names that a search finds without their accents."""

import sqlalchemy as sa
from alembic import op

from docsaga.events.log.rows import fold_for_search

revision = "0009"
down_revision = "0008"

_ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_PAGE = 10_000


def upgrade() -> None:
    for name in ("absence", "allowed_by"):
        op.add_column("files", sa.Column(name, sa.Text, nullable=False, server_default=""))
    held = sa.text("status = 'held'")
    op.create_index("files_held", "files", ["source", "counted_at", "status"], sqlite_where=held, postgresql_where=held)
    op.add_column("sources", sa.Column("dismissed_at", sa.Double))
    op.add_column("sources", sa.Column("dismissed_by", sa.Text))
    op.create_table(
        "allowed_holds",
        sa.Column("source", _ID, primary_key=True),
        sa.Column("held_at", sa.Double, primary_key=True),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_table(
        "refused_sources",
        sa.Column("name", _ID, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("location", "message")),
        sa.Column("at", sa.Double, nullable=False),
    )
    _fold_names()


def _fold_names() -> None:
    sagas = sa.table("sagas", sa.column("id"), sa.column("name"), sa.column("folded_name"))
    update = sa.update(sagas).where(sagas.c.id == sa.bindparam("saga")).values(folded_name=sa.bindparam("folded"))
    page, last = sa.select(sagas).order_by(sagas.c.id).limit(_PAGE), ""
    while rows := op.get_bind().execute(page.where(sagas.c.id > last)).all():
        folded = ((saga_id, fold_for_search(name), before) for saga_id, name, before in rows)
        if changed := [{"saga": saga_id, "folded": new} for saga_id, new, before in folded if new != before]:
            op.get_bind().execute(update, changed)
        last = rows[-1].id
