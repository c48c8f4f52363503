"""What makes one revision differ from another, and which earlier work a run can keep."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from docsaga.coordinator.documents import access
from docsaga.coordinator.documents.layout import ancestry
from docsaga.coordinator.documents.state import DocumentRun, DocumentStage, DocumentState
from docsaga.coordinator.saga.signals import REJECTED
from docsaga.events.conversion import Dependencies
from docsaga.events.history import RunQueued
from docsaga.events.plans import Plan, Step
from docsaga.events.values import Document

MIXED = "mixed"
"""The fingerprint of a document whose destinations have different conversions. It is never current."""


def same_content(one: Document, other: Document) -> bool:
    return (one.original.sha256, one.pipeline) == (other.original.sha256, other.pipeline)


def fingerprint(steps: Iterable[Step]) -> str:
    """Of all that decides a revision's results. Retries, timeouts and destinations do not."""
    return _fingerprint(tuple(step for step in steps if not step.per_destination))


def fingerprint_of(state: DocumentState) -> str:
    """Of what has made the committed revision. `is_current` judges that without the document's events."""
    assert state.committed is not None
    stages = state.committed.stages
    return MIXED if has_older_conversion(state) else _of_work((stage.step for stage in stages.values()), stages)


def has_older_conversion(state: DocumentState) -> bool:
    """Whether a destination was left out of a run that converted the file again, and so has other files."""
    if (committed := state.committed) is None:
        return False
    latest = committed.stages.get("convert")
    # A mirror's earlier revisions are in destinations that it no longer names, and that `sync` would never renew.
    deliveries = (
        each for each in state.delivered.values() if each.revision == committed.number or not state.is_mirrored
    )
    uploads = (stage for each in deliveries for stage in each.uploads.values())
    others = {each for stage in uploads for each in stage.sources if each is not latest and each.step.name == "convert"}
    return bool(others and latest and _dependencies(latest) and any(_files(each) != _files(latest) for each in others))


class Changes(NamedTuple):
    """Between what made a revision and a plan: the names of settings and of engines, and whether any step differs."""

    settings: list[str]
    engines: list[str]
    steps: bool


def is_current(made_by: str, plan: Plan) -> bool:
    """Whether the plan would give the same results as the work with this fingerprint has."""
    changes = changes_since(made_by, plan)
    return made_by == fingerprint(plan.steps) if changes is None else not any(changes)


def changes_since(made_by: str, plan: Plan) -> Changes | None:
    """None if the fingerprint or the plan names no dependencies."""
    steps, _, dependencies = made_by.partition(" ")
    today = next((step.dependencies for step in plan.steps if step.dependencies), None)
    if not dependencies or today is None:
        return None
    then = msgspec.json.decode(dependencies, type=Dependencies)
    then = Dependencies() if then.hold_under(today) else then  # That is usual, and quicker to tell for all at once.
    return Changes(
        [each[0] for each in then.settings if not Dependencies(settings=(each,)).hold_under(today)],
        [each[0] for each in then.engines if not Dependencies(engines=(each,)).hold_under(today)],
        steps != fingerprint(map(_without_version, plan.steps)),
    )


def engines_in(fingerprints: Iterable[str]) -> frozenset[str]:
    """The names of those that `is_current` compares."""
    found = filter(None, (each.partition(" ")[2] for each in fingerprints))
    return frozenset(name for each in found for name, _ in msgspec.json.decode(each, type=Dependencies).engines)


def would_repeat(stage: DocumentStage, step: Step) -> bool:
    """Whether the step's program and settings would give the output that the stage has."""
    if step.dependencies and (dependencies := _dependencies(stage)):
        return dependencies.hold_under(step.dependencies)
    return step.version == stage.step.version


def is_sure_to_repeat(stage: DocumentStage, step: Step) -> bool:
    """A plan that does not name the engines must have the very same settings, since some of those choose an engine."""
    names_engines = step.dependencies is not None and bool(step.dependencies.engines)
    return would_repeat(stage, step) and (names_engines or step.version == stage.step.version)


def is_outdated(state: DocumentState, plan: Plan) -> bool:
    """Not after a rejection, nor while a revision under this very plan waits: it would be asked about again."""
    committed = state.committed
    if is_rejected(state, plan):
        return False
    if state.run and state.run.state == "waiting" and _is_like(state.run, plan):
        return False
    return committed is not None and not is_current(fingerprint_of(state), plan)


