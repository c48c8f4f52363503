"""What a run did and found: in detail, and as a row of the table in docs/performance.md."""

from collections import Counter

from tests.chaos.checker.findings import HELD, LATE_MARKDOWN, LATE_WRITE, UNACCEPTED
from tests.chaos.corpus import NO_REQUESTS

_RECOVERIES = ("CommandResent", "CommandDeferred", "CommandDeadLettered", "LateEffectSeen")
_RETENTION = ("HistoryPruned", "ForgetRequested")


def counts(result):
    """By topic, how often each thing happened."""
    evidence = result.evidence
    histories = [each for each in evidence.histories().values() if each.state]
    events = [event for history in histories for event in history.events]
    actions = (action.partition("~")[0] for document in evidence.documents for action, _ in document.story)
    return {
        "documents": Counter(history.state for history in histories),
        "requests": Counter(action for action in actions if action not in NO_REQUESTS),
        "refusals": Counter(body["error"]["code"] for kind, body in evidence.answers.values() if kind == "refused"),
        "source changes": result.changes,
        "faults": result.struck,
        "wrong mounts": Counter(evidence.wrong_mounts),
        "recoveries": Counter(event["type"] for event in events if event["type"] in _RECOVERIES),
        "later revisions": Counter(fate for history in histories for fate in _later_revisions(history)),
        "waits": Counter(ending for history in histories for ending in _waits(history)),
        "retention": Counter(event["type"] for event in events if event["type"] in _RETENTION),
        "posts": Counter("taken" if post.is_taken else "turned away" for post in evidence.posts),
        "reads": Counter(sighting.place for sighting in evidence.sightings),
    }


def _later_revisions(history):
    for run in (each for each in history.runs if each.folders):
        if any(life.first.stood_at <= run.began < life.until and run is not life.first for life in history.lives):
            is_put_back = any(stage.startswith("markdown.") for stage in run.undone_at)
            fate = "completed" if run.stood_at else "rolled back" if is_put_back else "stopped"
            yield f"{fate} after prune" if run.is_after_prune else fate


def _waits(history):
    is_waiting = False
    for event in history.events:
        if event["type"] == "SignalReceived":
            yield "rejected" if "failure" in event else "approved" if is_waiting else "approved early"
            is_waiting = False
        elif event["type"] == "CompensationStarted" and is_waiting and event["goal"] != "failed":
            yield event.get("problem", {}).get("code", event["goal"])
        if event["type"] in ("WaitStarted", "RunStarted", "CompensationStarted"):
            is_waiting = event["type"] == "WaitStarted"
        elif event["type"] == "CommandSucceeded" and ":review:" in event["command_id"]:
            is_waiting = False


def details(result):
    for each in dict.fromkeys(result.findings + result.violations):
        yield f"{each.rule}: {each.saga_id} {each.detail}"
    for topic, counted in counts(result).items():
        yield f"{topic}: {counted.total()} ({', '.join(f'{name} {count}' for name, count in counted.most_common())})"
    yield f"violations in all: {len(result.violations)}"


def table(seed, result):
    done, found = counts(result), Counter(each.rule for each in result.findings)
    violations = Counter(each.rule for each in result.violations)
    revisions = done["later revisions"]
    columns = {
        "Seed": seed,
        "Documents": done["documents"].total(),
        "Source changes": done["source changes"].total(),
        "Faults": done["faults"].total(),
        "Revisions rolled back": revisions["rolled back"] + revisions["rolled back after prune"],
        "Waits": done["waits"].total(),
        "Dead letters": done["recoveries"]["CommandDeadLettered"],
        "Histories pruned": done["retention"]["HistoryPruned"],
        "Forgotten": sum(each.is_forgotten for each in result.evidence.histories().values()),
        "Lost": len({each.saga_id for each in result.violations if each.rule == "lost"}),
        # An orphan that the docs allow, and that its repair has left, is one like any other.
        "Orphans left": sum(violations.pop(rule, 0) for rule in ("orphaned", LATE_WRITE, UNACCEPTED)),
        "Orphans repaired": found[LATE_WRITE] - _count(result.after_repair, LATE_WRITE),
        "Copies pruned": found[UNACCEPTED] - _count(result.after_repair, UNACCEPTED),
        "Late Markdown": found[LATE_MARKDOWN],
        "Removals held": found[HELD],
        "Other violations": violations.total() - violations["lost"],
    }
    cells = (f"{value:,}" for value in columns.values())
    return [f"| {' | '.join(columns)} |", "|---" * len(columns) + "|", f"| {' | '.join(cells)} |"]


def _count(findings, rule):
    return sum(each.rule == rule for each in findings)
