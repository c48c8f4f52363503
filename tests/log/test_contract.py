import gc
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from random import Random

import pytest
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import exc, text

from docsaga.coordinator import replay
from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committer
from docsaga.coordinator.documents import layout
from docsaga.coordinator.documents.state import DocumentStage
from docsaga.coordinator.runtime import Coordinator
from docsaga.events.bus import names
from docsaga.events.bus.interface import Envelope, Message
from docsaga.events.bus.memory import MemoryBus
from docsaga.events.commands import Command, decode_commands
from docsaga.events.history import SourceNoted
from docsaga.events.log import codec
from docsaga.events.log.database import ConflictError, Database, LogError
from docsaga.events.log.mirrors import Files, read_files
from docsaga.events.log.reading import LogReader, Reach, Selection
from docsaga.events.log.retired import Retired
from docsaga.events.log.rows import FileRow, Recorded, SourceRow, WorkerRow
from docsaga.events.log.writing import transaction
from docsaga.events.plans import Destination, Plan
from docsaga.events.replies import Failed, Heartbeat, Park, Presence, Succeeded
from docsaga.events.requests import Cancel, Submit
from docsaga.events.saga_events import CameToRest
from docsaga.events.values import Document, File, Mirrored, Progress, Tombstone
from docsaga.migrations.runner import require_current
from docsaga.reports.activity import Activity
from tests.core.story import CONVERT, PICTURES


def submission(saga_id, name="a.docx", steps=(CONVERT, PICTURES)):
    document = Document(name, "default", "s", File(name, "key", "digest", 1, ""))
    return Submit(saga_id=saga_id, request_id="r", document=document, plan=Plan(steps, (Destination("d", "d", "d:/"),)))


def commit(committer, *words):
    batch = Batch()
    for word in words:
        batch.add(Envelope(Message(names.INBOX, json.encode(word)), names.INBOX, False, None), time.time())
    return committer.commit(batch, claim_seconds=0)


def committer_of(database):
    return Committer(database, time.time, Random())


def append(database, *recorded):
    with transaction(database) as writer:
        writer.append([row for each in recorded for row in codec.encode(each.saga_id, each.version - 1, [each.event])])


def test_events_come_back_in_order_whatever_text_they_hold(database):
    events = [SourceNoted(1.5, path) for path in ("Отчёт #2", "nul \0 here", "'; DROP TABLE events; --", "x" * 10**5)]
    append(database, *(Recorded("a", version, event) for version, event in enumerate(events, 1)))
    assert LogReader(database).events("a") == events
    assert LogReader(database).events("a", after=3) == events[3:]


def test_a_version_is_written_once_and_a_conflict_commits_nothing(database):
    append(database, Recorded("b", 1, CameToRest(1, "failed")))
    with pytest.raises(ConflictError):
        append(database, Recorded("a", 1, CameToRest(2, "failed")), Recorded("b", 1, CameToRest(2, "failed")))
    assert (LogReader(database).events("a"), LogReader(database).events("b")) == ([], [CameToRest(1, "failed")])


def test_the_database_itself_refuses_to_change_an_event(database):
    append(database, Recorded("a", 1, CameToRest(1, "failed")))
    wipe = "REPLACE INTO events SELECT * FROM events" if database.is_sqlite else "TRUNCATE events"
    for statement in ("UPDATE events SET data = '{}'", "DELETE FROM events", wipe):
        with pytest.raises(exc.DBAPIError, match="append-only"), database.engine.begin() as connection:
            connection.execute(text(statement))
    assert LogReader(database).events("a") == [CameToRest(1, "failed")]


def test_an_event_of_a_newer_schema_is_refused(database):
    with database.writing() as connection:
        connection.execute(text("INSERT INTO events VALUES ('a', 1, 'Novel', 99, 0, '{}')"))
    with pytest.raises(LogError, match="newer release"):
        commit(committer_of(database), submission("a"))


