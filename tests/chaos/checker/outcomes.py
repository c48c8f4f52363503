"""Guarantees 1, 6 and 7: each request was answered rightly, and each document ended as its story must."""

from tests.chaos.checker.findings import Finding
from tests.chaos.corpus import NO_REQUESTS
from tests.chaos.files import POISONOUS

_VERDICTS = {"approve": "completed", "reject": "failed"}


class _Expectation:
    """Where a story leads. Of the log it takes only the state that each request met, which a race decides."""

    def __init__(self, document):
        self._document = document
        self.state = self.standing = self._verdict = None
        self._revision = self.signals = 0

    def follow(self, action, request):
        """Returns the code with which the request must be refused, if it must."""
        verb, _, revision = action.partition("~")
        if verb in _VERDICTS:
            return self._signal(verb, int(revision or self._revision), request)
        if verb == "reconvert" and request.met_pruned:
            return "pruned"
        if verb == "cancel" and request.met == "completed":
            return "completed"
        if verb in ("submit", "reconvert", "renew"):
            self._revision += 1
            self._start()
        elif verb == "retry" and request.met in ("cancelled", "failed"):
            self._start()
        elif verb == "cancel" and request.met in ("running", "waiting"):
            self.state = "cancelled"
            self.standing = None if self.standing == self._revision else self.standing
        elif verb in ("delete", "forget"):
            self.state, self.standing, self._revision = "deleted", None, 0
        return None

    def _start(self):
        self._verdict = None
        if self._revision >= self._document.file.fails_from:
            self.state = "failed"
        else:
            self._reach("waiting" if self._document.pipeline == "reviewed" else "completed")

    def _reach(self, state):
        self.state = state
        self.standing = self._revision if state == "completed" else self.standing

    def _signal(self, verdict, revision, request):
        if revision != self._revision:
            # The new revision has not started while the old one is being undone.
            return "not_waiting" if request.met == "compensating" else "old_revision"
        if self._verdict:
            return None if verdict == self._verdict else "already_signalled"
        if self.state != "waiting":
            return "not_waiting"
        self._verdict, self.signals = verdict, self.signals + 1
        self._reach(_VERDICTS[verdict])
        return None


def check(evidence, histories, files):
    for document in evidence.documents:
        yield from (Finding(rule, document.id, detail) for rule, detail in _story(document, histories, evidence))
    asked = {*(document.id for document in evidence.documents), *evidence.source}
    for subject, history in histories.items():
        if subject not in asked and history.events[0].get("code") != "malformed":
            yield Finding("unasked", history.id, f"It is neither a document nor nonsense: {history.events[0]}")
        for run in history.runs:
            if run.problem and not _may_fail(run, files):
                yield Finding("failed", history.id, f"Run {run.number} had only to wait, and failed: {run.problem}")


def _may_fail(run, files):
    if run.sha256 not in files:
        return run.problem["code"] == "unreadable"  # The file went just as `sync` was opening it.
    return run.revision >= files[run.sha256].fails_from or run.problem["code"] == "step_rejected"


def _story(document, histories, evidence):
    history, expected = histories[document.id], _Expectation(document)
    for place, (action, _) in enumerate(document.story):
        if action in NO_REQUESTS:
            continue
        answer, request = (each.get(f"{document.id}/{place}") for each in (evidence.answers, history.requests))
        if not (answer and request):
            yield "lost", f"Its {action} was {'not logged' if answer else 'never answered'}."
            return
        refusal, (kind, body) = expected.follow(action, request), answer
        told = body["error"]["code"] if kind == "refused" else None
        if told == "forgotten" and action == "forget":
            told = None  # The first answer was lost, and this is the answer to a repeat.
        if {told, request.refusal} != {refusal}:
            yield "answer", f"Its {action} must have the refusal {refusal}, not {told} ({request.refusal} in the log)."
    standing = history.standing and history.standing.revision
    if (history.state, standing) != (expected.state, expected.standing):
        yield "lost", f"It is {history.state} at revision {standing}, not {expected.state} at {expected.standing}."
    if (signals := len(history.of_type("SignalReceived"))) != expected.signals:
        yield "signal", f"{signals} signals acted, not {expected.signals}."
    if document.id.endswith(POISONOUS):
        reasons = {event["reason"] for event in history.of_type("CommandDeadLettered")}
        if reasons != {"delivery_limit"} or (history.runs[-1].problem or {}).get("code") != "dead_letter":
            yield "poison", "It did not fail as a dead letter."
