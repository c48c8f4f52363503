"""`run` and `submit` on this machine: find out what each file still needs, hand it in, and see it through."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from docsaga.errors import CheckFailedError
from docsaga.events.log.reading import Status, chunks
from docsaga.events.plans import Plan
from docsaga.events.replies import WORKING_COPY_LOST
from docsaga.events.requests import Submit
from docsaga.events.submissions import Options
from docsaga.events.summary import Summary
from docsaga.events.values import Document, File
from docsaga.participants.errors import WorkError
from docsaga.participants.intake.naming import digest
from docsaga.participants.intake.staging import Sender, stage
from docsaga.settings.destinations import Site
from docsaga.submitting import candidates
from docsaga.submitting.candidates import Candidate
from docsaga.submitting.disk_space import require_disk_space
from docsaga.submitting.standing import Outputs
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.wiring.desk import Desk
    from docsaga.wiring.following import Follower

_MOST_IN_FLIGHT = 1000
_MOST_ROUNDS = 3
_SUBMITTED_TOGETHER = 25


class Outcome(NamedTuple):
    summary: Summary
    unchanged: bool = False


class Job:
    def __init__(self, resources: Resources, sites: Sequence[Site], options: Options) -> None:
        self._resources, self._options = resources, options
        self.plan: Plan = resources.catalog.plan_for(sites, options)
        self._outputs = Outputs(resources, sites, self.plan)
        self.waiting: deque[Candidate] = deque()
        self._following: dict[str, Candidate] = {}

    def check_stores(self) -> None:
        try:
            self._resources.working.check()
            for store in self._outputs.stores.values():
                store.prepare()
                store.check()
        except WorkError as error:
            raise CheckFailedError(f"{error.message} Nothing was submitted.") from None

    def set_aside_finished(self, found: Sequence[Candidate]) -> Iterator[Outcome]:
        """Most files of a repeated run end here, with one query for many and no saga loaded."""
        for chunk in chunks(found):
            statuses = self._resources.reader.statuses([candidate.id for candidate in chunk])
            for candidate in chunk:
                status = statuses.get(candidate.id)
                known = status and not status.row.busy and set(candidate.sources) <= set(status.summary.sources)
                # Only an id that we made vouches for the content.
                if status and known and not self._options.id and self._outputs.is_whole(status.summary):
                    yield Outcome(status.summary, unchanged=True)
                else:
                    self.waiting.append(candidate)

    def see_through(self, desk: "Desk", follower: "Follower", *, wait: bool) -> Iterator[Outcome | None]:
        """Gives None after each look, so that the caller can show progress."""
        while self.waiting or follower.pending:
            room = _MOST_IN_FLIGHT - len(follower.pending)
            # A look costs as much as the sagas in flight, so as many are handed in between two looks.
            for _ in range(min(room, len(self.waiting), max(1, len(follower.pending))) // _SUBMITTED_TOGETHER + 1):
                chunk = [self.waiting.popleft() for _ in range(min(_SUBMITTED_TOGETHER, len(self.waiting), room))]
                yield from self._hand_in(desk, chunk)
            if not wait and desk.service is None:
                for status in self._resources.reader.statuses(self._following).values():
                    yield Outcome(status.summary)
                self._following.clear()
                continue
            follower.add(self._following.keys() - follower.pending)
            if room <= 0 or not self.waiting:
                follower.wait()
            for status in follower.collect():
                if candidate := self._following.pop(status.row.id, None):
                    yield from self._conclude(candidate, status.summary)
            yield None

    def unfinished(self) -> list[Summary]:
        return [status.summary for status in self._resources.reader.statuses(self._following).values()]

    def _conclude(self, candidate: Candidate, summary: Summary) -> Iterator[Outcome]:
        falls_short = summary.state == "completed" and not self._outputs.is_whole(summary)
        can_be_mended = summary.state == "failed" and summary.error and summary.error.code == WORKING_COPY_LOST
        if (falls_short or can_be_mended) and candidate.rounds < _MOST_ROUNDS:
            self.waiting.append(candidate)
        elif falls_short:
            message = f"The output of {candidate.name} keeps vanishing. See what removes it, then run this again."
            yield Outcome(candidate.failed("output_missing", message))
        else:
            yield Outcome(summary)

    def _hand_in(self, desk: "Desk", chunk: list[Candidate]) -> Iterator[Outcome]:
        statuses = desk.with_retry(lambda: self._resources.reader.statuses([candidate.id for candidate in chunk]))
        requests: list[Submit] = []
        for candidate in chunk:
            candidate.rounds += 1
            try:
                requests += self._requests(candidate, statuses.get(candidate.id))
            except WorkError as error:
                if error.kind == "transient":
                    raise CheckFailedError(f"{error.message} The same command goes on from here.") from None
                yield Outcome(candidate.failed(error.code, error.message))
            else:
                self._following[candidate.id] = candidate
        for (saga_id, _), problem in (desk.send(requests) if requests else {}).items():
            if refused := self._following.pop(saga_id, None):
                yield Outcome(replace(refused.failed(problem.code, problem.message), state="refused"))

    def _requests(self, candidate: Candidate, status: Status | None) -> list[Submit]:
        sources, missing = candidate.sources, self._outputs.mend(status.summary) if status else []
        if status:
            sources = [source for source in sources if source not in status.summary.sources]
            if not sources and not self._would_change(candidate, missing):
                return []
        # The same after a crash, so the copy that was stored and never accepted is the one that is used.
        sender = Sender(f"run-{digest(status.row.version if status else 0, self.plan, missing)}")
        options = replace(self._options, id=candidate.id)
        with candidates.snapshot(candidate, self._resources.settings.convert.max_file_bytes) as source:
            require_disk_space(self._resources.settings, source.seek(0, os.SEEK_END))
            first = stage(
                self._resources.working,
                source,
                candidate.name,
                options,
                self.plan,
                sender,
                sha256=candidate.sha256,
            )
        found = [] if status or self._options.id else self._outputs.found_for(candidate.id, candidate.name)
        first = replace(first, missing=tuple(missing), found=tuple(found))
        return [
            replace(first, source=source, request_id=f"{first.request_id}-{digest(source)[:8]}")
            for source in sources or candidate.sources[:1]
        ]

    def _would_change(self, candidate: Candidate, missing: list[str]) -> bool:
        """Asked first, because the log keeps even a request that changes nothing."""
        from docsaga.coordinator.documents.requests import judge

        document = Document(candidate.name, self._options.pipeline, "", File("", "", candidate.sha256, 0, ""))
        request = Submit(saga_id=candidate.id, request_id="", document=document, plan=self.plan, missing=tuple(missing))
        return judge(self._resources.load(candidate.id), request, 0) != []
