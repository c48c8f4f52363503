"""What every route works with."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

from docsaga.events.log.reading import Status
from docsaga.events.log.rows import SagaRow
from docsaga.http.histories import Histories, History
from docsaga.http.problems import ProblemError
from docsaga.participants.intake.naming import is_id
from docsaga.participants.stores.working import WorkingStore
from docsaga.telemetry.metrics import Metrics
from docsaga.wiring.desk import Desk
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.participants.record.records import Records


class AppContext:
    def __init__(self, resources: Resources, desk: Desk, metrics: Metrics) -> None:
        self.resources, self.desk, self.metrics = resources, desk, metrics
        self.reader = resources.reader
        self.stopping = False
        """Tells streams and waits to end, so that they do not hold up a shutdown."""
        self._histories = Histories(resources.reader)

    @cached_property
    def working(self) -> WorkingStore:
        """For writing. The first check makes its folder or container."""
        self.resources.working.check()
        return self.resources.working

    @cached_property
    def records(self) -> "Records | None":
        if self.resources.settings.record is None:
            return None
        from docsaga.participants.record.records import Records

        return Records(self.resources.settings.record)

    def find(self, saga_id: str) -> SagaRow | None:
        row = self.reader.rows([saga_id]).get(saga_id) if is_id(saga_id) else None
        return row if row and row.state else None

    def row(self, saga_id: str) -> SagaRow:
        if row := self.find(saga_id):
            return row
        raise unknown_document(saga_id)

    def status(self, saga_id: str) -> Status:
        if status := is_id(saga_id) and self.reader.statuses([saga_id]).get(saga_id):
            return status
        raise unknown_document(saga_id)

    def history(self, saga_id: str) -> History:
        return self._histories.of(self.row(saga_id))


def unknown_document(saga_id: str) -> ProblemError:
    return ProblemError(404, "unknown", f"No document has the id {saga_id[:200]!r}. The list of documents has the ids.")


async def _context(request: Request) -> AppContext:
    context: AppContext = request.app.state.context
    return context


Context = Annotated[AppContext, Depends(_context)]