def is_superseded(state: DocumentState) -> bool:
    """Whether the queued run is for a newer revision than the latest run, and not just for further destinations."""
    run, queued = state.run, state.queued
    if run is None or queued is None:
        return False
    if queued.reconvert == "always" or (queued.document and not same_content(queued.document, run.document)):
        return True
    if access.has_changed(run.document, queued.document, queued.plan):
        return True
    return queued.reconvert == "outdated" and not _is_like(run, queued.plan)


def is_rejected(state: DocumentState, plan: Plan) -> bool:
    """By a signal, which outlasts the steps, or by a deadline, which does not. Both outlast the working copy."""
    run = state.run and (state.run.interrupted or state.run)
    if run is None or run.problem is None:
        return False
    has_expired = run.problem.code == "deadline" and run.refused
    return run.problem.code == REJECTED or (has_expired and _is_like(run, plan))


def refusal_holds(state: DocumentState, plan: Plan) -> bool:
    """A refusal lasts as long as the steps and the settings that gave it."""
    run = state.run
    if run is None or not run.refused:
        return False
    limits = ({step.limits for step in each.steps} for each in (plan, run.plan))
    return fingerprint(plan.steps) == fingerprint(run.plan.steps) and next(limits) == next(limits)


def revision_for(state: DocumentState, wanted: RunQueued, content: Document, *, has_copy: bool) -> int:
    """`has_copy` says that the working copy of this content is intact, and with it any conversion."""
    last, committed = state.run, state.committed
    if wanted.given and wanted.given.revision:
        return max(state.revisions + 1, wanted.given.revision)
    if last is None or state.deleting:
        # A path that comes back goes on counting, so that a late undo of its past cannot erase its present.
        return (state.revisions if content.mirrored else state.last_reviewed) + 1
    is_another_try = same_content(last.document, content) and not (committed and committed.number == last.revision)
    # A signal that names a revision must not fit a conversion that its sender has not seen.
    is_outdated_try = is_another_try and _has_outdated_conversion(state, wanted.plan)
    needs_new_number = last.revision <= state.last_reviewed and (wanted.reconvert or not has_copy or is_outdated_try)
    if is_another_try and not (committed and wanted.reconvert == "always") and not needs_new_number:
        return last.revision
    if committed and same_content(committed.document, content) and not (wanted.reconvert or is_outdated_try):
        return committed.number
    return state.revisions + 1


def kept_work(state: DocumentState, wanted: RunQueued, copy: Document, revision: int) -> dict[str, DocumentStage]:
    """By step name, the earlier stages that the run need not repeat."""
    last, committed = state.run, state.committed
    if last is None or state.deleting or wanted.reconvert == "always":
        return {}
    committed_stages = committed.stages if committed else {}
    is_update = wanted.reconvert == "outdated"
    shares_work = committed and (
        revision == committed.number or (wanted.reconvert and same_content(committed.document, copy))
    )
    is_resumed = last.revision == revision and not _has_outdated_conversion(state, wanted.plan)
    candidates = [committed_stages if shares_work else {}, last.work if is_resumed else {}]
    ancestors, uploads = ancestry(wanted.plan.steps), {step.name for step in wanted.plan.steps if step.per_destination}
    steps = {step.name: step for step in wanted.plan.steps}
    kept: dict[str, DocumentStage] = {}
    for step in wanted.plan.steps:
        inputs = ancestors[step.name] - uploads
        for stage, work in ((each[step.name], each) for each in candidates if step.name in each):
            # Steps that are to run again, or that a failed run has done again, give results that it has not seen.
            unseen = {name for name in inputs if name not in kept or kept[name] is not work.get(name)}
            if is_update and (unseen or not _is_same_work(stage, step)):
                continue
            are_alike = all(name in work and _is_same_work(work[name], steps[name]) for name in unseen)
            if not (are_alike or (committed and revision == committed.number)):
                continue
            if not step.repeatable and access.has_changed(stage.document, copy, wanted.plan):
                # A step must hear of the new access. But what a person has approved is not asked about again.
                is_same_text = "convert" in kept or "convert" not in ancestors[step.name] or wanted.given
                if not (stage.key in state.signals and is_same_text):
                    continue
            has_products = stage.state == "done" and not stage.step.undo and _has_products(state, stage, copy)
            if (committed_stages.get(step.name) is stage and not step.repeatable) or (
                has_products and ancestors[step.name] <= kept.keys()
            ):
                kept[step.name] = stage
    return kept


