"""What every route works with."""

from collections.abc import AsyncGenerator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from docsaga.client.requests import Gateway
from docsaga.events.log.rows import SagaRow
from docsaga.http.access import Authenticator, Caller
from docsaga.http.tokens import Tokens
from docsaga.http.watcher import LogWatcher
from docsaga.telemetry.metrics import Metrics

if TYPE_CHECKING:
    from docsaga.participants.record.records import Records


class AppState:
    """What all requests share."""

    def __init__(self, gateway: Gateway, metrics: Metrics, tokens: Tokens) -> None:
        self.gateway, self.metrics, self.resources = gateway, metrics, gateway.resources
        self.access = Authenticator(tokens, gateway.reader)
        self.watcher = LogWatcher(gateway.reader, self.access.has_lapsed)

    @cached_property
    def records(self) -> "Records | None":
        if self.resources.settings.record is None:
            return None
        from docsaga.participants.record.records import Records

        return Records(self.resources.settings.record)


class AppContext:
    """The system as one caller sees it. Its queries find only what the token reaches, and its requests name it."""

    def __init__(self, state: AppState, caller: Caller) -> None:
        self._state, self._caller, self.token = state, caller, caller.token
        self.gateway = state.gateway.for_token(self.token.name, self.token.reach)
        self.resources, self.metrics = state.resources, state.metrics
        self.reader, self.queries = self.gateway.reader, self.gateway.queries

    @property
    def records(self) -> "Records | None":
        return self._state.records

    def changes(self, saga_id: str | None, seconds: float) -> AsyncGenerator[list[SagaRow]]:
        return self._state.watcher.changes(saga_id, seconds, self._caller)


async def _context(request: Request) -> AppContext:
    return AppContext(request.app.state.shared, request.state.caller)


Context = Annotated[AppContext, Depends(_context)]
