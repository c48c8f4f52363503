"""A document's state as JSON, and back.

The stored form of each class is made from its fields, so a new field with a default needs nothing here. Where history
has been pruned, a checkpoint is all that is left of it: renaming or removing a field needs a new `SCHEMA_VERSION`.
"""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

import msgspec

from docsaga.coordinator.documents.state import (
    Delivery,
    DocumentRun,
    DocumentStage,
    DocumentState,
    Revision,
)
from docsaga.coordinator.saga.stage import SparseList, Task
from docsaga.events.plans import Destination, Plan, Step
from docsaga.events.saga_events import SignalReceived, StageKey
from docsaga.events.summary import Summary
from docsaga.events.values import Document, Notice, Problem


class _Tables:
    """The objects that several others refer to. Each is stored once, and referred to by its index."""

    def __init__(self, rows: dict[type, list[Any]]) -> None:
        self.rows = rows
        self._indexes: dict[type, dict[Any, int]] = {kind: {} for kind in rows}

    def index(self, kind: type, member: Any) -> int:
        indexes = self._indexes[kind]
        if member not in indexes:
            indexes[member] = len(indexes)
            self.rows[kind].append(member)
        return indexes[member]


class _Field(NamedTuple):
    """How to store a field that msgspec cannot store as it is."""

    stored_type: Any
    save: Callable[[Any, _Tables], Any]
    load: Callable[[Any, _Tables], Any]


def _reference(kind: type) -> _Field:
    return _Field(int, lambda each, tables: tables.index(kind, each), lambda index, tables: tables.rows[kind][index])


def _plain(stored_type: Any) -> _Field:
    return _Field(stored_type, lambda value, _: value, lambda value, _: value)


def _list_of(member: _Field) -> _Field:
    return _Field(
        list[member.stored_type],  # type: ignore[name-defined]
        lambda values, tables: [member.save(each, tables) for each in values],
        lambda values, tables: [member.load(each, tables) for each in values],
    )


def _dict_of(key_type: Any, member: _Field) -> _Field:
    """As pairs, since the keys of a JSON object are strings."""
    return _Field(
        list[tuple[key_type, member.stored_type]],  # type: ignore[name-defined]
        lambda values, tables: [(key, member.save(each, tables)) for key, each in values.items()],
        lambda pairs, tables: {key: member.load(each, tables) for key, each in pairs},
    )


def _series_of(member_type: Any) -> _Field:
    sparse = msgspec.defstruct("Sparse", [("length", int), ("members", dict[int, member_type])])
    return _Field(
        list[member_type] | sparse,
        lambda series, _: sparse(series.length, series.members) if isinstance(series, SparseList) else series,
        lambda stored, _: stored if isinstance(stored, list) else SparseList(stored.length, stored.members),
    )


class _Form:
    """The stored form of a dataclass. It leaves out the fields that hold their default."""

    def __init__(self, kind: Any, **special: _Field) -> None:
        self.kind, self._special, hints = kind, special, get_type_hints(kind)
        self._fields = [each for each in dataclasses.fields(kind) if not each.name.startswith("_")]
        self._blank = {each.name: _default(each) for each in self._fields}
        types = {name: special[name].stored_type if name in special else hints[name] for name in self._blank}
        self.stored_type = msgspec.defstruct(
            kind.__name__,
            [(name, each | msgspec.UnsetType, msgspec.UNSET) for name, each in types.items()],
            forbid_unknown_fields=True,
        )

    def save(self, value: Any, tables: _Tables) -> Any:
        changed = ((name, each) for name, blank in self._blank.items() if (each := getattr(value, name)) != blank)
        special = self._special
        return self.stored_type(
            **{name: special[name].save(each, tables) if name in special else each for name, each in changed}
        )

    def fill(self, value: Any, stored: Any, tables: _Tables) -> Any:
        for field, each in zip(self._fields, msgspec.structs.astuple(stored), strict=True):
            if each is msgspec.UNSET:
                each = _default(field)
            elif field.name in self._special:
                each = self._special[field.name].load(each, tables)
            setattr(value, field.name, each)
        return value

    def as_field(self) -> _Field:
        return _Field(self.stored_type, self.save, lambda stored, tables: self.fill(_new(self.kind), stored, tables))


