"""Lays out the stages of a run, as the event that starts it says."""

from functools import lru_cache

from msgspec.structs import replace

from docsaga.coordinator.documents.state import Delivery, DocumentRun, DocumentStage, DocumentState
from docsaga.events.bus.names import command_queue
from docsaga.events.history import DeliveryOrder, RunStarted
from docsaga.events.plans import Step


@lru_cache(64)
def ancestry(steps: tuple[Step, ...]) -> dict[str, frozenset[str]]:
    """By step, the names of all steps that come before it."""
    ancestors: dict[str, frozenset[str]] = {}
    for step in steps:
        parents = {*step.after, _source(step)} & ancestors.keys()
        ancestors[step.name] = frozenset(parents).union(*(ancestors[parent] for parent in parents))
    return ancestors


@lru_cache(64)
def fan_out_fields(steps: tuple[Step, ...]) -> dict[str, tuple[str, ...]]:
    """By step, the fields of its output that later steps fan out over."""
    sources = dict.fromkeys(step.each.partition(".") for step in steps if step.each)
    return {step.name: tuple(field for name, _, field in sources if name == step.name and field) for step in steps}


def lay_out(state: DocumentState, event: RunStarted, deliveries: list[Delivery]) -> DocumentRun:
    document, steps = state.document, event.plan.steps
    assert document is not None
    ancestors, fan_outs = ancestry(steps), fan_out_fields(steps)
    work = {name: state.stages[run, name] for name, run in event.kept.items()}
    kept = list(work.values())
    stages: list[DocumentStage] = []
    claims: dict[Delivery, DocumentStage] = {}

    def add(step: Step, name: str, worker: str, before: frozenset[str]) -> DocumentStage:
        inputs = [each for each in (*kept, *stages) if each.step.name in before and not each.is_claim]
        source = _source(step)
        sources = [each for each in inputs if each.step.name == source]
        stage = DocumentStage(event.run, name, step, command_queue(worker, bulk=step.bulk), inputs, sources)
        stage.document, stage.revision, stage.key_run = document, event.revision, event.key_runs.get(name, event.run)
        stages.append(stage)
        return stage

    def add_to(delivery: Delivery, order: DeliveryOrder, step: Step, before: frozenset[str]) -> DocumentStage:
        place = delivery.destination
        stage = add(step, f"{step.name}.{order.name}", f"{step.worker}.{place.slug}", before)
        stage.delivery, stage.order, stage.branch, stage.label = delivery, order, place.location, place.name
        stage.is_claim = step.each is None
        delivery.stages.append(stage)
        return stage

    uploads = [step for step in steps if step.per_destination]
    for step in steps:
        if step.name in event.kept or step.name in event.omits:
            continue
        if not step.per_destination:
            work[step.name] = add(step, step.name, step.worker, ancestors[step.name])
            work[step.name].fan_out = fan_outs[step.name]
            continue
        for delivery, order in zip(deliveries, event.deliveries, strict=True):
            if order.claim and delivery not in claims:
                claim = _claim_step(step, is_mirror=bool(delivery.destination.stem))
                claims[delivery] = add_to(delivery, order, claim, ancestors[step.name])
            # A destination that takes no Markdown takes no other text either.
            if (delivery.omits and step.overwrites) or (order.repair and step.name not in delivery.uploads):
                continue
            stage = add_to(delivery, order, step, ancestors[step.name])
            stage.depth = 1 + step.overwrites + (step.name == uploads[-1].name)
            stage.inputs += [claims[delivery]] if order.claim else []
            if order.repair:
                stage.sources = delivery.uploads[step.name].sources
            else:
                delivery.uploads[step.name] = stage
    pending = (delivery for delivery in deliveries if delivery.state == "pending")
    scope = [*(each for each in stages if not each.delivery), *(each for one in pending for each in one.stages)]
    return DocumentRun(
        event.run,
        stages,
        scope,
        plan=event.plan,
        revision=event.revision,
        document=document,
        work=work,
        deliveries=deliveries,
        started_at=event.at,
        traceparent=event.traceparent,
        spare=event.spare,
        interrupted=state.run if event.is_repair else None,
    )


def _source(step: Step) -> str:
    return (step.each or "").partition(".")[0]


@lru_cache(64)
def _claim_step(upload: Step, *, is_mirror: bool) -> Step:
    """A claim is served, retried and limited like the uploads that follow it. In a mirror it only looks."""
    return replace(upload, name="claim", each=None, overwrites=False, undo=not is_mirror)
