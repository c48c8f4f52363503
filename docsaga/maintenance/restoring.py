"""What a saga has put into its destinations, and putting part of it back."""

from dataclasses import dataclass, field

import msgspec

from docsaga.coordinator.documents.state import DocumentState
from docsaga.coordinator.documents.summary import key_of
from docsaga.events.values import File
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.working import WorkingStore


@dataclass
class Place:
    """One prefix in one destination."""

    name: str
    location: str
    prefix: str
    standing: dict[str, File] = field(default_factory=dict)
    """In the order of delivery, so the Markdown is last."""
    issued: dict[str, None] = field(default_factory=dict)


def places_of(saga: Saga) -> list[Place]:
    places: dict[str | None, Place] = {}
    for stage in saga.stages.values():
        if stage.destination and stage.items and not stage.spared:
            place = places.setdefault(
                stage.place, Place(stage.destination.name, stage.destination.location, stage.prefix)
            )
            for item in stage.items[: len(stage.tasks)]:
                place.issued[key_of(stage, item)] = None
                if stage.standing:
                    place.standing[key_of(stage, item)] = msgspec.convert(item, File)
    return list(places.values())


def restore(working: WorkingStore, store: Store, key: str, file: File) -> None:
    with working.open(file) as source:
        store.put(key, source, size=file.size, sha256=file.sha256, content_type=file.content_type)
