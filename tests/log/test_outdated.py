"""The query for outdated documents."""

from msgspec import to_builtins
from msgspec.structs import replace

from docsaga.coordinator.documents.revisions import is_current
from docsaga.events.conversion import Dependencies
from docsaga.events.log.reading import LogReader, Outdated, Selection
from docsaga.events.plans import Plan
from docsaga.events.replies import Succeeded
from tests.core.story import CONVERT
from tests.log.test_contract import commit, committer_of, submission

READER = 'it\'s 100%s \\ "käse" :x.py:read'


def step(**settings):
    return replace(CONVERT, version="any", dependencies=Dependencies(tuple(settings.items())))


def test_documents_are_selected_by_what_they_depend_on_whatever_text_that_holds(database):
    committer, reader = committer_of(database), LogReader(database)
    for saga_id, used in {"a": ("pdf", READER), "b": ("pdf", READER), "c": ("docx", "")}.items():
        commit(committer, submission(saga_id, steps=(step(pdf=READER),)))
        commit(
            committer, Succeeded(f"{saga_id}:1:convert:0:do:1", {"dependencies": to_builtins(Dependencies((used,)))})
        )

    def outdated(**settings):
        found = [each for _, each in reader.fingerprints() if not is_current(each, Plan((step(**settings),)))]
        return sorted(reader.ids(Selection(outdated=Outdated({"default": found}, []))))

    assert len(reader.fingerprints()) == 2
    assert (outdated(pdf=READER), outdated(), outdated(pdf=READER, docx="docling")) == ([], ["a", "b"], ["c"])
