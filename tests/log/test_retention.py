"""Checkpoints, pruned history and forgetting, in both databases. Each step may be a new process."""

import time
from itertools import count
from random import Random

import msgspec
import pytest
from msgspec import json
from msgspec.structs import replace
from sqlalchemy import exc, text

from docsaga.coordinator import checkpoints, pruning, replay
from docsaga.coordinator.batch import Batch
from docsaga.coordinator.committer import Committer
from docsaga.coordinator.documents.decide import PROCEED
from docsaga.events.commands import decode_commands
from docsaga.events.log import tables
from docsaga.events.log.reading import LogReader
from docsaga.events.log.vacuum import is_vacuum_due, vacuum
from docsaga.events.log.writing import transaction
from docsaga.events.plans import Destination, Plan, Projection, Webhook
from docsaga.events.replies import RECORD_REMOVED, Failed, Park, Succeeded
from docsaga.events.requests import Cancel, Delete, Submit, Unsubscribe
from docsaga.events.retraction import Retraction
from docsaga.events.values import Document, File, Mirrored
from tests.core.story import CONVERT, MARKDOWN, PICTURES
from tests.log.test_contract import commit, committer_of

ID = "zelda-docx"


class Mirror:
    """One mirrored document, with workers that answer at once."""

    def __init__(self, database):
        self.database, self.reader, self.committer = database, LogReader(database), committer_of(database)
        self.commands, self.projection, self._numbers = {}, None, count(1)

    def edit(self, **fields):
        number = next(self._numbers)
        original = File("zelda.docx", f"{ID}/s{number}/digest-{number}", f"digest-{number}", 1, "")
        document = Document("zelda.docx", "default", f"s{number}", original, mirrored=Mirrored("drive", "zelda.docx"))
        plan = Plan((CONVERT, PICTURES, MARKDOWN), (Destination("d", "d", "d:/", stem="zelda.docx"),), self.projection)
        fields = {"asked_at": time.time(), **fields}
        return Submit(saga_id=ID, request_id=f"edit-{number}", document=document, plan=plan, **fields)

    def give(self, *words, refuses="nothing"):
        """Returns the reaction to the words themselves."""
        first = committed = commit(self.committer, *words)
        while replies := [self._answer(each, refuses) for each in self._take(committed) if each.step != "notify.chat"]:
            committed = commit(self.committer, *replies)
        return first.reaction

    def edited(self, times):
        requests = [self.edit() for _ in range(times)]
        for request in requests:
            self.give(request)
        return requests

    def restart(self):
        self.committer = committer_of(self.database)

    def prune(self, before=None):
        now = time.time()
        return pruning.prune(
            self.database, list(pruning.with_old_events(self.database, before or now)), before or now, now, None
        )

    def tick(self, *, is_confirmed=True, seconds_later=0):
        with transaction(self.database) as writer:
            writer.clear_outbox() if is_confirmed else None
        batch = Batch()
        batch.inputs[ID].append(PROCEED)
        return Committer(self.database, lambda: time.time() + seconds_later, Random()).commit(batch, claim_seconds=0)

    def forget(self, **options):
        self.give(Delete(saga_id=ID, request_id=f"forget-{next(self._numbers)}", forget=True), **options)
        return self.tick().forgotten

    @property
    def summary(self):
        return self.reader.statuses([ID])[ID].summary

    def dump(self):
        with self.database.reading() as connection:
            return repr([connection.execute(table.select()).all() for table in tables.metadata.sorted_tables])

    def scalar(self, query):
        with self.database.reading() as connection:
            return connection.scalar(text(query))

    def require_agreement(self):
        assert [each.differences for each in replay.check(self.database) if each.differences] == []

    def _take(self, committed):
        messages = (each for each in committed.reaction.messages if each.type == "command")
        commands = [command for message in messages for command in decode_commands(message.body)]
        self.commands |= {each.id.partition(":")[2]: each for each in commands}
        return commands

    def _answer(self, command, refuses):
        if refuses in command.id:
            return Failed(command.id, "rejected", "It was refused.", "permanent")
        if command.step == "convert":
            folder, digest = f"{ID}/{command.document.submission}/", command.document.original.sha256
            markdown, picture = (File(name, folder + name, digest + name, 1, "") for name in ("a.md", "pictures/1.png"))
            return Succeeded(command.id, msgspec.to_builtins({"markdown": markdown, "pictures": [picture]}))
        return Succeeded(command.id, {"folder": ""} if command.step == "claim" else {RECORD_REMOVED: command.forget})