def test_an_outbox_entry_is_claimed_by_one_coordinator_until_its_claim_runs_out(database):
    messages = [Message("queue", b"\0\xff", id="m")]
    with transaction(database) as writer:
        writer.put_outbox("p", messages, claimed_until=10)
    claims = []
    for now in (9, 10, 19, 20):
        with transaction(database) as writer:
            claims.append(writer.claim_outbox(now, until=now + 10, limit=5))
    assert claims == [{}, {"p": messages}, {}, {"p": messages}]


def test_postgresql_compresses_a_large_outbox_row_with_lz4(database):
    messages = [Message("queue", b"words " * 10_000)]
    with transaction(database) as writer:
        writer.put_outbox("1", messages, 0)
        assert writer.claim_outbox(1, 2, 1) == {"1": messages}
        if not database.is_sqlite:
            assert writer.connection.scalar(text("SELECT pg_column_compression(messages) FROM outbox")) == "lz4"


def test_coordinators_that_race_for_the_same_sagas_lose_and_repeat_nothing(database, address):
    ids, pictures = ["a", "b", "c"], [{"name": str(number)} for number in range(PICTURES.window)]
    words = [
        [submission(each) for each in ids],
        [Succeeded(f"{each}:1:convert:0:do:1", {"pictures": pictures}) for each in ids],
        *([Succeeded(f"{each}:1:pictures.d:{item}:do:1") for each in ids] for item in range(len(pictures))),
    ]

    def coordinate(_):
        with closing(Database(address)) as own:
            committer = committer_of(own)
            return [message for batch in words for message in commit(committer, *batch).reaction.messages]

    with ThreadPoolExecutor(4) as threads:
        sent = [message for messages in threads.map(coordinate, range(4)) for message in messages]

    commands = [each.id for message in sent if message.type == "command" for each in decode_commands(message.body)]
    assert len(commands) == len(set(commands)) == len(ids) * (1 + len(pictures))
    assert LogReader(database).counts(Selection()) == {("completed", None): 3}
    assert not any(finding.differences for finding in replay.check(database))


def test_a_coordinator_believes_a_restored_log_and_not_its_own_memory(database, tmp_path):
    committer = committer_of(database)
    commit(committer, submission("a"))
    with closing(Database(tmp_path / "restored.sqlite")) as restored:
        require_current(restored)
        committer.database = restored
        commit(committer, submission("a"))
        assert [type(event) for event in LogReader(restored).events("a")] == list(
            map(type, LogReader(database).events("a"))
        )


def test_a_saga_whose_rows_are_gone_gets_them_back_with_its_next_input(database):
    commit(committer_of(database), submission("a"))
    with database.writing() as connection:
        connection.execute(text("DELETE FROM sagas"))
    commit(committer_of(database), submission("a"))
    assert [each.differences for each in replay.check(database)] == [[]]


def test_text_that_postgresql_refuses_does_not_poison_a_batch(database):
    nasty = "nul\0" + "".join(chr(0x4E00 + Random(number).randrange(20000)) for number in range(3000))
    commit(committer_of(database), submission("a", name=nasty))
    commit(
        committer_of(database),
        Failed("a:1:convert:0:do:1", nasty, nasty, "permanent"),
        Presence(nasty, nasty, time.time(), 10**12, -1, nasty),
        submission("b"),
    )
    assert [row.state for row in LogReader(database).rows(["a", "b"]).values()] == ["failed", "running"]
    assert LogReader(database).statuses(["a"])["a"].summary.name == nasty