def lacks_a_result(state: DocumentState, plan: Plan, kept: Mapping[str, DocumentStage], omits: Iterable[str]) -> bool:
    """Whether a step that is to run comes after a kept one whose result has been pruned."""
    ancestors, idle = ancestry(plan.steps), {*kept, *omits}
    running = (step for step in plan.steps if not (step.per_destination or step.name in idle))
    inputs = {name for step in running for name in ancestors[step.name] if name in kept}
    results = (task.output.get("result") for name in inputs for task in kept[name].tasks if task.output)
    keys = (str(each.get("key")) for each in results if isinstance(each, dict))
    return any(key.startswith(f"{state.id}/") and key.split("/")[1] not in state.held for key in keys)


def reused_keys(
    state: DocumentState, plan: Plan, copy: Document, revision: int, kept: Mapping[str, DocumentStage]
) -> dict[str, int]:
    """Work that cannot be undone keeps its idempotency keys in a new run, unless it or its input has changed."""
    last = state.run
    if last is None or last.revision != revision or last.document != copy:
        return {}
    # The latest run may have done again what is now kept from the committed revision.
    unchanged = {name for name, stage in kept.items() if stage is last.work.get(name)}
    ancestors, key_runs = ancestry(plan.steps), {}
    for step in plan.steps:
        earlier = last.work.get(step.name)
        is_repeated = earlier and not earlier.step.undo and _is_same_work(earlier, step)
        if earlier and is_repeated and step.name not in kept and ancestors[step.name] <= unchanged:
            key_runs[step.name] = earlier.key_run
            unchanged.add(step.name)
    return key_runs


def _has_outdated_conversion(state: DocumentState, plan: Plan) -> bool:
    """One that the latest run has made and never delivered. It may have content that today's would leave out."""
    stage = state.run.work.get("convert") if state.run else None
    if stage is None or stage.state != "done" or (state.committed and state.committed.stages.get("convert") is stage):
        return False
    return any(step.name == "convert" and not would_repeat(stage, step) for step in plan.steps)


def _has_products(state: DocumentState, stage: DocumentStage, copy: Document) -> bool:
    is_of_copy = stage.document is not None and stage.document.submission == copy.submission
    return is_of_copy and copy.submission in state.held and stage.run > state.damaged.get(copy.submission, 0)


def _is_like(run: DocumentRun, plan: Plan) -> bool:
    return is_current(_of_work(run.plan.steps, run.work), plan)


def _is_same_work(stage: DocumentStage, step: Step) -> bool:
    return would_repeat(stage, step) and _identity(replace(stage.step, version=step.version)) == _identity(step)


def _of_work(steps: Iterable[Step], stages: Mapping[str, DocumentStage]) -> str:
    """A conversion that names its dependencies is known by those, and not by the version of its step."""
    if dependencies := _dependencies(stages.get("convert")):
        return f"{fingerprint(map(_without_version, steps))} {msgspec.json.encode(dependencies).decode()}"
    return fingerprint(steps)


def _dependencies(stage: DocumentStage | None) -> Dependencies | None:
    output = stage.output if stage and stage.step.dependencies else None
    return msgspec.convert(output.get("dependencies"), Dependencies | None) if isinstance(output, dict) else None


def _files(conversion: DocumentStage) -> set[tuple[str, str]]:
    """The name and digest of each that it has made for destinations, to which the descriptions never go."""
    output = conversion.output if isinstance(conversion.output, dict) else {}
    fields = (field for name, field in output.items() if name != "descriptions")
    items = (item for field in fields for item in (field if isinstance(field, list) else [field]))
    return {(item["name"], item["sha256"]) for item in items if isinstance(item, dict) and "sha256" in item}


@lru_cache(64)
def _without_version(step: Step) -> Step:
    return replace(step, version="", dependencies=None) if step.dependencies else step


@lru_cache(64)
def _fingerprint(steps: tuple[Step, ...]) -> str:
    return hashlib.sha256("\n".join(sorted(map(_identity, steps))).encode()).hexdigest()[:16]


def _identity(step: Step) -> str:
    # Functions are named from the project's folder, so that moving it outdates nothing.
    code = step.code
    functions = [(each or "").removeprefix(code.folder) for each in (code.handler, code.undo)] if code else []
    return repr((step.name, step.version, sorted(step.after), step.each, step.undo, functions))
