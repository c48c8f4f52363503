"""Each document's name as searches compare it, and whether it has notifications to send."""

import sqlalchemy as sa
from alembic import op

from docsaga.events.log.rows import fold_case

revision = "0005"
down_revision = "0004"

_PAGE = 10_000


def upgrade() -> None:
    op.add_column("sagas", sa.Column("folded_name", sa.Text, nullable=False, server_default=""))
    op.add_column("sagas", sa.Column("notifying", sa.Boolean, nullable=False, server_default=sa.false()))
    notifying = sa.text("notifying")
    op.create_index("sagas_notifying", "sagas", ["id"], sqlite_where=notifying, postgresql_where=notifying)
    _fold_names()


def _fold_names() -> None:
    sagas = sa.table("sagas", sa.column("id"), sa.column("name"), sa.column("folded_name"))
    update = sa.update(sagas).where(sagas.c.id == sa.bindparam("saga")).values(folded_name=sa.bindparam("folded"))
    page, last = sa.select(sagas.c.id, sagas.c.name).order_by(sagas.c.id).limit(_PAGE), ""
    while rows := op.get_bind().execute(page.where(sagas.c.id > last)).all():
        op.get_bind().execute(update, [{"saga": saga_id, "folded": fold_case(name)} for saga_id, name in rows])
        last = rows[-1].id
