"""What is looked up at each scrape, and costs nothing in between."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from docsaga.events.bus import names
from docsaga.events.log.database import LogError
from docsaga.events.log.reading import Selection
from docsaga.events.summary import State
from docsaga.reports.activity import Activity
from docsaga.reports.sources import source_statuses
from docsaga.telemetry.backlog import configured_workers, oldest_start, waiting_documents
from docsaga.wiring.resources import Resources
from docsaga.wiring.service import Service


class LogGauges(Collector):
    """Of the whole system, so every process that reads the log gives the same figures."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def collect(self) -> list[GaugeMetricFamily]:
        try:
            gauges = list(self._read())
        except LogError:
            gauges = []
        return [GaugeMetricFamily("docsaga_log_up", "Whether the log answers", bool(gauges)), *gauges]

    def _read(self) -> Iterator[GaugeMetricFamily]:
        reader = self._resources.reader
        by_state = Counter(dict.fromkeys(get_args(State), 0))
        for (state, _), count in reader.counts(Selection()).items():
            by_state[state] += count
        yield _gauge("sagas", "Documents in each state", "state", by_state)
        since = oldest_start(reader.database)
        age_seconds = 0 if since is None else max(0, time.time() - since)
        yield GaugeMetricFamily("docsaga_oldest_in_flight_seconds", "The longest that a saga has been so", age_seconds)
        workers, waiting = Activity(reader).workers, waiting_documents(reader.database)
        known = sorted({*workers, *waiting})
        yield _gauge("waiting_sagas", "Sagas that await a worker", "worker", {name: waiting[name] for name in known})
        healthy = {name: sum(not each.unwell for each in workers[name]) for name in known}
        sources = source_statuses(self._resources, with_outdated=False)
        succeeded = {each.name: each.succeeded_at.timestamp() if each.succeeded_at else 0 for each in sources}
        yield _gauge("sync_last_success_timestamp_seconds", "When a pass last could finish", "source", succeeded)
        held_back = {each.name: each.files.held for each in sources}
        yield _gauge("sync_removals_held_back", "Removals that wait for --max-delete", "source", held_back)
        yield _gauge("workers", "Instances that have reported lately and are healthy", "worker", healthy)


class ServiceGauges(Collector):
    def __init__(self, service: Service, coordinates: bool) -> None:
        self._service, self._coordinates = service, coordinates

    def collect(self) -> Iterator[GaugeMetricFamily]:
        service = self._service
        workers = dict(service.workers)
        healthy = {name: worker.health_problem is None for name, worker in workers.items()}
        yield _gauge("worker_well", "Whether a worker of this process passes its health check", "worker", healthy)
        connected = service.bus.trouble() is None
        yield GaugeMetricFamily("docsaga_bus_up", "Whether messages are moving", connected)
        served = {*workers, *configured_workers(service.resources)} if self._coordinates else workers.keys()
        queues = [queue for name in sorted(served) for queue in names.queues_of(name)]
        queues += [names.SUBMIT, names.INBOX, names.DEAD] if self._coordinates else []
        depths = {}
        for queue in queues if connected else ():
            # A broker that does not answer for one queue would keep the scrape waiting as long for each.
            if (depth := service.bus.depth(queue)) is None:
                break
            depths[queue] = depth.ready
        yield _gauge("queue_depth", "Messages that no consumer holds", "queue", depths)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"docsaga_{name}", meaning, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
