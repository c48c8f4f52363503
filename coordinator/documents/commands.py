"""Builds the command for a task, from the state at the moment when it is sent."""

from collections.abc import Mapping
from itertools import islice
from typing import Any, Literal, NamedTuple

import msgspec

from docsaga.coordinator.documents.access import permissions_for
from docsaga.coordinator.documents.state import MAX_WRITTEN, RECORD, Delivery, DocumentStage, DocumentState
from docsaga.coordinator.documents.summary import describe_delivery, notices_of, summarize
from docsaga.coordinator.saga.stage import Task
from docsaga.events import summary
from docsaga.events.command_id import Action
from docsaga.events.commands import Command, Rendering, Restore, Target
from docsaga.events.front_matter import FrontMatter
from docsaga.events.values import DOCLING_SUFFIX, PICTURES, File, Notice, Output


class LogIdentity(NamedTuple):
    """What lets a worker tell this log's places and objects from others."""

    log_id: str
    marks: Mapping[str, str]
    """By location."""
    samples: Mapping[str, tuple[str, ...]] = {}
    """By location, some of the keys that were delivered to a folder before folders had marks."""


def build_command(
    state: DocumentState, stage: DocumentStage, task: Task, action: Action, identity: LogIdentity
) -> Command:
    step, delivery = stage.step, stage.delivery
    is_record = delivery is None and stage.key == RECORD
    document = stage.document or (state.committed.document if is_record and state.committed else state.document)
    assert document is not None
    item, outcome = (None, stage.items[task.index]) if stage.is_webhook else (stage.items[task.index], None)
    return Command(
        id=state.command_id(stage, task, action),
        saga_id=state.id,
        step=step.name,
        action=action,
        attempt=task.failures + 1,
        idempotency_key=f"{state.id}:{stage.key_run}:{stage.name}:{task.index}",
        timeout_seconds=step.timeout_seconds,
        document=document,
        revision=stage.revision,
        source=None if delivery else document.mirrored.path if document.mirrored else next(iter(state.sources), None),
        index=task.index if step.each else None,
        item=_upload_item(state, stage, delivery, item) if delivery else item,
        outputs={} if delivery else _record_outputs(state) if is_record else _outputs(stage, task.index),
        warnings=() if delivery else _warnings_before(stage),
        output=task.output if action == "undo" else None,
        deliveries=() if delivery else _deliveries_before(stage),
        fan_out=stage.fan_out,
        target=_target(state, stage, delivery, item, action, identity) if delivery else None,
        expires_at=stage.deadline("do") if step.deadline_seconds and action == "do" else None,
        summary=summarize(state, with_notifications=False) if is_record else outcome,
        traceparent=state.run.traceparent if state.run else None,
        approved_by={} if delivery else {each.name: list(each.approvers) for each in stage.inputs if each.approvers},
        has_undo=step.undo and action == "do" and not delivery,
        forget=is_record and state.forgetting and state.state == "deleted",
    )


def rendering_for(document_id: str, delivery: Delivery, name: str) -> Rendering | None:
    """For one of the delivery's files. None if it is delivered as it is."""
    if name.endswith(DOCLING_SUFFIX):
        return Rendering(delivery.pictures, is_docling=True) if delivery.pictures != PICTURES else None
    return rendering_of(document_id, delivery) if name.endswith(".md") else None


def rendering_of(document_id: str, delivery: Delivery) -> Rendering:
    """For its Markdown."""
    stage = delivery.uploads.get("markdown")
    if not (stage and stage.document and stage.document.mirrored):
        return Rendering(delivery.pictures)
    conversion = stage.sources[0]
    output = (conversion.tasks[-1].output or {}) if conversion.tasks else {}
    fields = FrontMatter(
        source=stage.document.mirrored.path,
        sha256=stage.document.original.sha256,
        id=document_id,
        revision=delivery.revision,
        engine=output.get("engine", ""),
        warnings=list(dict.fromkeys(warning.code for warning in conversion.warnings)),
    )
    return Rendering(delivery.pictures, fields.text(), msgspec.convert(output.get("properties"), File | None))


def _from_latest_copy(state: DocumentState, rendering: Rendering | None) -> Rendering | None:
    if rendering is None or (file := rendering.properties) is None:
        return rendering
    key = _key_in_latest_copy(state, msgspec.to_builtins(file))
    return msgspec.structs.replace(rendering, properties=msgspec.structs.replace(file, key=key))


def _upload_item(state: DocumentState, stage: DocumentStage, delivery: Delivery, item: Any) -> Any:
    """The file under its name in this delivery. A claim gets all of the delivery's files."""
    assert stage.order is not None
    if stage.is_claim:
        return [_upload_item(state, each, delivery, file) for each in delivery.uploads.values() for file in each.files]
    if stage.order.repair:
        item = {**item, "key": _key_in_latest_copy(state, item)}
    return item if delivery.pictures == PICTURES else {**item, "name": delivery.name_of(item)}


def _key_in_latest_copy(state: DocumentState, item: Any) -> str:
    """A working object is named by its digest, so a later conversion that made the same file has it too."""
    conversion = state.work.get("convert")
    if conversion is None or conversion.document is None:
        return str(item["key"])
    return f"{state.id}/{conversion.document.submission}/{item['sha256']}"


