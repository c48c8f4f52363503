"""The order of a user's steps, what each is given, and how they are undone."""

import hashlib
import json

from tests.documents import picture, word_document
from tests.site import files_under
from tests.steps.scene import blocks_of, journal, json_pipeline, results_of, run_each, step


def steps_noted(site, summary, what):
    return [tuple(entry["key"].split(":")[2:]) for entry in journal(site, id=summary["id"], what=what)]


def test_the_step_on_the_first_screen_of_the_docs_works_and_is_undone(site):
    settings, code, commands = (blocks_of("docs/steps.md", language)[0] for language in ("toml", "python", "sh"))
    assert len((settings + code).splitlines()) < 20
    site.write("docsaga.toml", settings)
    site.write("count.py", code)
    site.write("report.docx", word_document("One two three.", pictures=0))
    run, results, delete = (line.partition("#")[0].split()[1:] for line in commands.splitlines())

    site.call(*run)
    assert [path.read_text() for path in site.folder.glob("*.count")] == ["3"]
    assert json.loads(site.call(*results).stdout) == {"count": {"words": 3}}
    site.call(*delete)
    assert not list(site.folder.glob("*.count")) and not files_under(site / "out")


def test_the_markdown_is_delivered_only_after_the_users_steps_succeed(site):
    site.configure(
        steps={
            "look": step("describe_file", each="convert.pictures"),
            "review": step("review", before_pictures=False),
            "announce": step("announce", after="markdown"),
        }
    )
    for name, pictures in (("fine", 2), ("forbidden", 1), ("plain", 0)):
        site.write(f"in/{name}.docx", word_document(f"It is {name}.", pictures))
    fine, forbidden, plain = sorted(site.json("run", "in", expect=1), key=lambda summary: summary["name"])

    noted = [(entry["what"], entry["delivered"]) for entry in journal(site, id=fine["id"])]
    assert noted == [("review", False), ("announce", True)]
    assert (forbidden["state"], forbidden["error"]["code"]) == ("failed", "forbidden")
    assert {key.partition("/")[0] for key in files_under(site / "out")} == {fine["id"], plain["id"]}
    names = [key.partition("/")[2] for key in fine["outputs"][0]["pictures"]]
    assert results_of(site, fine["id"])["look"] == [
        ["fine.docx", name, "image/png", len(content), hashlib.sha256(content).hexdigest(), content.hex()]
        for name, content in zip(names, map(picture, range(2)), strict=True)
    ]
    assert results_of(site, plain["id"])["look"] == []


def test_steps_fan_out_and_join_and_their_results_can_be_read_back(site):
    steps = json_pipeline(
        join=step("describe_outputs", after=["again"]),
        again=step("describe_item", each="double"),
        beside=step("describe_item", each="list.numbers", after="double"),
        double=step("double", each="list.numbers", window=2),
        list=step("echo"),
    )
    site.configure(pipelines={"sums": steps})
    given = {"name": "é", "numbers": [1, 2, 3]}
    ended = run_each(site, "sums", [given, {"name": "no list"}], expect=1)

    results = site.json("results", ended["é"]["id"])[0]
    assert results["double"] == [2, 4, 6]
    assert [(each["index"], each["item"]) for each in results["again"]] == [(0, 2), (1, 4), (2, 6)]
    assert results["beside"][2] == {"index": 2, "item": 3, "outputs": {"list": given, "double": 6}}
    assert results["join"] == {"list": given, "double": [2, 4, 6], "again": results["again"]}
    assert site.json("results", ended["é"]["id"], "list") == [given]
    assert "Those that have: list, double" in site.call("results", ended["é"]["id"], "dobule", expect=2).stderr
    assert ended["no list"]["error"]["code"] == "bad_output"
    assert 'a list "numbers"' in ended["no list"]["error"]["message"]


def test_a_failure_undoes_the_steps_in_reverse_and_a_retry_has_new_keys(site):
    steps = json_pipeline(
        first=step("note", undo="undo"),
        double=step("double", undo="undo", each="input.numbers", after="first", window=1),
    )
    site.configure(pipelines={"sums": steps})
    failed = run_each(site, "sums", [{"name": "a", "numbers": [5, 13, 7]}], expect=1)["a"]

    assert failed["error"] == {"code": "unlucky", "message": "Not that one.", "step": "double", "destination": None}
    assert steps_noted(site, failed, "do") == [("first", "0"), ("double", "0"), ("double", "1")]
    assert steps_noted(site, failed, "undo")[2:] == [("first", "0")]
    done = [entry["key"] for entry in journal(site, what="do")]
    undone = {entry["key"]: entry["output"] for entry in journal(site, what="undo")}
    assert undone == dict(zip(done, ["noted", 10, None], strict=True))

    site.call("retry", failed["id"], expect=1)
    assert len({entry["key"] for entry in journal(site, what="do")}) == 6


def test_an_optional_item_that_fails_is_undone_and_is_a_warning(site):
    steps = json_pipeline(
        double=step("double", undo="undo", each="input.numbers", optional=True),
        join=step("describe_outputs", after="double"),
    )
    site.configure(pipelines={"sums": steps})
    summary = run_each(site, "sums", [{"name": "a", "numbers": [5, 13, 7]}], expect=0)["a"]

    assert summary["state"] == "completed"
    assert ["Not that one." in warning["message"] for warning in summary["warnings"]] == [True]
    assert steps_noted(site, summary, "undo") == [("double", "1")]
    assert results_of(site, summary["id"])["join"]["double"] == [10, None, 14]


def test_an_undo_that_keeps_failing_leaves_the_saga_stuck_until_it_is_mended(site):
    site.configure(pipelines={"p": json_pipeline(book=step("misbehave", undo="broken_undo"))})
    stuck = run_each(site, "p", [{"name": "gives up"}], expect=1)["gives up"]
    assert stuck["state"] == "stuck" and 'Could not be undone: step "book"' in stuck["error"]["message"]

    site.write("mended", "")
    assert site.json("cancel", stuck["id"], expect=None)[0]["state"] in ("failed", "cancelled")
    assert len(journal(site, what="undo")) == 1