@pytest.fixture
def mirror(database):
    return Mirror(database)


def undos_in(reaction):
    commands = (
        each for message in reaction.messages if message.type == "command" for each in decode_commands(message.body)
    )
    return [(each.step, each.item["name"]) for each in commands if each.action == "undo" and each.step != "copy"]


def test_what_a_new_process_loads_does_not_grow_with_the_revisions(mirror):
    def loaded():
        latest = mirror.scalar("SELECT version FROM checkpoints")
        return mirror.scalar("SELECT length(data) FROM checkpoints"), len(mirror.reader.events(ID, latest))

    mirror.projection = Projection("record", "convert")
    mirror.edited(25)
    size, _ = loaded()
    mirror.edited(25)
    assert loaded()[0] < 1.2 * size
    assert loaded()[1] < 50 < mirror.summary.version / 20
    mirror.require_agreement()


def test_a_late_upload_of_a_retired_run_is_undone_again(mirror):
    mirror.edited(8)
    with mirror.database.snapshot() as connection:
        assert (2, "pictures.d") not in checkpoints.load(connection, [ID])[ID].stages
    mirror.restart()
    reaction = mirror.give(Succeeded(mirror.commands["2:pictures.d:0:do:1"].id))
    assert undos_in(reaction) == [("pictures", "zelda.docx.pictures/2-2/1.png")]
    mirror.require_agreement()


@pytest.mark.parametrize("prunes", [False, True])
def test_a_repeat_of_a_retired_request_does_nothing_and_gets_the_same_answer(mirror, prunes):
    [submit], delete, cancel = mirror.edited(1), Delete(saga_id=ID, request_id="d"), Cancel(saga_id=ID, request_id="c")
    refusal = mirror.give(cancel).refusals[ID, "c"]
    mirror.give(delete)
    mirror.edited(6)
    assert not prunes or mirror.prune()
    mirror.restart()
    again = mirror.give(submit, delete, cancel).refusals[ID, "c"]
    assert again == refusal or (prunes and again.code == refusal.code)
    assert (mirror.summary.state, mirror.summary.revision) == ("completed", 7)
    mirror.require_agreement()


def test_a_request_that_was_recalled_is_still_known_when_a_late_reply_loads_the_whole_state(mirror):
    mirror.edited(1)
    mirror.give(delete := Delete(saga_id=ID, request_id="d"))
    mirror.edited(4)
    mirror.prune()
    commit(mirror.committer, mirror.edit(), delete)
    commit(mirror.committer, delete, Succeeded(mirror.commands["1:convert:0:do:1"].id))
    assert mirror.summary.state == "running"


def test_a_document_goes_on_after_its_history_is_pruned(mirror):
    mirror.edited(3)
    middle, version = time.time(), mirror.summary.version
    mirror.edited(3)
    summary = mirror.summary
    assert mirror.prune(middle) == {ID: version}
    assert mirror.reader.recorded(ID)[0][0] == version + 1
    assert mirror.summary == replace(summary, version=summary.version + 1)
    assert mirror.prune(middle) == {}
    assert mirror.prune() and not mirror.prune()
    mirror.give(mirror.edit(), refuses="markdown.d:0:do")
    assert mirror.commands["7:markdown.d:0:undo:1"].target.restore.file.sha256 == "digest-6a.md"
    assert undos_in(mirror.give(Delete(saga_id=ID, request_id="delete"))) == [("markdown", "zelda.docx.md")]
    assert "6:pictures.d:0:undo:1" in mirror.commands
    assert mirror.summary.state == "deleted"
    mirror.require_agreement()


