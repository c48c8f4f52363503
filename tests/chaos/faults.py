"""The kinds of fault, and their schedule. A seed fixes what strikes and when, though not what it meets."""

import contextlib
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import psutil
import psycopg

from tests.chaos.history import CLOUDS
from tests.chaos.installation import COMMANDS
from tests.servers.fault_proxy import Refusal
from tests.servers.process import wait_for_port
from tests.site import eventually

_COORDINATORS = [name for name in COMMANDS if name.startswith("coordinator")]
_CONVERTERS = [name for name in COMMANDS if name.startswith("converter")]
_UPLOADERS = [name for name in COMMANDS if name.startswith("uploader")]
_QUEUES = ["docsaga.replies", "docsaga.submit", "docsaga.commands.convert", "docsaga.commands.upload.ibm"]
_FEW_REMOVALS = 10
"""So many are never held back."""
_LONGEST_WRONG_MOUNT_SECONDS = 120


def _kill(installation, name, seconds):
    installation.kill(name)
    time.sleep(seconds / 4)
    installation.launch(name)


def _kill_sync(installation, name, seconds):
    installation.kill(name)
    time.sleep(seconds / 4)
    # Like any command, it needs the log in order to start. It has no second thread until then.
    with _LOCKS["database"], _LOCKS["network"]:
        installation.launch(name)
        child = installation.processes[name]
        eventually(lambda: not child.running or psutil.Process(child.pid).num_threads() > 1, "sync to start")


def _freeze(installation, name, seconds):
    parent = psutil.Process(installation.processes[name].pid)
    parent.suspend()
    frozen = [parent, *parent.children()]
    for action, pause_seconds in (psutil.Process.suspend, seconds), (psutil.Process.resume, 0):
        for process in frozen:
            with contextlib.suppress(psutil.NoSuchProcess):
                action(process)
        time.sleep(pause_seconds)


def _kill_leader(installation, queue, seconds):
    def leader():
        # A queue that was deleted is made again only when it is next used.
        for _ in range(120):
            try:
                return installation.cluster.leader(installation.broker_url, queue)
            except RuntimeError:
                time.sleep(1)
        raise RuntimeError(f"The queue {queue} has no leader.")

    (node := leader()).kill()
    time.sleep(seconds / 2)
    node.start(wait=False)
    # On a machine that is overloaded, a node takes minutes to start.
    wait_for_port(node.port, timeout_seconds=600)
    node.wait_until_up()


def _delete_queues(installation, _, seconds):
    for tries_left in reversed(range(10)):
        try:
            installation.cluster.delete_queues(installation.broker_url)
            break
        except RuntimeError:
            # An exclusive queue has gone by itself meanwhile, as another fault ended its connection.
            if not tries_left:
                raise
    time.sleep(seconds / 4)


def _restart_database(installation, _, seconds):
    installation.postgres.kill()
    time.sleep(seconds / 4)
    installation.postgres.start()


def _cut_connections(installation, _, seconds):
    for wire in installation.wires:
        wire.cut()
    for store in installation.services.values():
        with _LOCKS[store]:
            store.stop()
            store.start()


def _take_away(installation, name, seconds):
    store = installation.services[name]
    with _LOCKS[store]:
        store.stop()
        time.sleep(seconds / 2)
        store.start()


def _refuse_login(installation, name, seconds):
    installation.services[name].inject(Refusal(403, "AccessDenied"))
    time.sleep(seconds / 2)
    installation.services[name].heal()


def _unmount_destination(installation, _, seconds):
    installation.drive.unmount()
    unmounted_at = time.time()
    time.sleep(seconds / 2)
    installation.unmounts.append((unmounted_at, time.time()))
    installation.drive.mount()


def _move_source_away(installation, _, seconds):
    with installation.source.moved_away():
        time.sleep(1 + seconds / 4)


def _unmount_part_of_source(installation, _, seconds):
    with installation.source.partly_unmounted():
        time.sleep(1 + seconds / 2)


def _mount_wrong_share(installation, _, seconds):
    """It lasts until the mirror has judged the files that are gone, which other faults may put off."""
    deadline = time.monotonic() + _LONGEST_WRONG_MOUNT_SECONDS
    with installation.source.replaced_by(*installation.other_share):
        time.sleep(seconds / 2)
        while not (is_held := _held_files(installation) > _FEW_REMOVALS) and time.monotonic() < deadline:
            time.sleep(0.5)
    installation.wrong_mounts["held back" if is_held else "not judged"] += 1


def _held_files(installation):
    with contextlib.suppress(psycopg.OperationalError), psycopg.connect(installation.database_url) as connection:
        return connection.execute("SELECT count(*) FROM files WHERE status = 'held'").fetchone()[0]
    return 0


_LOCKS = defaultdict(threading.Lock)
"""Faults overlap, unless they strike the same thing."""

KINDS = {
    "kill a coordinator": (_kill, _COORDINATORS),
    "kill a converter": (_kill, _CONVERTERS),
    "kill an uploader": (_kill, _UPLOADERS),
    "kill sync": (_kill_sync, ["sync"]),
    "freeze a coordinator": (_freeze, _COORDINATORS),
    "freeze a converter": (_freeze, _CONVERTERS),
    "freeze an uploader": (_freeze, _UPLOADERS),
    "freeze sync": (_freeze, ["sync"]),
    "kill a queue's leader": (_kill_leader, _QUEUES),
    "delete every queue": (_delete_queues, ["broker"]),
    "crash the database": (_restart_database, ["database"]),
    "cut every connection": (_cut_connections, ["network"]),
    "take a store away": (_take_away, [*CLOUDS, "record"]),
    "refuse a store's login": (_refuse_login, [*CLOUDS, "record"]),
    "take the webhook away": (_take_away, ["webhook"]),
    "unmount a destination": (_unmount_destination, ["drive"]),
    "move the source away": (_move_source_away, ["source"]),
    "unmount a part of the source": (_unmount_part_of_source, ["source"]),
    "mount the wrong share": (_mount_wrong_share, ["source"]),
}


class Fault(NamedTuple):
    kind: str
    target: str
    seconds: float
    pause_seconds: float
    """Before it strikes."""


def schedule(seed, mean_pause_seconds, longest_seconds):
    """Round after round, each with every kind once."""
    chance = random.Random(f"faults {seed}")
    while True:
        for kind in chance.sample(list(KINDS), len(KINDS)):
            pause_seconds = chance.uniform(0, 2 * mean_pause_seconds)
            yield Fault(kind, chance.choice(KINDS[kind][1]), chance.uniform(1, longest_seconds), pause_seconds)


def strike_until(calm, installation, faults, say):
    """Ends when `calm` is set and every kind has struck, with all healed. Returns how often each kind struck."""
    struck, strikes = Counter(), []

    def strike(fault):
        with _LOCKS["broker" if fault.target in _QUEUES else fault.target]:
            if calm.is_set() and struck[fault.kind]:
                return  # It has waited too long for its turn.
            struck[fault.kind] += 1
            say(f"{fault.kind}: {fault.target}, {fault.seconds:.0f} s")
            KINDS[fault.kind][0](installation, fault.target, fault.seconds)
            say(f"healed: {fault.target}")

    with ThreadPoolExecutor(len(KINDS)) as threads:
        for fault in faults:
            time.sleep(fault.pause_seconds)
            if calm.is_set() and len(strikes) >= len(KINDS):
                break
            strikes.append(threads.submit(strike, fault))
    for each in strikes:
        each.result()
    return struck
