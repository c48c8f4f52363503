"""Which steps the pictures wait for."""

import pytest

from docsaga.coordinator.documents.revisions import fingerprint
from docsaga.settings.loader import load_settings
from docsaga.settings.pipelines import build_pipelines
from tests.documents import word_document
from tests.site import files_under


def steps_of(site, **steps):
    site.configure(steps=steps)
    return build_pipelines(load_settings(site / "docsaga.toml", {}))["default"].plan.steps


@pytest.mark.parametrize(
    ("steps", "holding"),
    [
        ({"a": {}, "b": {"after": []}, "c": {"each": "convert.pictures"}}, ("a", "b", "c")),
        ({"a": {"before_pictures": False}}, ()),
        ({"a": {"before_markdown": False}}, ()),
        ({"a": {"before_markdown": False, "before_pictures": True}}, ("a",)),
        ({"a": {"after": "pictures"}, "b": {"each": "a.items"}, "c": {"after": "markdown"}, "d": {}}, ("d",)),
    ],
)
def test_they_wait_for_each_step_that_holds_the_markdown_and_can_come_first(site, steps, holding):
    assert next(step.after for step in steps_of(site, **steps) if step.name == "pictures") == holding


def test_holding_them_outdates_no_document(site):
    later = {"b": {"after": "pictures"}, "c": {"after": "markdown"}}
    held, not_held = (steps_of(site, a=first, **later) for first in ({}, {"before_pictures": False}))
    assert held != not_held and fingerprint(held) == fingerprint(not_held)


def test_none_is_published_while_a_review_waits(site):
    site.write("review.py", "def run(task):\n    task.wait()\n")
    site.configure(steps={"review": {"handler": "review.py:run"}})
    (summary,) = site.json("run", site.write("report.docx", word_document("Words", pictures=2)))
    assert (summary["state"], files_under(site / "out")) == ("waiting", {})
    site.call("signal", summary["id"], "review")
    assert len(files_under(site / "out")) == 3