def test_a_run_in_flight_keeps_its_events_and_its_coordinator_notices_the_prune(mirror):
    mirror.edited(4)
    version = mirror.summary.version
    [convert] = mirror._take(commit(mirror.committer, mirror.edit()))
    assert mirror.prune() == {ID: version}
    mirror.give(mirror._answer(convert, "nothing"), Succeeded(mirror.commands["1:pictures.d:0:do:1"].id))
    assert (mirror.summary.state, mirror.summary.revision) == ("completed", 5)
    mirror.require_agreement()


def test_a_late_write_of_a_pruned_run_is_retracted_and_the_markdown_is_put_right(mirror):
    mirror.edited(8)
    mirror.prune()
    reaction = mirror.give(*(Succeeded(mirror.commands[f"2:{step}.d:0:do:1"].id) for step in ("pictures", "markdown")))
    retractions = [json.decode(each.body, type=Retraction) for each in reaction.messages if each.type == "retraction"]
    assert retractions[0] == Retraction(f"{ID}:2:pictures.d:0:do:1", held=("s8",))
    assert ("markdown", "zelda.docx.md") in undos_in(reaction)
    assert mirror.commands["7:markdown.d:0:undo:2"].target.restore.file.sha256 == "digest-8a.md"


def test_the_database_refuses_to_alter_any_event_or_to_delete_one_that_no_baseline_covers(mirror):
    mirror.edited(2)
    mirror.prune()
    for statement in ("UPDATE events SET data = '{}'", "DELETE FROM events"):
        with pytest.raises(exc.DBAPIError, match="append-only"), mirror.database.engine.begin() as connection:
            connection.execute(text(statement))


def test_a_checkpoint_that_is_wrong_is_found_and_one_that_is_unreadable_is_passed_over(mirror):
    def damage(value):
        with mirror.database.writing() as connection:
            connection.execute(text(f"UPDATE checkpoints SET data = {value}"))

    mirror.edited(4)
    damage("replace(data, 'zelda.docx', 'other.docx')")
    assert [each.differences for each in replay.check(mirror.database)] == [["its checkpoint differs"]]
    list(replay.rebuild(mirror.database))
    mirror.require_agreement()
    mirror.edited(1)
    damage("'{'")
    mirror.edited(1)
    assert (mirror.summary.state, mirror.summary.revision) == ("completed", 6)


@pytest.mark.parametrize("obstacle", ["pictures.d:0:undo", "copy", "record"])
def test_nothing_is_forgotten_until_every_undo_is_done(mirror, obstacle):
    mirror.projection = Projection("record", "convert")
    mirror.edited(1)
    assert mirror.forget(refuses=obstacle) == []
    said = repr((mirror.summary.error, mirror.summary.warnings))
    assert "It was refused." in said and "not_forgotten" in said
    assert mirror.give(request := mirror.edit()).refusals[ID, request.request_id].code == "forgetting"
    assert mirror.forget() == [ID]


def test_a_late_write_of_the_record_is_removed_again_before_the_document_goes(mirror):
    mirror.projection = Projection("record", "convert")
    mirror.edited(1)
    mirror.give(Delete(saga_id=ID, request_id="forget", forget=True))
    [again] = mirror._take(commit(mirror.committer, Succeeded(mirror.commands["0:record:0:do:1"].id)))
    assert again.forget and mirror.tick().forgotten == []
    mirror.give(mirror._answer(again, "nothing"))
    assert mirror.tick().forgotten == [ID]


def test_the_outcome_leaves_the_outbox_first_and_a_webhook_gets_one_attempt(mirror):
    mirror.give(mirror.edit(webhooks=(Webhook("chat", ("deleted",)),)))
    mirror.give(Delete(saga_id=ID, request_id="forget", forget=True))
    assert mirror.tick(is_confirmed=False, seconds_later=60).forgotten == []
    assert mirror.tick().forgotten == []
    assert mirror.tick(seconds_later=60).forgotten == [ID]


