import queue
import threading
from itertools import dropwhile

import pytest
from msgspec import json

from docsaga.events.bus import names
from docsaga.events.bus.interface import Message
from docsaga.events.bus.memory import MemoryBus
from docsaga.events.commands import Abort, Command
from docsaga.events.replies import Deferred, Failed, FromWorker, Heartbeat, Presence, Succeeded
from docsaga.events.retraction import Retraction
from docsaga.events.values import Document, File
from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.participant import Result
from docsaga.participants.runtime.pool import Concurrency
from docsaga.participants.runtime.sizing import Prefetch
from docsaga.participants.runtime.worker import Worker
from tests.site import eventually

QUEUE = names.command_queue("step")


def command(name, action="do", **fields):
    document = Document("a.docx", "default", "s", File("a.docx", "key", "digest", 1, ""))
    return Command(
        name, name.partition(":")[0], "step", action, 1, name, fields.pop("timeout_seconds", 60), document, **fields
    )


class Scripted:
    """A participant that does what the test says, with a worker around it and the coordinator's ear."""

    def __init__(self, act, threads):
        self.act, self.failing_check, self.performed, self.reasons = act, None, [], []
        self.bus, self.replies, self.heartbeats = MemoryBus(), queue.SimpleQueue(), []
        self.bus.subscribe(names.INBOX, self._hear, prefetch=10**6)
        self.worker = Worker("step", self, self.bus, Concurrency(threads, threads, 10))

    def perform(self, work):
        self.performed.append(work.command.id)
        return Result(self.act(work) or {})

    def check(self):
        if self.failing_check:
            raise self.failing_check

    def close(self):
        pass

    def _hear(self, envelope):
        words = json.decode(envelope.message.body, type=FromWorker | list[FromWorker] | Presence)
        for word in words if isinstance(words, list) else [words]:
            if isinstance(word, Heartbeat):
                self.heartbeats.append(word)
            elif isinstance(word, Presence):
                self.reasons.append(word.unwell)
            else:
                self.replies.put(word)

    def send(self, *command_ids, bulk=False, **fields):
        route = names.undo_queue("step") if fields.get("action") == "undo" else names.command_queue("step", bulk=bulk)
        self.bus.publish([Message(route, json.encode(command(each, **fields)), id=each) for each in command_ids])

    def reply(self):
        return self.replies.get(timeout=60)


@pytest.fixture
def serve():
    started = []

    def serve(act=lambda work: None, threads=1, start=True):
        started.append(scripted := Scripted(act, threads))
        if start:
            scripted.worker.start()
        return scripted

    yield serve
    for scripted in started:
        scripted.worker.stop(0)


def raising(error):
    def act(work):
        raise error

    return act


def test_a_refusal_says_that_nothing_was_done_only_on_a_first_delivery(serve):
    step = serve(raising(PermanentError("no", "No.", acted=False)), start=False)
    step.send("again")
    step.bus.subscribe(QUEUE, lambda _: None, prefetch=1).close()
    step.send("first")
    step.worker.start()
    assert [step.reply(), step.reply()] == [
        Failed("again", "no", "No.", "permanent", acted=True),
        Failed("first", "no", "No.", "permanent", acted=False),
    ]


def test_an_unexpected_exception_is_transient_and_its_words_go_nowhere(serve, capsys):
    step = serve(raising(KeyError("words of the document")))
    step.send("a")
    reply = step.reply()
    assert (reply.code, reply.kind) == ("internal", "transient")
    assert "words" not in reply.message + "".join(capsys.readouterr())


def test_an_error_with_a_failing_health_check_hands_everything_back_until_the_check_passes(serve):
    def act(work):
        if work.command.id == "a":
            step.failing_check = UnhealthyError("down", "The store is down.")
            raise TransientError("io", "It failed.")

    step = serve(act, start=False)
    step.send("a", "b")
    step.worker.start()
    assert {step.reply(), step.reply()} == {
        Deferred("a", "The store is down."),
        Deferred("b", "The store is down.", False),
    }
    step.send("c")
    assert (step.worker.health_problem, step.bus.depth(QUEUE).ready) == ("The store is down.", 1)
    step.failing_check = None
    assert step.reply() == Succeeded("c")


