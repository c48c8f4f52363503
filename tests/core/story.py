"""Given, when, then, for one saga. Commands are named `stage:item`, and `undo stage:item`."""

from itertools import count

import msgspec
from msgspec.structs import replace

from docsaga.coordinator.documents.commands import LogIdentity
from docsaga.coordinator.documents.decide import Audit, DeadLetter
from docsaga.coordinator.documents.reaction import react
from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.summary import summarize
from docsaga.events.bus import names
from docsaga.events.command_id import CommandId
from docsaga.events.commands import Command, decode_commands
from docsaga.events.plans import Destination, Plan, Retry, Step
from docsaga.events.replies import Deferred, Failed, Heartbeat, Succeeded, Waiting
from docsaga.events.requests import Reconvert, Signal, Submit
from docsaga.events.values import Document, File

RETRY = Retry(attempts=3, first_delay_seconds=10, longest_delay_seconds=15)
CONVERT = Step("convert", "convert", RETRY, 100, repeatable=True, splits=True, version="1")
PICTURES = Step("pictures", "upload", RETRY, 100, each="convert.pictures", per_destination=True, undo=True)
MARKDOWN = replace(PICTURES, name="markdown", each="convert.markdown", after=("pictures",), overwrites=True)


def own_step(name, **options):
    return Step(name, name, RETRY, 100, **{"after": ("convert",), **options})


class Story:
    def __init__(self, steps=(CONVERT, PICTURES, MARKDOWN), projection=None):
        self.saga, self.now = DocumentState("doc"), 1000.0
        self.steps, self.projection = tuple(steps), projection
        self.commands = {}
        """The latest under each name."""
        self.sent, self.messages, self.events, self.refusal = [], [], [], None
        """What the last input led to."""
        self._numbers = count()

    def when(self, *inputs):
        reaction = react(self.saga, inputs, self.now, lambda: 0.5, LogIdentity("log", {}))
        self.events, self.messages = reaction.events, reaction.messages
        self.refusal = next((problem.code for problem in reaction.refusals.values()), None)
        self.sent = []
        for command in (
            each for one in self.messages if names.worker_of(one.route) for each in decode_commands(one.body)
        ):
            parts = CommandId.parse(command.id)
            self.sent.append(name := f"{'undo ' * (parts.action == 'undo')}{parts.stage}:{parts.item}")
            self.commands[name] = command
        return self

    def then_sends(self, *commands):
        assert sorted(self.sent) == sorted(commands), self.sent
        return self

    def then_is(self, state):
        assert self.saga.state == state, self.saga.state
        return self

    @property
    def summary(self):
        return summarize(self.saga)

    def submit(self, *destinations, content="a", **fields):
        submission = fields.pop("submission", f"s{next(self._numbers)}")
        omits = fields.pop("omits", ())
        places = tuple(Destination(name, name, f"{name}:/", omits) for name in destinations or ("azure", "ibm"))
        original = File("a.docx", f"doc/{submission}/{content}", content, 1, "")
        mirrored, access = fields.pop("mirrored", None), fields.pop("access", None)
        document = Document("a.docx", "default", submission, original, mirrored=mirrored, access=access)
        return self.request(Submit, document=document, plan=Plan(self.steps, places, self.projection), **fields)

    def request(self, kind, request_id=None, **fields):
        return self.when(kind(saga_id="doc", request_id=request_id or f"r{next(self._numbers)}", **fields))

    def reconvert(self, **fields):
        return self.request(Reconvert, plans={"default": Plan(self.steps, (), self.projection)}, **fields)

    def converted(self, pictures=1, **fields):
        """Also answers the claims that follow, if they are asked for."""
        folder = f"doc/{self.commands['convert:0'].document.submission}/"
        names = ["a.md", *(f"pictures/{number}.png" for number in range(pictures))]
        files = [msgspec.to_builtins(File(name, folder + name, name, 1, "")) for name in names]
        return self.succeeded("convert:0", output={"markdown": files[0], "pictures": files[1:]}, **fields).claimed()

    def claimed(self, **claim):
        """`sent` goes on to hold the other commands that went out with the claims."""
        claims = [self.commands[name] for name in self.sent if name.startswith("claim.")]
        others, messages = [name for name in self.sent if not name.startswith("claim.")], self.messages
        if claims:
            self.when(*(Succeeded(each.id, {"folder": each.target.prefix, **claim}) for each in claims))
            self.sent, self.messages = self.sent + others, messages + self.messages
        return self

    def succeeded(self, *commands, **fields):
        return self.when(*(Succeeded(self._id(each), **fields) for each in commands))

    def failed(self, command, kind="permanent", acted=True, code="broke"):
        return self.when(Failed(self._id(command), code, "It broke.", kind, acted))

    def waits(self, *commands, **fields):
        return self.when(*(Waiting(self._id(each), **fields) for each in commands))

    def signal(self, step="review", *, result=None, **fields):
        """`result` stands for the content, and names the submission that has it."""
        submission = fields.pop("submission", result)
        file = result and File("result.json", f"doc/{submission}/{result}", result, 1, "application/json")
        return self.request(Signal, step=step, result=file, **fields)

    def deferred(self, command):
        return self.when(Deferred(self._id(command), "unwell", acted=False))

    def dead_lettered(self, command, reason):
        return self.when(DeadLetter(self._id(command), "queue", reason))

    def began(self, command):
        return self.when(Heartbeat(self._id(command), working_seconds=0))

    def after(self, seconds):
        self.now += seconds
        return self.when()

    def audited(self, seconds_later, *, drained=(), held=()):
        self.now += seconds_later
        queues = {names.command_queue(worker): self.now - 30 for worker in drained}
        return self.when(Audit(self.now, queues, frozenset(map(self._id, held)), 30))

    def all_goes_well(self):
        while self.saga.has_commands_out:
            stage, task, action = next(each for each in self.saga.awaited() if not each[0].is_webhook)
            if stage.name == "convert":
                self.converted()
            else:
                output = {"folder": "doc/"} if stage.is_claim else {}
                self.when(Succeeded(self.saga.command_id(stage, task, action), output))
        return self

    def _id(self, command):
        return command.id if isinstance(command, Command) else self.commands[command].id


def given(*destinations, pictures=1, **options):
    """A document that has been converted."""
    return Story(**options).submit(*destinations).converted(pictures)
