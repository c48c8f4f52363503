"""Points everything that a document knows by its place at the new place."""

from msgspec.structs import replace

from docsaga.coordinator.documents.state import DocumentState
from docsaga.events.history import LocationMoved
from docsaga.events.plans import FOLDER, Destination, Plan, Step
from docsaga.events.values import Document


def is_affected(state: DocumentState, old: str) -> bool:
    plans = [each.plan for each in (state.run, state.queued) if each]
    places = [each.location for plan in plans for each in plan.destinations]
    places += (each.destination.location for each in state.deliveries.values())
    places += (f"{FOLDER}{stage.step.code.folder}/" for stage in state.stages.values() if stage.step.code)
    places += (stage.document.kept_in or "" for stage in state.stages.values() if stage.document)
    return any(place.startswith(old) for place in places)


def relocate(state: DocumentState, event: LocationMoved) -> None:
    move = _Move(event.old, event.new)
    for delivery in state.deliveries.values():
        delivery.destination = move.destination(delivery.destination)
    for stage in state.stages.values():
        stage.step = move.step(stage.step)
        stage.document = stage.document and move.document(stage.document)
        if stage.delivery:
            stage.branch, stage.label = stage.delivery.destination.location, stage.delivery.destination.name
    state.dropped = set(map(move.location, state.dropped))
    fences, state.fences = state.fences, {}
    for location, fence in fences.items():
        state.fences[move.location(location)] = max(fence, state.fences.get(move.location(location), 0))
    state.document = state.document and move.document(state.document)
    state.plan = state.plan and move.plan(state.plan)
    if state.committed:
        state.committed.document = move.document(state.committed.document)
    for run in filter(None, (state.run, state.run and state.run.interrupted)):
        run.plan, run.document = move.plan(run.plan), move.document(run.document)
        run.spare = run.spare and move.document(run.spare)
    if queued := state.queued:
        document = queued.document and move.document(queued.document)
        state.queued = replace(queued, plan=move.plan(queued.plan), document=document)


class _Move:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def location(self, location: str) -> str:
        return self._new + location.removeprefix(self._old) if location.startswith(self._old) else location

    def path(self, path: str) -> str:
        return self.location(f"{FOLDER}{path}/").removeprefix(FOLDER).removesuffix("/")

    def destination(self, destination: Destination) -> Destination:
        return replace(destination, name=self.path(destination.name), location=self.location(destination.location))

    def document(self, document: Document) -> Document:
        return replace(document, kept_in=document.kept_in and self.location(document.kept_in))

    def step(self, step: Step) -> Step:
        if (code := step.code) is None:
            return step
        handler, folder, undo = self.path(code.handler), self.path(code.folder), code.undo and self.path(code.undo)
        return replace(step, code=replace(code, handler=handler, folder=folder, undo=undo))

    def plan(self, plan: Plan) -> Plan:
        steps, destinations = map(self.step, plan.steps), map(self.destination, plan.destinations)
        return replace(plan, steps=tuple(steps), destinations=tuple(destinations))
