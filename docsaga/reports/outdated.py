"""Why a document is outdated, in words."""

from collections.abc import Iterable

from docsaga.coordinator.documents.revisions import MIXED, changes_since, fingerprint_of, is_current, is_outdated
from docsaga.events.log.reading import Status
from docsaga.events.plans import Plan
from docsaga.events.values import Problem
from docsaga.wiring.resources import Resources

_READERS = ("format", "extension", "keys", "readers")
"""The first words of the dependencies that say who reads a file."""
_SETTINGS = {"converter": "the converter", "ocr": "the languages of OCR", "pdf_engine": "the PDF engine"}


def why_outdated(resources: Resources, statuses: Iterable[Status]) -> dict[str, str]:
    """By id, for those that `--outdated` selects."""
    plans = resources.catalog.todays_plans(bulk=False)
    doubted = {
        row.id: row
        for row, _ in statuses
        if row.state != "deleted" and row.pipeline in plans
        if not (row.fingerprint and is_current(row.fingerprint, plans[row.pipeline]))
    }
    made_by = {row.id: row.fingerprint for row in doubted.values() if row.fingerprint and row.state == "completed"}
    # Of the others, only the events can tell.
    for saga_id, state in resources.load_all(doubted.keys() - made_by.keys()).items():
        if not isinstance(state, Problem) and state.committed and is_outdated(state, plans[doubted[saga_id].pipeline]):
            made_by[saga_id] = fingerprint_of(state)
    return {saga_id: _reason(each, plans[doubted[saga_id].pipeline]) for saga_id, each in made_by.items()}


def _reason(made_by: str, plan: Plan) -> str:
    if made_by == MIXED:
        return "One of its destinations has an earlier conversion."
    changes = changes_since(made_by, plan)
    if changes is None:
        return "It was made by an earlier release or by other steps, or was taken over as it was."
    named = dict.fromkeys((*map(_in_words, changes.settings), *(_SETTINGS.get(each, each) for each in changes.engines)))
    return f"Changed since it was made: {', '.join([*named, *(['the steps'] if changes.steps else [])])}."


def _in_words(setting: str) -> str:
    return "its reader" if setting.partition(" ")[0] in _READERS else _SETTINGS.get(setting, f"convert.{setting}")
