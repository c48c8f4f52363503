"""Finds the notifications that wait for a webhook which has left the settings."""

import time
import uuid

from docsaga.events.requests import Unsubscribe
from docsaga.reports.activity import awaited_workers, is_webhook
from docsaga.wiring.resources import Resources


def unsubscriptions(resources: Resources, silent_seconds: float) -> list[Unsubscribe]:
    """A webhook whose worker has been heard within that time is in another process's settings, and is spared."""
    webhooks, reader = resources.catalog.webhooks, resources.reader
    if webhooks is None or resources.settings.file is None or not (rows := reader.notifying()):
        return []
    heard = reader.workers(time.time() - silent_seconds) if resources.settings.broker_url else []
    served = {each.worker for each in webhooks} | {each.worker for each in heard}
    requests = []
    for row in rows:
        workers = (each for each in awaited_workers(row) if is_webhook(each) and each not in served)
        if names := tuple(each.partition(".")[2] for each in workers):
            requests.append(Unsubscribe(saga_id=row.id, request_id=uuid.uuid4().hex[:16], names=names))
    return requests
