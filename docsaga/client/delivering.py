"""Submits many files: finds out what each still needs, submits it, and follows it to its end."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from docsaga.client import places
from docsaga.client.disk_space import require_disk_space
from docsaga.client.feed import Feed
from docsaga.client.gateway import Gateway
from docsaga.client.retrying import retrying
from docsaga.coordinator.documents.requests import judge
from docsaga.errors import CheckFailedError
from docsaga.events.log.reading import Selection, Status, chunks
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.requests import Delete, Request, Submit
from docsaga.events.submissions import Options
from docsaga.events.summary import Summary
from docsaga.events.values import Document, File
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import digest
from docsaga.participants.intake.staging import Sender
from docsaga.settings.destinations import Site
from docsaga.sources import candidates
from docsaga.sources.candidates import REJECTION_CODES, Candidate, Outcome

_MAX_ROUNDS = 3


class Job(Feed[Candidate, Outcome]):
    def __init__(self, gateway: Gateway, sites: Sequence[Site], options: Options) -> None:
        super().__init__(gateway)
        self._options = options
        self.plan = self._resources.catalog.plan_for(sites, options)
        wanted = {destination.location for destination in self.plan.destinations}
        self._sites = [site for site in sites if site.destination.location in wanted]
        self._with_retry = retrying(self._resources.settings.patience_seconds, _is_transient)

    def check_stores(self) -> None:
        try:
            _ = self._resources.marked_working
            for site in self._sites:
                # A program submits again and again, and must not log in and write a probe each time.
                known = self._gateway.checked_stores.get(site.destination.location)
                places.set_up(self._resources, store := known or site.open())
                if known is None:
                    store.check()
                    self._gateway.checked_stores[site.destination.location] = store
        except WorkError as error:
            raise CheckFailedError(f"{error.message} Nothing was submitted.") from None

    def start_workers(self) -> None:
        checked = (step.worker for step in self.plan.steps if step.code and self.waiting)
        self._gateway.dispatcher.start_workers((site.destination for site in self._sites), checked)

    def set_aside_finished(self, found: Sequence[Candidate]) -> Iterator[Outcome]:
        """Most files of a repeated run end here, with one query for many and no events read."""
        for chunk in chunks(found):
            statuses = self._resources.reader.statuses([candidate.id for candidate in chunk])
            for candidate in chunk:
                status = statuses.get(candidate.id)
                known = status and not status.row.busy and set(candidate.sources) <= set(status.summary.sources)
                # Only an id that we made vouches for the content.
                if (
                    status
                    and known
                    and not (self._options.id or self._options.reconvert)
                    and self._is_delivered(status.summary)
                ):
                    yield Outcome(status.summary, unchanged=True)
                else:
                    self.waiting.append(candidate)

    def clear_rejections(self, roots: Sequence[str], found: Sequence[Candidate]) -> None:
        """Deletes the entries for files under `roots` that could not be stored before, and now can or are gone."""
        reader, pipeline = self._resources.reader, self._options.pipeline
        earlier = set(reader.ids(Selection(["failed"], REJECTION_CODES))) - {candidate.id for candidate in found}
        inside = tuple(f"{root.rstrip('/')}/" for root in roots)
        stale = [
            saga_id
            for saga_id, (_, summary) in reader.statuses(earlier).items()
            for source in summary.sources[:1]
            if f"{source}/".startswith(inside) and candidates.unread(source, pipeline).id == saga_id
        ]
        list(
            self._gateway.request(
                [Delete(saga_id=each, request_id=self._gateway.sender().request_id) for each in stale]
            )
        )

    def _is_delivered(self, summary: Summary) -> bool:
        try:
            return self._with_retry(lambda: self._gateway.outputs.satisfy(summary, self.plan))
        except WorkError as error:
            raise CheckFailedError(f"{error.message} Run the same command to continue.") from None

    def _conclude(self, candidate: Candidate, summary: Summary) -> Iterator[Outcome]:
        """A submission that joined a run in flight may find that the run has not done all that it asked."""
        falls_short = summary.state == "completed" and not self._is_delivered(summary)
        lost_its_copy = summary.state == "failed" and summary.error and summary.error.code == WORKING_COPY_LOST
        if (falls_short or lost_its_copy) and candidate.rounds < _MAX_ROUNDS:
            self.waiting.append(candidate)
        elif falls_short:
            message = (
                f"The output of {candidate.name} keeps disappearing. Find out what removes it, then run this again."
            )
            yield Outcome(candidate.failed("output_missing", message))
        else:
            yield Outcome(summary)

    def _refuse(self, candidate: Candidate, summary: Summary) -> Outcome:
        return Outcome(summary)

    def _requests(self, candidate: Candidate, status: Status | None) -> list[Request]:
        options = replace(self._options, id=candidate.id, reconvert=self._options.reconvert and candidate.rounds == 1)
        repair = status is not None and not self._gateway.outputs.are_whole(status.summary, self.plan)
        # The same after a crash, so the copy that was stored and never accepted is the one that is used.
        sender = Sender(f"run-{digest(status.row.version if status else 0, self.plan, repair, options.reconvert)}")
        request = self._unstaged(candidate, options, sender, repair)
        sources = [each for each in candidate.sources if not status or each not in status.summary.sources]
        # The request is judged first, because the log keeps even a request that changes nothing.
        requests: list[Request] = []
        if status and judge(state := self._load(candidate.id), request, 0) == []:
            requests = self._repair_of(state) if repair else []
            if not sources:
                return requests
        if candidate.rejection is None:
            with candidates.snapshot(candidate.content, self._resources.settings.convert.max_file_bytes) as source:
                require_disk_space(self._resources.settings, source.seek(0, os.SEEK_END))
                stage = self._gateway.stager.submission
                request = stage(source, candidate.name, options, sender, plan=self.plan, sha256=candidate.sha256)
        return requests + [
            replace(request, repair=repair, source=source, request_id=f"{request.request_id}-{digest(source)[:8]}")
            for source in sources or candidate.sources[:1] or (None,)
        ]

    def _unstaged(self, candidate: Candidate, options: Options, sender: Sender, repair: bool) -> Submit:
        original = File(candidate.name, "", candidate.sha256, 0, "application/octet-stream")
        return Submit(
            saga_id=candidate.id,
            request_id=sender.request_id,
            document=Document(candidate.name, options.pipeline, "" if candidate.rejection else "unstaged", original),
            plan=self.plan,
            repair=repair,
            reconvert=options.reconvert,
            rejection=candidate.rejection,
            webhooks=self._resources.catalog.webhooks,
        )


def _is_transient(error: BaseException) -> bool:
    return isinstance(error, WorkError) and error.kind == "transient"
