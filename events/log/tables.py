"""The tables as the code uses them. `migrations/` makes them, and a test holds the two together."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text, text

metadata = MetaData()

# Byte order, so that a prefix of an id is a range of the index, and both databases sort alike.
Id = Text().with_variant(Text(collation="C"), "postgresql")

LOG_ID, PROJECT, SAMPLES, HASH_KEY, VACUUM = "log_id", "project", "samples", "hash_key", "vacuum"
"""The names in `properties`."""

# The conditions of the partial indexes. Declaring those here would import PostgreSQL's dialect at every start.
IS_DEAD_LETTER = text("type IN ('CommandDeadLettered', 'MessageParked')")
IS_MIRRORED = text("source IS NOT NULL")
IS_BUSY = text("busy")
IS_NOTIFYING = text("notifying")
IS_HELD = text("status = 'held'")
HAS_TIMER = text("wake_at IS NOT NULL")

events = Table(
    "events",
    metadata,
    Column("saga_id", Id, primary_key=True),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("type", Text, nullable=False),
    Column("schema_version", Integer, nullable=False),
    Column("at", Double, nullable=False),
    # Text, because jsonb refuses some strings that JSON allows.
    Column("data", Text, nullable=False),
)


def _checkpoints(name: str) -> Table:
    numbers = (Column(each, Integer, nullable=False) for each in ("version", "schema_version"))
    return Table(name, metadata, Column("id", Id, primary_key=True), *numbers, Column("data", Text, nullable=False))


# A saga's latest checkpoint, which is derived; and the one that stands in for the events that it has lost.
checkpoints, baselines = _checkpoints("checkpoints"), _checkpoints("baselines")

# The forgotten documents, by a keyed hash of their ids.
tombstones = Table("tombstones", metadata, Column("id", Id, primary_key=True), Column("data", Text, nullable=False))

# The requests and the erased submissions that a saga's checkpoint no longer lists, by keyed hashes.
retired = Table(
    "retired",
    metadata,
    *(Column(name, Id, primary_key=True) for name in ("document", "kind", "digest")),
    Column("at", Double, nullable=False),
    Column("refusal", Text),
)

sagas = Table(
    "sagas",
    metadata,
    Column("id", Id, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("state", Text),
    Column("code", Text),
    Column("name", Text, nullable=False),
    Column("pipeline", Text, nullable=False),
    Column("submission", Text),
    Column("busy", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("wake_at", Double),
    Column("timeout_at", Double),
    Column("waits", Text, nullable=False),
    Column("done", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("fingerprint", Text),
    Column("folded_name", Text, nullable=False),
    Column("notifying", Boolean, nullable=False),
    Column("source", Text),
    Index("sagas_by_cause", "state", "code"),
    Index("sagas_by_time", "updated_at", "id"),
)

# Apart from `sagas`, because a summary can be large and seldom changes, while that row changes with every reply.
summaries = Table(
    "summaries",
    metadata,
    Column("id", Id, primary_key=True),
    Column("data", Text, nullable=False),
    Column("source", Text),
    Column("sha256", Text),
    Column("owner", Text),
)

sources = Table(
    "sources",
    metadata,
    Column("key", Id, primary_key=True),
    Column("name", Text, nullable=False),
    Column("location", Text, nullable=False),
    Column("mounts", Text, nullable=False),
    Column("last_pass", Text),
    Column("succeeded_at", Double),
    Column("wanted_at", Double),
    Column("destinations", Text),
    Column("listed_at", Double, nullable=False),
    Column("audience", Text),
    Column("dismissed_at", Double),
    Column("dismissed_by", Text),
)

# Apart from `files`, which the mirror rewrites from what it has read earlier.
allowed_holds = Table(
    "allowed_holds",
    metadata,
    Column("source", Id, primary_key=True),
    Column("held_at", Double, primary_key=True),
    Column("actor", Text, nullable=False),
    Column("at", Double, nullable=False),
)

refused_sources = Table(
    "refused_sources",
    metadata,
    Column("name", Id, primary_key=True),
    Column("location", Text, nullable=False),
    Column("message", Text, nullable=False),
    Column("at", Double, nullable=False),
)

# The state of each path of a mirror. It is not derived from events.
files = Table(
    "files",
    metadata,
    Column("id", Id, primary_key=True),
    Column("source", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("signature", Text, nullable=False),
    Column("content", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("pending", Text, nullable=False),
    Column("outputs", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("changed_at", Double, nullable=False),
    Column("seen_at", Double, nullable=False),
    Column("gone_at", Double, nullable=False),
    Column("counted_at", Double, nullable=False),
    Column("returned_at", Double, nullable=False),
    Column("is_closed", Boolean, nullable=False),
    Column("absence", Text, nullable=False),
    Column("allowed_by", Text, nullable=False),
    Index("files_by_status", "source", "status"),
    # PostgreSQL cannot index a long path, and sorts by a locale in which a folder's paths are no range.
    Index("files_by_path", "source", "path").ddl_if(dialect="sqlite"),
    Index("files_by_content", "source", "content"),
)

# The log's own id, the project folder that it was last used from, samples of what is in unmarked folders, the key of
# its hashes, and whether a vacuum is due.
properties = Table(
    "properties",
    metadata,
    Column("name", Id, primary_key=True),
    Column("value", Text, nullable=False),
)

# The mark of each destination that the log has used.
places = Table(
    "places",
    metadata,
    Column("location", Id, primary_key=True),
    Column("mark", Text, nullable=False),
    Column("mount", Text, nullable=False),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("claimed_until", Double, nullable=False),
    Column("messages", LargeBinary, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("instance", Id, primary_key=True),
    Column("worker", Text, nullable=False),
    Column("heard_at", Double, nullable=False),
    Column("concurrency", Integer, nullable=False),
    Column("busy", Integer, nullable=False),
    Column("unwell", Text),
)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("command_id", Id, primary_key=True),
    Column("saga_id", Id, nullable=False),
    Column("heard_at", Double, nullable=False),
    Column("working_seconds", Double),
    Column("done", Double),
    Column("total", Double),
)

ended_sessions = Table(
    "ended_sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expires_at", Double, nullable=False),
)
