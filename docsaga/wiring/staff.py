"""The workers that the settings define, by name."""

from collections.abc import Callable
from functools import cache, partial
from typing import IO, NamedTuple

from docsaga.events.bus.interface import Bus
from docsaga.events.plans import Code
from docsaga.participants.convert.participant import USUAL_MEMORY_BYTES, ConvertParticipant
from docsaga.participants.intake.listener import Listener
from docsaga.participants.intake.participant import IntakeParticipant
from docsaga.participants.intake.reading import RequestReader
from docsaga.participants.participant import Participant
from docsaga.participants.runtime.pool import Concurrency
from docsaga.participants.runtime.sizing import processes_that_fit
from docsaga.participants.steps.participant import StepParticipant
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.opening import open_store
from docsaga.participants.upload import UploadParticipant
from docsaga.settings import destinations
from docsaga.settings.destinations import Site
from docsaga.settings.tables import pool_sizes
from docsaga.wiring.system import System

UPLOAD_CONCURRENCY = Concurrency(8, 8, prefetch_each=32)
_USUAL_STEP_BYTES = 2**30


class Role(NamedTuple):
    participant: Callable[[], Participant]
    concurrency: Concurrency


def roles(system: System, *, on_demand: bool = False) -> dict[str, Role]:
    """`on_demand` is for workers that start because a saga needs them, and so after their folder was first used."""
    settings = system.settings
    converters = processes_that_fit(min(USUAL_MEMORY_BYTES, settings.convert.memory_limit_bytes))
    known = {
        "intake": Role(lambda: IntakeParticipant(system.working), Concurrency(4, 4, prefetch_each=8)),
        "convert": Role(
            lambda: ConvertParticipant(settings.convert, system.working, settings.working_store),
            Concurrency(converters, converters),
        ),
    }
    for site in destinations.configured(settings).values():
        known[f"upload.{site.destination.slug}"] = upload_role(system, site, used_before=on_demand)
    if settings.record:
        known["record"] = Role(partial(_record, system), Concurrency(8, 8, prefetch_each=4))
    for pipeline in system.catalog.pipelines.values():
        known |= {
            step.worker: step_role(system, step.code, own.concurrency) for step, own in pipeline.own_steps if step.code
        }
    return known


def step_role(system: System, code: Code, concurrency: int | str | None = None) -> Role:
    sizes = pool_sizes(str(concurrency)) if concurrency else (1, processes_that_fit(_USUAL_STEP_BYTES))
    return Role(partial(StepParticipant, code, system.working, system.settings.working_store), Concurrency(*sizes, 2))


def upload_role(system: System, site: Site, *, used_before: bool) -> Role:
    @cache
    def elsewhere(location: str) -> Store | None:
        other = destinations.at_location(system.settings, location, any_folder=system.settings.broker_url is None)
        return other.open() if other else None

    return Role(
        lambda: UploadParticipant(site.open(), system.working, elsewhere, used_before=used_before), UPLOAD_CONCURRENCY
    )


def _record(system: System) -> Participant:
    from docsaga.participants.record.participant import RecordParticipant

    assert system.settings.record is not None
    return RecordParticipant(system.settings.record, system.working)


def submit_listener(system: System, bus: Bus) -> Listener:
    settings = system.settings
    stores = {
        name: cache(partial(open_store, store, setting=f"{table}.{name}"))
        for table, named in (("destinations", settings.destinations), ("stores", settings.stores))
        for name, store in named.items()
    }
    fetch_original: Callable[[str, IO[bytes]], str] | None = None
    if settings.record:
        from docsaga.participants.record.records import Records

        fetch_original = Records(settings.record).fetch_original
    reader = RequestReader(system.working, system.catalog, stores, fetch_original, settings.convert.max_file_bytes)
    return Listener(bus, reader, system.working, prototype=settings.record is not None)
