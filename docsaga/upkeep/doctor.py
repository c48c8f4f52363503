"""Tries every service that the settings name."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import NamedTuple

from docsaga.errors import CheckFailedError, UsageError
from docsaga.events.bus import names
from docsaga.events.log.database import LogError
from docsaga.participants.errors import WorkError
from docsaga.participants.stores.health import Health
from docsaga.participants.stores.interface import Store
from docsaga.participants.stores.opening import open_store
from docsaga.settings import destinations
from docsaga.wiring import staff
from docsaga.wiring.staff import Role
from docsaga.wiring.system import System

_CONNECT_SECONDS = 10


class Diagnosis(NamedTuple):
    subject: str
    well: bool
    message: str


def examine(system: System) -> Iterator[Diagnosis]:
    settings = system.settings
    roles = staff.roles(system)
    checks: dict[str, Callable[[], str]] = {"log": partial(_log, system), "working store": partial(_working, system)}
    if settings.broker_url:
        checks["broker"] = partial(_broker, system, list(roles))
    for name, site in destinations.configured(settings).items():
        checks[f"destination {name}"] = partial(_writable, site.open)
    for name, store in settings.stores.items():
        checks[f"store {name}"] = partial(_readable, partial(open_store, store, setting=f"stores.{name}"))
    for name, role in roles.items():
        if name != "intake" and not name.startswith("upload."):
            checks[name] = partial(_participant, role)
    with ThreadPoolExecutor(len(checks)) as threads:
        yield from threads.map(_diagnose, checks, checks.values())


def _diagnose(subject: str, check: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(subject, True, check())
    except (WorkError, LogError, UsageError, CheckFailedError) as error:
        return Diagnosis(subject, False, str(error))


def _log(system: System) -> str:
    with system.database.writing():
        return str(system.database)


def _working(system: System) -> str:
    system.working.check()
    return system.working.store.location


def _writable(open_store: Callable[[], Store]) -> str:
    store = open_store()
    Health(store).check()
    return store.location


def _readable(open_store: Callable[[], Store]) -> str:
    store = open_store()
    next(store.list(""), None)
    return store.location


def _participant(role: Role) -> str:
    with closing(role.participant()) as participant:
        participant.check()
    return "ready"


def _broker(system: System, workers: list[str]) -> str:
    with closing(system.open_broker()) as bus:
        deadline = time.monotonic() + _CONNECT_SECONDS
        while (depth := bus.depth(names.INBOX)) is None and time.monotonic() < deadline:
            time.sleep(0.2)
        if trouble := bus.trouble() or (None if depth else "The broker does not answer. Check broker_url."):
            raise CheckFailedError(trouble)
        queues = {"coordinator": names.INBOX, **{name: names.command_queue(name) for name in workers}}
        absent = [name for name, queue in queues.items() if (found := bus.depth(queue)) and not found.consumers]
    return "connected" + (f"; not running yet: {', '.join(absent)}" if absent else "; every queue is served")