def test_a_forgotten_document_is_in_no_table_and_no_old_message_brings_it_back(mirror):
    retired, *_, recent = mirror.edited(5)
    late, anonymous = mirror.edit(), mirror.edit(anonymous=True, asked_at=time.time() + 60)
    mirror.give(Park("a", "queue", "missing", "The store has no object 'hr/zelda.docx'.", "queue docsaga.parked"))
    mirror.give(Park("b", "queue", "missing", "The store has no object 'not-zelda.docx'.", "queue docsaga.parked"))
    assert mirror.forget() == [ID]
    mirror.restart()
    for old in (late, anonymous, *(replace(each, asked_at=time.time() + 60) for each in (retired, recent, late))):
        reaction = mirror.give(old)
        assert reaction.refusals[ID, old.request_id].code == "forgotten"
        assert decode_commands(reaction.unstored[0].body)[0].item == old.document.submission
    reaction = mirror.give(Succeeded(mirror.commands["5:markdown.d:0:do:1"].id), Cancel(saga_id=ID, request_id="c"))
    assert json.decode(reaction.unstored[0].body, type=Retraction).forgotten
    assert not any(each in mirror.dump().replace("not-zelda", "") for each in ("zelda", "digest-"))
    assert len(mirror.reader.dead_letters()) == 1
    mirror.require_agreement()


def test_a_new_submission_after_a_forget_shares_no_number_and_no_key_with_the_old_document(mirror):
    [old] = mirror.edited(1)
    mirror.forget()
    mirror.give(late := Delete(saga_id=ID, request_id="late"))
    before, mirror.commands = mirror.commands, {}
    mirror.edited(2)
    mirror.restart()
    mirror.give(old, late, Delete(saga_id=ID, request_id="forget-2", forget=True))
    assert before.keys().isdisjoint(mirror.commands)
    assert (mirror.summary.state, mirror.summary.outputs[0].revision) == ("completed", 3)
    assert mirror.commands["2:pictures.d:0:do:1"].item["name"] != before["1:pictures.d:0:do:1"].item["name"]
    assert mirror.commands["2:markdown.d:0:do:1"].target.fence > before["1:markdown.d:0:undo:1"].target.fence
    mirror.require_agreement()
    assert mirror.prune() and mirror.forget() == [ID]


def test_a_forget_by_age_spares_a_document_that_has_come_back(mirror):
    mirror.edited(1)
    reaction = mirror.give(Delete(saga_id=ID, request_id="retention", forget=True, if_deleted=True))
    assert (reaction.refusals[ID, "retention"].code, mirror.summary.state) == ("not_deleted", "completed")


def test_a_removed_webhooks_backlog_ends(mirror):
    for _ in range(3):
        mirror.give(mirror.edit(webhooks=(Webhook("chat", ("completed",)),)))
    mirror.give(Failed(mirror.commands["0:notify.chat:0:do:1"].id, "webhook_failed", "It will be tried again."))
    before = mirror.summary
    mirror.give(Unsubscribe(saga_id=ID, request_id="u", names=("chat",)))
    assert (len(before.warnings), mirror.summary.warnings, mirror.summary.updated_at) == (1, [], before.updated_at)
    assert mirror.reader.busy() == []
    mirror.give(mirror.edit(webhooks=(Webhook("chat", ("completed",)),)))
    assert mirror.commands["0:notify.chat:3:do:1"].summary.revision == 4


@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_the_vacuum_stays_due_over_a_restart_and_while_a_reader_has_the_old_pages(mirror):
    mirror.edited(2)
    with mirror.database.snapshot() as reader:
        assert reader.scalar(text("SELECT count(*) FROM events"))
        mirror.forget()
        assert "another program is reading it" in vacuum(mirror.database)
    mirror.database.close()
    assert is_vacuum_due(mirror.database)
    assert vacuum(mirror.database) is None and not is_vacuum_due(mirror.database)
