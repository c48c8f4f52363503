-- What the migrations make on SQLite. Do not edit it: `python -m tests.log.schema` writes it.

CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

CREATE TABLE events (
	saga_id TEXT NOT NULL,
	version INTEGER NOT NULL,
	type TEXT NOT NULL,
	schema_version INTEGER NOT NULL,
	at DOUBLE NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (saga_id, version)
);

CREATE INDEX events_dead_letters ON events (at) WHERE type IN ('CommandDeadLettered', 'MessageParked');

CREATE TRIGGER events_refuse_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TRIGGER events_refuse_replace BEFORE INSERT ON events WHEN EXISTS (SELECT 1 FROM events WHERE saga_id = NEW.saga_id AND version = NEW.version) BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TABLE sagas (
	id TEXT NOT NULL,
	version INTEGER NOT NULL,
	name TEXT NOT NULL,
	pipeline TEXT NOT NULL,
	busy BOOLEAN NOT NULL,
	created_at DOUBLE NOT NULL,
	updated_at DOUBLE NOT NULL,
	waits TEXT NOT NULL,
	done INTEGER NOT NULL,
	total INTEGER NOT NULL,
	state TEXT,
	code TEXT,
	submission TEXT,
	wake_at DOUBLE,
	timeout_at DOUBLE, fingerprint TEXT, folded_name TEXT DEFAULT '' NOT NULL, notifying BOOLEAN DEFAULT 0 NOT NULL, source TEXT,
	PRIMARY KEY (id)
);

CREATE INDEX sagas_by_cause ON sagas (state, code);

CREATE INDEX sagas_by_time ON sagas (updated_at, id);

CREATE INDEX sagas_busy ON sagas (id) WHERE busy;

CREATE INDEX sagas_timers ON sagas (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE summaries (
	id TEXT NOT NULL,
	data TEXT NOT NULL, source TEXT, sha256 TEXT, owner TEXT,
	PRIMARY KEY (id)
);

CREATE TABLE outbox (
	id TEXT NOT NULL,
	claimed_until DOUBLE NOT NULL,
	messages BLOB NOT NULL,
	PRIMARY KEY (id)
);

CREATE TABLE workers (
	instance TEXT NOT NULL,
	worker TEXT NOT NULL,
	heard_at DOUBLE NOT NULL,
	concurrency INTEGER NOT NULL,
	busy INTEGER NOT NULL,
	unwell TEXT,
	PRIMARY KEY (instance)
);

CREATE TABLE heartbeats (
	command_id TEXT NOT NULL,
	saga_id TEXT NOT NULL,
	heard_at DOUBLE NOT NULL,
	working_seconds DOUBLE,
	done DOUBLE,
	total DOUBLE,
	PRIMARY KEY (command_id)
);

CREATE TABLE properties (
	name TEXT NOT NULL,
	value TEXT NOT NULL,
	PRIMARY KEY (name)
);

CREATE TABLE places (
	location TEXT NOT NULL,
	mark TEXT NOT NULL,
	mount TEXT NOT NULL,
	PRIMARY KEY (location)
);

CREATE TABLE ended_sessions (
	id TEXT NOT NULL,
	expires_at DOUBLE NOT NULL,
	PRIMARY KEY (id)
);

CREATE INDEX summaries_mirrored ON summaries (source, sha256) WHERE source IS NOT NULL;

CREATE TABLE sources (
	"key" TEXT NOT NULL,
	name TEXT NOT NULL,
	location TEXT NOT NULL,
	mounts TEXT NOT NULL,
	last_pass TEXT,
	succeeded_at DOUBLE,
	wanted_at DOUBLE, destinations TEXT, audience TEXT, listed_at DOUBLE DEFAULT '0' NOT NULL, dismissed_at DOUBLE, dismissed_by TEXT,
	PRIMARY KEY ("key")
);

CREATE TABLE files (
	id TEXT NOT NULL,
	source TEXT NOT NULL,
	path TEXT NOT NULL,
	signature TEXT NOT NULL,
	content TEXT NOT NULL, status TEXT DEFAULT 'mirrored' NOT NULL, reason TEXT DEFAULT '' NOT NULL, pending TEXT DEFAULT '' NOT NULL, outputs TEXT DEFAULT '' NOT NULL, version INTEGER DEFAULT '0' NOT NULL, added_at DOUBLE DEFAULT '0' NOT NULL, changed_at DOUBLE DEFAULT '0' NOT NULL, seen_at DOUBLE DEFAULT '0' NOT NULL, gone_at DOUBLE DEFAULT '0' NOT NULL, counted_at DOUBLE DEFAULT '0' NOT NULL, returned_at DOUBLE DEFAULT '0' NOT NULL, is_closed BOOLEAN DEFAULT 0 NOT NULL, absence TEXT DEFAULT '' NOT NULL, allowed_by TEXT DEFAULT '' NOT NULL,
	PRIMARY KEY (id)
);

CREATE INDEX sagas_notifying ON sagas (id) WHERE notifying;

CREATE INDEX files_by_status ON files (source, status);

CREATE INDEX files_by_path ON files (source, path);

CREATE INDEX files_by_content ON files (source, content);

CREATE INDEX summaries_owned ON summaries (owner) WHERE owner IS NOT NULL;

CREATE TABLE checkpoints (
	id TEXT NOT NULL,
	version INTEGER NOT NULL,
	schema_version INTEGER NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);

CREATE TABLE baselines (
	id TEXT NOT NULL,
	version INTEGER NOT NULL,
	schema_version INTEGER NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);

CREATE TABLE tombstones (
	id TEXT NOT NULL,
	data TEXT NOT NULL,
	PRIMARY KEY (id)
);

CREATE TABLE retired (
	document TEXT NOT NULL,
	kind TEXT NOT NULL,
	digest TEXT NOT NULL,
	at DOUBLE NOT NULL,
	refusal TEXT,
	PRIMARY KEY (document, kind, digest)
)
 WITHOUT ROWID;

CREATE TRIGGER events_refuse_delete BEFORE DELETE ON events WHEN NOT EXISTS (SELECT 1 FROM baselines WHERE id = OLD.saga_id AND version >= OLD.version) BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE INDEX files_held ON files (source, counted_at, status) WHERE status = 'held';

CREATE TABLE allowed_holds (
	source TEXT NOT NULL,
	held_at DOUBLE NOT NULL,
	actor TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (source, held_at)
);

CREATE TABLE refused_sources (
	name TEXT NOT NULL,
	location TEXT NOT NULL,
	message TEXT NOT NULL,
	at DOUBLE NOT NULL,
	PRIMARY KEY (name)
);

CREATE INDEX files_closed ON files (status, id) WHERE is_closed = 1;