def test_an_input_that_raises_is_parked_and_the_rest_of_its_batch_goes_through(database, monkeypatch):
    monkeypatch.setattr(layout, "_claim_step", None)
    broken = submission("a", steps=(replace(PICTURES, overwrites=True),))
    broken = replace(broken, plan=replace(broken.plan, destinations=(Destination("a", "a", "a:/"),)))
    committer = committer_of(database)
    committed = commit(
        committer, broken, submission("b"), json.decode(json.encode(submission("a"))) | {"request_id": "2"}
    )

    messages = committed.reaction.messages
    assert [json.decode(each.body, type=Command).saga_id for each in messages if each.type == "command"] == ["a", "b"]
    assert committed.reaction.refusals["a", "r"].code == "internal"
    assert [json.decode(each.body, type=Submit) for each in messages if each.route == names.PARKED] == [broken]
    commit(committer, *(json.decode(each.body) for each in messages * 2 if each.route == names.INBOX))
    assert [letter.event.code for letter in LogReader(database).dead_letters()] == ["internal"]


def test_a_saga_that_cannot_be_loaded_stops_no_coordinator_and_no_other_saga(database):
    append(database, Recorded("a", 1, CameToRest(1, "failed")))
    bus = MemoryBus()
    coordinator = Coordinator(database, bus, lost_after_seconds=30)
    coordinator.subscribe()
    bus.publish([Message(names.INBOX, json.encode(submission(each))) for each in "ab"])
    for _ in range(2):
        coordinator.step()
    assert LogReader(database).ids(Selection()) == ["b"]
    assert [letter.event.code for letter in LogReader(database).dead_letters()] == ["internal"]
    assert bus.depth(names.PARKED).ready == 1


def test_every_kind_of_row_can_share_a_batch_with_any_other(database):
    committer = committer_of(database)
    commit(committer, submission("a"), submission("b"))
    commit(
        committer,
        submission("c"),
        Cancel(saga_id="unknown", request_id="r"),
        Park("fingerprint", "queue", "malformed", "It is not JSON.", "somewhere"),
        Heartbeat("a:1:convert:0:do:1", 3, Progress(1, 2)),
        Heartbeat("b:1:convert:0:do:1"),
        Presence("convert", "one", 1, 1, 0),
        Presence("convert", "two", 1.5, 1, 0, "It is unwell."),
    )
    assert [(each.saga_id[:7], each.differences) for each in replay.check(database)] == [
        (each, []) for each in ("!parked", "a", "b", "c", "unknown")
    ]


def test_a_reply_that_breaks_the_schema_fails_its_command_without_quoting_it(database):
    committer = committer_of(database)
    commit(committer, submission("a"))
    commit(committer, {"type": "failed", "command_id": "a:1:convert:0:do:1", "kind": "Secret words"})
    error = LogReader(database).statuses(["a"])["a"].summary.error
    assert error.code == "bad_reply"
    assert "Secret" not in error.message


def test_a_finished_saga_is_freed_without_a_search_for_cycles(database):
    def stages():
        return {id(each) for each in gc.get_objects() if type(each) is DocumentStage}

    committer = committer_of(database)
    gc.disable()
    try:
        before = stages()
        commit(committer, submission("a"))
        assert stages() - before
        commit(committer, Succeeded("a:1:convert:0:do:1", {"pictures": []}))
        assert LogReader(database).rows(["a"])["a"].state == "completed"
        assert not stages() - before
    finally:
        gc.enable()


def test_the_watchdog_reads_those_in_flight_a_page_at_a_time(database):
    commit(committer_of(database), *map(submission, "abcde"))
    reader = LogReader(database)
    assert ["".join(row.id for row in reader.busy_after(last, 2)) for last in ("", "b", "d")] == ["ab", "cd", "e"]


def test_a_search_ignores_case_and_spelling_in_every_script(database):
    names = {"a": "Договор аренды.docx", "b": "müller.pdf", "c": "Cafe\u0301 Straße.txt", "d": "İZMİR ΟΔΟΣ.md"}
    commit(committer_of(database), *(submission(saga_id, name=name) for saga_id, name in names.items()))
    queries = {"договор": "a", "MÜLLER": "b", "mu\u0308ller": "b", "CAFÉ STRASSE": "c", "izmir": "d", "οδος.": "d"}
    assert {query: "".join(LogReader(database).ids(Selection(text=query))) for query in queries} == queries