def test_long_work_sends_its_progress_and_an_abort_interrupts_it_and_skips_what_waits(serve):
    def act(work):
        work.report(3, 10)
        interrupted = threading.Event()
        work.on_abort(interrupted.set)
        interrupted.wait(60)
        raise TransientError("aborted", "Interrupted.")

    step = serve(act)
    step.send("running", "waiting")
    heartbeat = eventually(lambda: step.heartbeats)[0]
    assert (heartbeat.command_id, heartbeat.progress.done, heartbeat.progress.total) == ("running", 3, 10)
    step.bus.publish([Message("step", json.encode(Abort(("waiting", "running"))), names.CONTROL)])
    assert {each.command_id: each.acted for each in (step.reply(), step.reply())} == {"running": True, "waiting": False}
    assert step.performed == ["running"]


def test_a_normal_command_goes_before_bulk_ones_and_a_copy_of_one_in_hand_is_not_done_twice(serve):
    gate = threading.Event()
    step = serve(lambda work: gate.wait(60) and None)
    step.send("bulk-1", "bulk-2", bulk=True)
    eventually(lambda: step.performed)
    step.send("normal", "normal")
    gate.set()
    assert [step.reply().command_id for _ in range(3)] == step.performed == ["bulk-1", "normal", "bulk-2"]


def test_a_batch_is_acknowledged_only_when_all_its_commands_are_answered(serve):
    gate, came_back = threading.Event(), []
    step = serve(lambda work: work.command.id == "slow" and gate.wait(60) and None)
    step.bus.publish(
        [Message(QUEUE, json.encode([command(name) for name in names])) for names in ("ab", ["c", "slow"])]
    )
    assert [step.reply() for _ in range(3)] == list(map(Succeeded, "abc"))
    step.worker.stop(0)
    gate.set()
    step.bus.subscribe(QUEUE, came_back.append, prefetch=9)
    assert [json.decode(each.message.body)[0]["id"] for each in came_back] == ["c"]


def test_the_prefetch_follows_the_pace_of_the_work():
    prefetch = Prefetch()
    for _ in range(400):
        prefetch.note_finished(1)
    assert (prefetch.end_period(), prefetch.size) == (False, 128)
    assert (prefetch.end_period(), prefetch.size) == (True, 1)


def test_work_past_its_deadline_is_not_begun(serve):
    step = serve()
    step.send("late", expires_at=1)
    assert (step.reply().code, step.performed) == ("deadline", [])


def test_a_message_that_is_no_command_becomes_a_dead_letter(serve):
    step = serve()
    step.bus.publish([Message(QUEUE, b"{}")])
    eventually(lambda: step.bus.depth(names.DEAD).ready == 1)
    assert step.performed == []


def test_a_worker_that_stops_finishes_what_it_began_and_hands_the_rest_back(serve):
    gate = threading.Event()
    step = serve(lambda work: gate.wait(60) and None)
    step.send("begun", "waiting")
    eventually(lambda: step.performed)
    step.worker.stop_taking()
    gate.set()
    step.worker.stop(60)
    assert [type(step.reply()), step.reply(), step.bus.depth(QUEUE).ready] == [Deferred, Succeeded("begun"), 0]


def test_one_command_that_finds_its_service_unavailable_holds_up_no_other(serve):
    def act(work):
        if work.command.id == "odd":
            raise UnhealthyError("unavailable", "Its ledger is down.")

    step = serve(act, start=False)
    step.send("odd", "a", "b")
    step.worker.start()
    assert [step.reply() for _ in range(3)] == [Deferred("odd", "Its ledger is down."), Succeeded("a"), Succeeded("b")]
    assert step.worker.health_problem is None


