"""The state of each path of a mirror, and samples of the output in folders that have no mark."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_MAX_SAMPLE_KEYS = 20


def upgrade() -> None:
    op.add_column("sources", sa.Column("destinations", sa.Text))
    op.add_column("sources", sa.Column("audience", sa.Text))
    op.add_column("sources", sa.Column("listed_at", sa.Double, nullable=False, server_default="0"))
    op.add_column("files", sa.Column("status", sa.Text, nullable=False, server_default="mirrored"))
    for name in ("reason", "pending", "outputs"):
        op.add_column("files", sa.Column(name, sa.Text, nullable=False, server_default=""))
    op.add_column("files", sa.Column("version", sa.Integer, nullable=False, server_default="0"))
    for name in ("added_at", "changed_at", "seen_at", "gone_at", "counted_at", "returned_at"):
        op.add_column("files", sa.Column(name, sa.Double, nullable=False, server_default="0"))
    op.add_column("files", sa.Column("is_closed", sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("files_by_source", "files")
    op.create_index("files_by_status", "files", ["source", "status"])
    if op.get_bind().dialect.name == "sqlite":
        op.create_index("files_by_path", "files", ["source", "path"])
    op.create_index("files_by_content", "files", ["source", "content"])
    _give_each_document_a_row()
    _sample_unmarked_folders()


def _give_each_document_a_row() -> None:
    """The table was a cache. It lacked the files of a pass that was killed, and kept those that had been removed."""
    # With NOT IN, PostgreSQL takes quadratic time once the ids outgrow its working memory.
    op.execute("DELETE FROM files WHERE NOT EXISTS (SELECT 1 FROM sagas WHERE id = files.id AND state <> 'deleted')")
    op.execute(
        "INSERT INTO files (id, source, path, signature, content) "
        "SELECT sagas.id, summaries.source, sagas.name, '', summaries.sha256 FROM sagas JOIN summaries USING (id) "
        "WHERE summaries.source IS NOT NULL AND sagas.state <> 'deleted' "
        "AND NOT EXISTS (SELECT 1 FROM files WHERE id = sagas.id)"
    )


def _sample_unmarked_folders() -> None:
    connection = op.get_bind()
    marked = set(connection.scalars(sa.text("SELECT location FROM places")))
    samples: dict[str, list[str]] = {}
    summaries = sa.text("SELECT data FROM summaries WHERE source IS NULL").execution_options(yield_per=1000)
    for data in connection.scalars(summaries):
        for output in json.loads(data)["outputs"]:
            if output["location"].startswith("folder:") and output["location"] not in marked:
                keys = samples.setdefault(output["location"], [])
                if (key := output["markdown"] or next(iter(output["pictures"]), None)) and len(keys) < _MAX_SAMPLE_KEYS:
                    keys.append(key)
    if samples:
        connection.execute(sa.text("INSERT INTO properties VALUES ('samples', :value)"), {"value": json.dumps(samples)})
