"""What every route works with."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from docsaga.client.requests import Gateway
from docsaga.http.watching import LogWatcher
from docsaga.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from docsaga.participants.record.records import Records


class AppContext:
    def __init__(self, gateway: Gateway, metrics: Metrics) -> None:
        self.gateway, self.metrics = gateway, metrics
        self.resources, self.reader, self.queries = gateway.resources, gateway.reader, gateway.queries
        self.watcher = LogWatcher(gateway.reader)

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
