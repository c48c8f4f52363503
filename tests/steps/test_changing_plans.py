"""A run keeps the plan that it started with."""

from contextlib import closing

from tests.site import eventually
from tests.steps.scene import journal, json_pipeline, results_of, run_each, step, write_lines


def test_sagas_in_flight_finish_and_undo_steps_that_have_left_the_settings(site):
    before = json_pipeline(
        book=step("note", undo="undo"),
        wait=step("gate", after="book", concurrency=2),
        last=step("echo", after="wait"),
    )
    site.configure(pipelines={"p": before})
    write_lines(site, "old.jsonl", [{"name": "succeeds"}, {"name": "fails", "fails": True}])
    crashing = site.start("run", "old.jsonl", "--pipeline", "p")
    eventually(lambda: len(journal(site, what="entered")) == 2, "both sagas to be at work")
    ids = {entry["name"]: entry["id"] for entry in journal(site, what="entered")}
    with closing(site.resources()) as resources:
        heartbeat = eventually(lambda: [each for each in resources.reader.heartbeats(0) if each.total], "progress")[0]
    assert (heartbeat.done, heartbeat.total) == (3, 8)
    crashing.kill()

    site.write("open", "")
    site.configure(pipelines={"p": json_pipeline(added=step("echo"), last=step("echo", after="added"))})
    new = run_each(site, "p", [{"name": "new"}], expect=0)["new"]

    assert results_of(site, new["id"]).keys() == {"added", "last"}
    assert results_of(site, ids["succeeds"]) == {"book": "noted", "wait": None, "last": {"name": "succeeds"}}
    assert [entry["id"] for entry in journal(site, what="undo")] == [ids["fails"]]
    assert len(journal(site, what="do")) == 2

    site.configure()
    site.call("delete", ids["succeeds"])
    assert [entry["id"] for entry in journal(site, what="undo")] == [ids["fails"], ids["succeeds"]]