def test_a_service_that_is_down_while_the_check_passes_gets_single_trials_and_its_reason_stays(serve):
    step = serve(raising(UnhealthyError("unavailable", "The ledger is down.")), start=False)
    step.send(*"abcdefgh")
    step.worker.start()
    assert [step.reply().command_id for _ in range(3)] == ["a", "b", "c"]
    step.send("a", "new")
    assert step.reply() == Deferred("d", "The ledger is down.")
    assert step.performed == [*"abcd"]
    assert set(dropwhile(lambda reason: reason is None, step.reasons)) == {"The ledger is down."}
    step.act = lambda work: None
    assert [step.reply() for _ in range(6)] == list(map(Succeeded, [*"efgh", "a", "new"]))
    assert step.reasons[-1] is None


def test_undos_go_before_other_work(serve):
    gate = threading.Event()
    step = serve(lambda work: gate.wait(60) and None)
    step.send("running", "waiting", *map(str, range(100)))
    eventually(lambda: step.performed)
    step.send("undo", action="undo")
    gate.set()
    assert [step.reply().command_id for _ in range(3)] == ["running", "undo", "waiting"]


def test_a_cancelled_command_far_back_in_the_queue_is_answered_while_slow_work_goes_on(serve):
    gate = threading.Event()
    step = serve(lambda work: gate.wait(60) and None)
    step.send("running", *map(str, range(100)))
    eventually(lambda: step.performed)
    step.bus.publish([Message("step", json.encode(Abort(("77",), urgent=True)), names.CONTROL)])
    reply = step.reply()
    assert (reply.command_id, reply.code, reply.acted, step.performed) == ("77", "aborted", False, ["running"])
    step.bus.subscribe(QUEUE, lambda _: None, prefetch=1)
    assert step.reply() == Deferred("10", "The worker is leaving this to others.", False)
    gate.set()


def test_a_worker_whose_store_is_full_carries_out_an_undo_behind_any_number_of_deliveries(serve):
    step = serve(start=False)
    step.failing_check = UnhealthyError("full", "The disk is full.")
    step.send(*map(str, range(1500)))
    step.send("undo", action="undo")
    step.worker.start()
    assert (step.reply(), step.performed, step.worker.health_problem) == (
        Succeeded("undo"),
        ["undo"],
        "The disk is full.",
    )
    step.bus.publish([Message("step", json.encode(Abort(("7",), urgent=True)), names.CONTROL)])
    eventually(lambda: getattr(step.reply(), "code", None) == "aborted")
    step.failing_check = None
    eventually(lambda: "0" in step.performed)


def test_a_check_that_only_a_command_can_cure_lets_each_command_be_judged(serve):
    def act(work):
        if work.command.id == "bad":
            raise PermanentError("rejected", "No.")
        if work.command.id != "cure":
            raise unmarked
        step.failing_check = None

    step = serve(act, start=False)
    step.failing_check = unmarked = UnhealthyError("unmarked", "It has no mark.")
    step.send(*"abcde", "bad")
    step.worker.start()
    assert [type(step.reply()) for _ in range(6)] == [*[Deferred] * 5, Failed]
    assert step.reasons[-1] == "It has no mark."
    step.send("cure")
    assert step.reply() == Succeeded("cure")
    eventually(lambda: step.reasons[-1] is None)


def test_a_command_that_is_retracted_is_undone_with_its_output_and_its_copy_erased(serve):
    undone, erasures = [], []
    step = serve(lambda work: {"row": 7} if work.command.action == "do" else undone.append(work.command.output))
    step.bus.subscribe(names.command_queue("intake"), erasures.append, prefetch=10)
    step.send("a:1:step:0:do:1", has_undo=True)
    step.reply()
    step.bus.publish([Retraction(each).message() for each in ("b:1:step:0:do:1", "a:1:step:0:do:1")])
    assert (step.reply().command_id, undone) == ("a:1:step:0:undo:1", [{"row": 7}])
    [erasure] = eventually(lambda: erasures)
    assert json.decode(erasure.message.body, type=Command).item == "s"