def _default(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def _new(kind: Any) -> Any:
    return object.__new__(kind)


_A_STAGE, _A_DELIVERY, _A_RUN = _reference(DocumentStage), _reference(Delivery), _reference(DocumentRun)
_A_DOCUMENT, _A_PLAN = _reference(Document), _reference(Plan)
_STAGES, _STAGES_BY_NAME = _list_of(_A_STAGE), _dict_of(str, _A_STAGE)
_INDEXES = _Field(list[int], lambda tasks, _: list(tasks), lambda indexes, _: indexes)
"""`_link_tasks` makes tasks of them again."""
_WARNINGS = _Field(
    list[Notice | tuple[Problem]],
    lambda warnings, _: [each if isinstance(each, Notice) else (each,) for each in warnings],
    lambda warnings, _: dict.fromkeys(each if isinstance(each, Notice) else each[0] for each in warnings),
)
_REVISION = _Form(Revision, document=_A_DOCUMENT, stages=_STAGES_BY_NAME).as_field()
_STATE = _Form(
    DocumentState,
    run=_A_RUN,
    stages=_dict_of(StageKey, _A_STAGE),
    live=_dict_of(StageKey, _A_STAGE),
    signals=_dict_of(StageKey, _dict_of(int | None, _plain(SignalReceived))),
    plan=_A_PLAN,
    committed=_REVISION,
    replaced=_list_of(_REVISION),
    document=_A_DOCUMENT,
    deliveries=_dict_of(int, _A_DELIVERY),
    delivered=_dict_of(int, _A_DELIVERY),
    dropped=_Field(list[str], lambda locations, _: sorted(locations), lambda locations, _: set(locations)),
    retained=_WARNINGS,
    requests=_dict_of(tuple[str, str], _plain(Problem | None)),
    notifications=_STAGES,
)
_LINKED = (
    _Form(
        DocumentRun,
        stages=_STAGES,
        scope=_STAGES,
        undoing=_STAGES,
        plan=_A_PLAN,
        document=_A_DOCUMENT,
        work=_STAGES_BY_NAME,
        deliveries=_list_of(_A_DELIVERY),
        interrupted=_Field(
            int | None,
            lambda run, tables: run and _A_RUN.save(run, tables),
            lambda index, tables: None if index is None else _A_RUN.load(index, tables),
        ),
    ),
    _Form(
        DocumentStage,
        step=_reference(Step),
        inputs=_STAGES,
        sources=_STAGES,
        items=_series_of(Any),
        tasks=_series_of(Task),
        active=_INDEXES,
        to_undo=_INDEXES,
        stuck=_INDEXES,
        warnings=_WARNINGS,
        document=_A_DOCUMENT,
        delivery=_A_DELIVERY,
    ),
    _Form(Delivery, destination=_reference(Destination), stages=_STAGES, uploads=_STAGES_BY_NAME),
)
"""Objects that change in place, and may refer to each other in a cycle."""
_VALUES = (Step, Destination, Document, Plan)
_KINDS = (*(form.kind for form in _LINKED), *_VALUES)
_Checkpoint = msgspec.defstruct(
    "Checkpoint",
    [
        ("state", _STATE.stored_type),
        *((form.kind.__name__, list[form.stored_type]) for form in _LINKED),  # type: ignore[name-defined]
        *((kind.__name__, list[kind]) for kind in _VALUES),  # type: ignore[valid-type]
    ],
)
_decode = msgspec.json.Decoder(_Checkpoint).decode


def encode(state: DocumentState) -> str:
    tables = _Tables({kind: [] for kind in _KINDS})
    stored = _STATE.save(state, tables)
    # Saving the state has listed every stage and delivery. Saving a repair lists the run that it interrupts.
    linked = [[form.save(each, tables) for each in tables.rows[form.kind]] for form in _LINKED]
    return msgspec.json.encode(_Checkpoint(stored, *linked, *(tables.rows[kind] for kind in _VALUES))).decode()


def decode(data: str) -> DocumentState:
    """Raises `msgspec.DecodeError`."""
    stored, *rows = msgspec.structs.astuple(_decode(data))
    tables = _Tables(dict(zip(_KINDS, rows, strict=True)))
    tables.rows |= {form.kind: [_new(form.kind) for _ in tables.rows[form.kind]] for form in _LINKED}
    for form, its_rows in zip(_LINKED, rows, strict=False):
        for value, row in zip(tables.rows[form.kind], its_rows, strict=True):
            form.fill(value, row, tables)
    for stage in tables.rows[DocumentStage]:
        _link_tasks(stage)
    state: DocumentState = _STATE.fill(DocumentState(stored.id), stored, tables)
    return state


def _link_tasks(stage: DocumentStage) -> None:
    stage.active = {index: stage.tasks[index] for index in stage.active}
    stage.to_undo = OrderedDict((index, stage.tasks[index]) for index in stage.to_undo)
    stage.stuck = {index: stage.tasks[index] for index in stage.stuck}
    if stage.is_webhook:
        assert isinstance(stage.items, SparseList)
        stage.items.members = msgspec.convert(stage.items.members, dict[int, Summary])
