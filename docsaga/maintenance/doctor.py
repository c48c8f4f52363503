"""Tries every service that the settings name."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.bus import names
from docsaga.events.log.database import LogError
from docsaga.events.log.reading import Selection
from docsaga.mirror import ownership
from docsaga.mirror.mirrors import mirrors_to_sync
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import as_text
from docsaga.participants.notify.participant import probe
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.opening import open_store
from docsaga.settings import destinations
from docsaga.wiring import worker_registry
from docsaga.wiring.disk_space import require_disk_space
from docsaga.wiring.resources import Resources
from docsaga.wiring.worker_registry import WorkerSpec

_CONNECT_SECONDS = 10


class Diagnosis(NamedTuple):
    subject: str
    well: bool
    message: str


def examine(resources: Resources) -> Iterator[Diagnosis]:
    settings = resources.settings
    worker_specs = worker_registry.worker_specs(resources)
    checks: dict[str, Callable[[], str]] = {
        "log": partial(_log, resources),
        "working store": partial(_working, resources),
    }
    if settings.broker_url:
        checks["broker"] = partial(_broker, resources, list(worker_specs))
    for name, site in destinations.configured(settings).items() if settings.destinations or not settings.sync else ():
        checks[f"destination {name}"] = partial(_destination, resources, site.open)
    for name in settings.sync:
        checks[f"sync.{name}"] = partial(_mirror, resources, name)
    for name, store in settings.stores.items():
        checks[f"store {name}"] = partial(_readable, partial(open_store, store, setting=f"stores.{name}"))
    for name, spec in worker_specs.items():
        if name != "intake" and not name.startswith(("upload.", "notify.")):
            checks[name] = partial(_participant, spec)
    for name, webhook in settings.notify.items():
        checks[f"notify.{name}"] = partial(probe, name, webhook)
    with ThreadPoolExecutor(len(checks)) as threads:
        yield from threads.map(_diagnose, checks, checks.values())


def _diagnose(subject: str, check: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(subject, True, check())
    except (WorkError, LogError, UsageError, CheckFailedError) as error:
        return Diagnosis(subject, False, str(error))


def _log(resources: Resources) -> str:
    resources.database.check_writable()
    return str(resources.database)


def _working(resources: Resources) -> str:
    resources.working.check()
    require_disk_space(resources.settings, 0)
    return _with_retention(resources.working.store)


def _destination(resources: Resources, open_store: Callable[[], Store]) -> str:
    """One that the log has used must have its mark. Making it anew could hide that a drive is not mounted."""
    store = open_store()
    with suppress(LogError):
        if known := resources.reader.places().get(store.location):
            marks.require_mark(store, known.mark)
    if isinstance(store, FolderStore) and marks.is_missing_folder(store) and _has_documents(resources):
        return f"{store.location} is not there yet. The first delivery will make it."
    store.prepare()
    store.check()
    return _with_retention(store)


def _mirror(resources: Resources, name: str) -> str:
    """Its source, and those of its destinations that have no check of their own."""
    [mirror] = mirrors_to_sync(resources, name, (), (), (), restricted=False)
    mirror.source.check()
    ownership.find(resources, mirror, take_over=False)
    folders = (site for site in mirror.sites if site.destination.name not in resources.settings.destinations)
    return " ".join(
        (f"{as_text(mirror.source.describe())} can be read.", *(_destination(resources, site.open) for site in folders))
    )


def _with_retention(store: Store) -> str:
    """The store's location, and what its service keeps after a delete."""
    retained = store.check()
    return f"{store.location} {retained}" if retained else store.location


def _has_documents(resources: Resources) -> bool:
    with suppress(LogError):
        return bool(resources.reader.latest(Selection(), 1))
    return True


def _readable(open_store: Callable[[], Store]) -> str:
    store = open_store()
    next(store.list(""), None)
    return store.location


def _participant(spec: WorkerSpec) -> str:
    with closing(spec.participant()) as participant:
        participant.check()
    return "ready"


def _broker(resources: Resources, workers: list[str]) -> str:
    with closing(resources.open_broker()) as bus:
        depth = Retrying(
            retry=retry_if_result(lambda depth: depth is None),
            wait=wait_fixed(0.2),
            stop=stop_after_delay(_CONNECT_SECONDS),
            retry_error_callback=lambda _: None,
        )(bus.depth, names.INBOX)
        if trouble := bus.trouble() or (None if depth else "The broker does not answer. Check broker_url."):
            raise CheckFailedError(trouble)
        queues = {"coordinator": names.INBOX, **{name: names.command_queue(name) for name in workers}}
        absent = [name for name, queue in queues.items() if (found := bus.depth(queue)) and not found.consumers]
    return "connected" + (f"; not running yet: {', '.join(absent)}" if absent else "; every queue is served")
