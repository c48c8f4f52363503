"""A dry run: what a pass would change. It changes nothing."""

from collections.abc import Iterator

from msgspec.structs import replace

from docsaga.client.sync import ownership
from docsaga.client.sync.comparing import Comparer, MirroredFile
from docsaga.client.sync.job import Change, unstaged
from docsaga.client.sync.mirror import Mirror
from docsaga.client.sync.once import PassOptions
from docsaga.client.sync.survey import Survey, list_source, plan_of, survey
from docsaga.client.sync.tally import Tally
from docsaga.coordinator.documents.requests import judge
from docsaga.coordinator.documents.revisions import is_outdated
from docsaga.errors import CheckFailedError
from docsaga.events.log.mirrors import Known
from docsaga.events.summary import IN_FLIGHT
from docsaga.events.values import Mirrored, Problem
from docsaga.participants.errors import RefusedError, WorkError
from docsaga.participants.stores.interface import Store
from docsaga.sources import candidates
from docsaga.sources.candidates import SourceFile
from docsaga.wiring.resources import Resources


def preview(resources: Resources, mirror: Mirror, options: PassOptions) -> Iterator[Change | Tally]:
    """Gives what a pass would change, and at last the tally."""
    tally = Tally()
    try:
        found, changes = _compare(resources, mirror, options)
        tally.note(found, 0, options.max_delete)
        removals = () if tally.held_back else (_predicted(resources, each, True) for each in found.differences.removals)
        for change in (*changes, *removals):
            tally.count(change)
            yield change
    except (WorkError, CheckFailedError) as error:
        tally.troubles.append(str(error))
    tally.without_output = {path: each for path, each in tally.without_output.items() if each.error}
    yield tally


def _compare(resources: Resources, mirror: Mirror, options: PassOptions) -> tuple[Survey, Iterator[Change]]:
    """The survey has the new removals, which may be held back. The changes are all the others."""
    listing, owned = list_source(mirror, ownership.find(resources, mirror, take_over=options.take_over))
    plan = plan_of(resources, mirror, bulk=False)
    comparer = Comparer(mirror, owned, plan)
    stores, checksum = [site.open() for site in mirror.sites], options.checksum or options.reconvert
    adoptable = _adoptable(mirror, stores, owned.row.key) if owned.adopts else {}
    found = survey(resources, mirror, stores, owned, comparer, listing, checksum=checksum, adoptable=adoptable)

    def would_change(file: MirroredFile) -> bool:
        if file.known is None or file.change == "removed":
            return True
        state = None if file.known is adoptable.get(file.path) else resources.load_all([file.id])[file.id]
        if isinstance(state, Problem) or (state and state.state in IN_FLIGHT):
            return True
        try:
            assert isinstance(file.content, SourceFile)
            file.sha256 = file.sha256 or candidates.digest_of(file.content, resources.settings.convert.max_file_bytes)
        except RefusedError:
            return not file.is_reported
        if state is None:
            return file.sha256 != file.known.sha256
        request = unstaged(file, Mirrored(owned.row.key, file.path), mirror.pipeline, plan, comparer)
        reconvert = options.reconvert and is_outdated(state, plan)
        return judge(state, replace(request, source=None, reconvert=reconvert), 0) != []

    files = (*found.differences.files, *found.differences.begun_removals)
    return found, (_predicted(resources, file, would_change(file)) for file in files)


def _adoptable(mirror: Mirror, stores: list[Store], source_key: str) -> dict[str, Known]:
    from docsaga.client.sync.adoption import existing_markdown

    return {
        fields.source: Known(fields.source, fields.id, "completed", False, None, fields.sha256, '{"outputs": []}')
        for fields, _, _ in existing_markdown(mirror, stores, source_key)
    }


def _predicted(resources: Resources, file: MirroredFile, changes: bool) -> Change:
    """With the document as it is now. One that is new has version 0."""
    status = resources.reader.statuses([file.id]).get(file.id) if file.known and resources.has_log else None
    summary = status.summary if status else replace(file.failed("", ""), state="running", error=None)
    return Change(file.path, file.change if changes else None, summary, is_predicted=changes)