def test_documents_are_listed_by_selection_prefix_and_page(database):
    committer = committer_of(database)
    for saga_id in ("ab", "ab_c", "abd", "b"):
        commit(committer, submission(saga_id, name=f"100% {saga_id}.docx" if saga_id == "b" else "1000 x.docx"))
    commit(committer, Failed("abd:1:convert:0:do:1", "corrupt", "", "refused"))
    reader = LogReader(database)

    assert reader.ids_starting("ab_", 9) == ["ab_c"]
    assert reader.ids(Selection(text="100%")) == ["b"]
    assert reader.ids(Selection(states=["failed"], codes=["corrupt"])) == ["abd"]
    first = reader.latest(Selection(), 3)
    rest = reader.latest(Selection(), 3, before=(first[-1].row.updated_at, first[-1].row.id))
    assert [status.row.id for status in first + rest] == ["abd", "b", "ab_c", "ab"]


def test_derived_tables_that_were_damaged_are_found_and_rebuilt(database):
    commit(committer_of(database), *map(submission, "abcd"))
    before = LogReader(database).statuses(list("abcd"))
    with database.writing() as connection:
        connection.execute(text("UPDATE sagas SET state = 'completed' WHERE id = 'a'"))
        connection.execute(text("UPDATE sagas SET id = 'ghost' WHERE id = 'b'"))
        connection.execute(text("UPDATE summaries SET data = 'junk' WHERE id = 'c'"))

    assert [each.saga_id for each in replay.check(database) if each.differences] == ["a", "b", "c", "ghost"]
    list(replay.rebuild(database))
    assert [(each.saga_id, each.differences) for each in replay.check(database)] == [(each, []) for each in "abcd"]
    assert LogReader(database).statuses(list("abcd")) == before


def test_an_event_that_could_not_be_read_back_is_never_appended(database):
    request = submission("a", steps=(replace(CONVERT, timeout_seconds=float("inf")),))
    committed = committer_of(database).commit(Batch.of([request, submission("b")]), claim_seconds=0)
    assert [problem.code for problem in committed.reaction.refusals.values()] == ["internal"]
    assert (LogReader(database).events("a"), LogReader(database).rows(["b"])["b"].state) == ([], "running")


@pytest.mark.parametrize(
    ("reach", "expected"),
    [
        (None, "adas bobs closed gone page pay plain"),
        (Reach(None, None, with_withdrawn=False), "adas bobs page pay plain"),
        (Reach(("wiki",), "ada", with_withdrawn=False), "adas page"),
        (Reach(("wiki", "hr"), "eve", with_withdrawn=True), "closed gone page pay"),
        (Reach(("key-of-hr",), "bob", with_withdrawn=True), "bobs"),
        (Reach((), "eve", with_withdrawn=True), ""),
    ],
)
def test_every_lookup_list_and_count_keeps_to_the_readers_reach(database, reach, expected, monkeypatch):
    monkeypatch.setattr("docsaga.events.log.reading._MANY", 1)  # So that some of these are large.
    origins = {"plain": {}, "adas": {"owner": "ada"}, "bobs": {"owner": "bob"}}
    for saga_id, source in (("page", "wiki"), ("gone", "wiki"), ("closed", "wiki"), ("pay", "hr")):
        origins[saga_id] = {"mirrored": Mirrored(f"key-of-{source}", saga_id)}
    with transaction(database) as writer:
        for source in ("wiki", "hr"):
            writer.put_source(SourceRow(f"key-of-{source}", source, "", "[]"))
    drafts = ((submission(saga_id), origin) for saga_id, origin in origins.items())
    commit(committer_of(database), *(replace(one, document=replace(one.document, **origin)) for one, origin in drafts))
    with database.writing() as connection:
        connection.execute(text("UPDATE sagas SET state = 'deleted' WHERE id IN ('gone', 'plain')"))
    files = {"closed": ("held", True), "page": ("held", False), "pay": ("mirrored", True)}
    rows = [FileRow(each, "", each, status=status, is_closed=is_closed) for each, (status, is_closed) in files.items()]
    Files(database, "").save(rows)

    reader, expected = LogReader(database, reach), expected.split()
    assert sorted(reader.rows(origins)) == sorted(reader.statuses(origins)) == expected
    assert sorted(reader.ids(Selection())) == reader.ids_starting("", 9) == expected
    assert sorted(each.row.id for each in reader.latest(Selection(), 9)) == expected
    assert sorted(each.row.id for each in reader.mentioning("a.docx")) == expected
    assert sum(reader.counts(Selection()).values()) == reader.count_runnable(Selection())[0] == len(expected)
    assert reader.ids(Selection(source="key-of-hr")) == [each for each in expected if each == "pay"]
    Files(database, "").save([rows[0]._replace(id="another")])  # Now the withdrawn ones are many too.
    assert sorted(reader.ids(Selection())) == expected


