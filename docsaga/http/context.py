"""What every route works with."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from docsaga.client.gateway import Gateway
from docsaga.http.watching import LogWatcher
from docsaga.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from docsaga.participants.record.records import Records


class AppContext:
    def __init__(self, client: Gateway, metrics: Metrics) -> None:
        self.client, self.metrics = client, metrics
        self.resources, self.reader = client.resources, client.reader
        self.watcher = LogWatcher(client.reader)

    @cached_property
    def records(self) -> "Records | None":
        if self.resources.settings.record is None:
            return None
        from docsaga.participants.record.records import Records

        return Records(self.resources.settings.record)


async def _context(request: Request) -> AppContext:
    context: AppContext = request.app.state.context
    return context


Context = Annotated[AppContext, Depends(_context)]
