"""Pools and priorities, on RabbitMQ. Handlers wait for the test, so nothing here depends on speed."""

import json
from contextlib import closing

from docsaga.events.saga_events import CommandDeferred, CommandFailed, CommandResent
from tests.bus.plain_client import PlainClient
from tests.site import eventually
from tests.steps.scene import journal, json_pipeline, start_without_log, step, write_lines


def start_system(site, concurrency):
    site.configure(pipelines={"p": json_pipeline(work=step("gate"))})
    site.start("coordinator")
    start_without_log(site, "worker", "intake")
    return start_without_log(site, "worker", "p.work", "--concurrency", concurrency)


def submit(site, names):
    write_lines(site, "inputs.jsonl", [{"name": name} for name in names])
    return [summary["id"] for summary in site.json("submit", "inputs.jsonl", "--pipeline", "p")]


def states_at_rest(resources, ids):
    eventually(lambda: not resources.reader.busy(), "every saga to come to rest")
    return {row.state for row in resources.reader.rows(ids).values()}


def test_a_pool_grows_under_a_backlog_and_shrinks_after_it_without_dropping_work(distributed):
    site = distributed
    worker = start_system(site, "1:8")

    def sizes():
        return [json.loads(line)["concurrency"] for line in worker.output().splitlines() if '"resized"' in line]

    ids = submit(site, range(40))
    eventually(lambda: len(journal(site, what="entered")) >= 8, "eight tasks to run at once")
    grown = sizes()
    assert grown == sorted(grown) and grown[0] == 2 and grown[-1] == 8
    site.write("open", "")
    eventually(lambda: sizes()[-1] == 1, "the pool to shrink")

    assert sizes() == [*grown, 4, 2, 1]
    running = [0]
    for entry in journal(site):
        running.append(running[-1] + (1 if entry["what"] == "entered" else -1))
    assert max(running) == 8
    assert sorted(entry["name"] for entry in journal(site, what="entered")) == list(range(40))
    with closing(site.resources()) as resources:
        assert states_at_rest(resources, ids) == {"completed"}
        events = [event for saga_id in ids for event in resources.reader.events(saga_id)]
    assert not [event for event in events if isinstance(event, CommandFailed | CommandDeferred | CommandResent)]


def test_a_submission_by_hand_overtakes_a_bulk_backlog(distributed):
    site = distributed
    start_system(site, "1")
    client = PlainClient(site.environment["DOCSAGA_BROKER_URL"])
    ids = submit(site, range(100))
    eventually(lambda: journal(site), "the first of the batch to start")
    eventually(
        lambda: client.call("queue_declare", "docsaga.bulk.p.work", passive=True).message_count > 90, "a backlog"
    )

    ids += submit(site, ["by hand"])
    with closing(site.resources()) as resources:
        eventually(
            lambda: ids[-1] in {each.saga_id for each in resources.reader.heartbeats(0)}, "the worker to hold it"
        )
        site.write("open", "")
        assert states_at_rest(resources, ids) == {"completed"}
    order = [entry["name"] for entry in journal(site, what="entered")]
    assert (order.index("by hand"), len(order)) == (1, 101)