@pytest.mark.parametrize("large_group", [0, 100])
def test_a_group_of_files_is_paged_by_path_and_names_only_what_a_reach_may_know(database, large_group, monkeypatch):
    monkeypatch.setattr("docsaga.events.log.mirrors._LARGE_GROUP", large_group)
    paths = {"upper": "B", "lower": "a", "accent": "é", "withdrawn": "c", "no-document": "d"}
    commit(committer_of(database), *map(submission, list(paths)[:-1]))
    with database.writing() as connection:
        connection.execute(text("UPDATE sagas SET state = 'completed'"))
    files = Files(database, "wiki")
    rows = [FileRow(each, "wiki", path, status="held", is_closed=path == "c") for each, path in paths.items()]
    files.save([*rows, FileRow("other", "hr", "b", status="held")])
    [(group, size)] = files.counts().items()

    def listed(reach, after="", limit=9):
        return "".join(row.path for row in files.in_group(group, size, reach, after, limit))

    assert (size, listed(None), listed(None, "B", 2)) == (5, "Bacdé", "ac")
    assert [listed(Reach(("wiki",), None, with_withdrawn=each)) for each in (True, False)] == ["Bacé", "Baé"]


def test_a_hold_does_not_count_a_document_that_someone_has_deleted_since(database):
    commit(committer_of(database), *map(submission, "abc"))
    files = Files(database, "wiki")
    files.save([FileRow(each, "wiki", each, status="held", counted_at=1 + (each == "c")) for each in "abc"])
    with database.writing() as connection:
        connection.execute(text("UPDATE sagas SET state = 'deleted' WHERE id != 'a'"))
    assert [(each.at, each.files) for each in files.holds()] == [(1, 1)]


def test_a_row_that_is_saved_during_the_forget_of_its_document_does_not_put_the_path_back(database):
    commit(committer_of(database), submission("a"))
    with ThreadPoolExecutor(1) as threads, transaction(database) as forget:
        forget.lock(["a"])
        Retired(forget).bury("a", Tombstone(at=1, version=9, runs=1, revision=1, fence=1))
        forget.drop_stream("a")
        saving = threads.submit(Files(database, "wiki").save, [FileRow("a", "wiki", "pay.txt", version=1)])
        assert not wait([saving], 0.2).done
    saving.result()
    assert read_files(database, ["a"]) == {}


def test_a_reader_that_is_limited_to_sources_is_not_told_why_a_worker_is_unwell(database):
    with transaction(database) as writer:
        writer.put_heartbeats([WorkerRow("here", "index", time.time(), 1, 0, "pay.docx was refused.")], [])
    readers = LogReader(database), LogReader(database, Reach(("wiki",), "ada", with_withdrawn=False))
    reasons = [Activity(reader).obstacle("index") for reader in readers]
    assert reasons == ["pay.docx was refused.", "The worker index is unhealthy."]