def _target(
    state: DocumentState, stage: DocumentStage, delivery: Delivery, item: Any, action: Action, identity: LogIdentity
) -> Target:
    order, location = stage.order, delivery.destination.location
    assert order is not None
    mode: Literal["write", "repair", "shared"] = "write"
    if delivery.shared and not stage.is_claim:
        mode = "shared"
    elif order.repair and not (item and delivery.folder + delivery.name_of(item) in order.overwrite):
        mode = "repair"
    fence = state.fences.get(location, 0) if action == "undo" or order.repair else delivery.fence
    mark = identity.marks.get(location)
    target = Target(delivery.destination.name, location, delivery.folder, mode, mark, identity.log_id, fence)
    if mark is None and location in identity.samples:
        target = msgspec.structs.replace(target, sample=identity.samples[location])
    if delivery.destination.stem:
        target = msgspec.structs.replace(target, is_mirror=True)
    if action == "do" and not stage.is_claim and (permissions := permissions_for(state, delivery)):
        target = msgspec.structs.replace(target, permissions=permissions)
    elif action == "do" and mode == "write" and delivery.destination.pictures and stage.step.name == "pictures":
        # Pictures that are taken over are there already, and someone may have replaced one since they were read.
        target = msgspec.structs.replace(target, mode="repair")
    if not stage.is_claim and not stage.step.overwrites:
        return target
    ours = [each for each in state.committed_in(location) if not each.shared]
    here = [each for each in ours if each.folder == delivery.folder]
    if stage.is_claim:
        replaced = [] if action == "undo" or (order.repair and not target.is_mirror) else here
        names = tuple(name for each in replaced for name in _overwritten(each))
        held = tuple(each.folder for each in ours)
        written = tuple(digest for each in replaced for digest in each.digests().values() if digest)
        target = msgspec.structs.replace(target, held=held, back_up=names, written=written)
        return msgspec.structs.replace(target, rendering=rendering_of(state.id, delivery))
    name = delivery.name_of(item)
    if state.runs > 1 or action == "undo":
        target = msgspec.structs.replace(target, written=_written(state, delivery, name))
    if action == "do":
        rendering = rendering_for(state.id, delivery, name)
        rendering = _from_latest_copy(state, rendering) if order.repair else rendering
        return msgspec.structs.replace(target, rendering=rendering)
    if (old := next((each for each in here if name in _overwritten(each)), None)) is None:
        return target
    return msgspec.structs.replace(target, restore=_restore(state, old, name), permissions=permissions_for(state, old))


def _written(state: DocumentState, delivery: Delivery, name: str) -> tuple[str, ...]:
    """The digests of what the latest deliveries, and the committed one, have written under a reused key."""
    location = delivery.destination.location
    there = (each for each in reversed(state.deliveries.values()) if each.destination.location == location)
    digests = (each.digests().get(name) for each in (*state.committed_in(location), *islice(there, MAX_WRITTEN)))
    return tuple(dict.fromkeys(filter(None, digests)))


def _overwritten(delivery: Delivery) -> dict[str, Any]:
    """By name, the files that a later revision would write over."""
    return {
        delivery.name_of(item): item
        for stage in delivery.uploads.values()
        if stage.step.overwrites
        for item in stage.items
    }


def _restore(state: DocumentState, committed: Delivery, name: str) -> Restore:
    backup = committed.backups.get(name)
    if backup and backup.submission in state.held:
        return Restore(backup)
    item = _overwritten(committed)[name]
    file = msgspec.convert({**item, "key": _key_in_latest_copy(state, item)}, File)
    return Restore(file, _from_latest_copy(state, rendering_for(state.id, committed, name)))


def _outputs(stage: DocumentStage, index: int) -> dict[str, Any]:
    """A stage that fans out gets no lists, or its commands together would grow with the square of its items."""
    outputs: dict[str, Any] = {}
    for earlier in stage.inputs:
        if earlier.delivery:
            continue
        if stage.step.each is None:
            outputs[earlier.step.name] = earlier.output
        elif earlier.step.each is None:
            outputs[earlier.step.name] = _without_lists(earlier.tasks[-1].output if earlier.tasks else None)
        elif earlier.step.each == stage.step.each and index < len(earlier.tasks):
            outputs[earlier.step.name] = _without_lists(earlier.tasks[index].output)
    return outputs


def _warnings_before(stage: DocumentStage) -> tuple[Notice, ...]:
    return tuple(dict.fromkeys(notice for each in stage.inputs if each.warnings for notice in notices_of(each)))


def _deliveries_before(stage: DocumentStage) -> tuple[summary.Delivery, ...]:
    """A step that fans out gets them without their pictures."""
    delivered = (each.delivery for each in stage.inputs if each.delivery and each.step.name == "markdown")
    described = (msgspec.structs.replace(describe_delivery(each), revision=stage.revision) for each in delivered)
    return tuple(msgspec.structs.replace(each, pictures=[]) if stage.step.each else each for each in described)


def _without_lists(output: Output | None) -> Output | None:
    return output and {name: value for name, value in output.items() if not isinstance(value, list)}


def _record_outputs(state: DocumentState) -> dict[str, Any]:
    projection = state.plan and state.plan.projection
    stage = state.work.get(projection.after) if projection else None
    return {stage.step.name: stage.output} if stage and stage.state == "done" else {}
