"""The published schemas, and a worker that knows nothing but them and docs/workers.md."""

import hashlib
import io
import json
from contextlib import closing

import msgspec
import pytest

from docsaga.events.bus import names
from docsaga.events.bus.rabbitmq.topology import queue_arguments
from docsaga.events.commands import Command
from docsaga.events.values import Document
from tests.bus.plain_client import PlainClient
from tests.published_schemas import FOLDER, KINDS, generated, published
from tests.site import eventually
from tests.steps.scene import blocks_of, json_pipeline, results_of, start_without_log, step

ARGUMENTS, REPLIES, _ = blocks_of("docs/workers.md", "json")
QUEUE = "docsaga.commands.p.foreign"


@pytest.mark.parametrize("name", KINDS)
def test_a_published_schema_is_what_the_code_says(name):
    assert (FOLDER / f"{name}.json").read_text() == generated(name), "Run: python -m tests.published_schemas"
    validator = published(name)
    validator.check_schema(validator.schema)
    assert not validator.is_valid({})


def test_the_docs_give_the_real_queue_arguments_and_valid_replies():
    assert json.loads(ARGUMENTS) == queue_arguments(QUEUE) == queue_arguments(names.command_queue("x", bulk=True))
    for line in REPLIES.splitlines():
        published("reply").validate(json.loads(line))
        published("reply").validate(json.loads(msgspec.json.encode(msgspec.json.decode(line, type=KINDS["reply"]))))


def test_all_that_our_own_worker_sends_fits_the_published_schema(site, rabbitmq):
    site.environment["DOCSAGA_BROKER_URL"] = url = rabbitmq.new_vhost()
    site.configure(pipelines={"p": json_pipeline(work=step("misbehave"))})
    client, queue = PlainClient(url), names.command_queue("p.work")
    for name in (queue, names.INBOX):
        client.call("queue_declare", name, durable=True, arguments=queue_arguments(name))
    working = site.resources().working
    working.check()
    for name in ("warns", "raises", "always unavailable"):
        content = io.BytesIO(json.dumps({"name": name}).encode())
        original = working.keep("a", "s", content, name="p.json", content_type="application/json")
        command = Command(name, "a", "work", "do", 1, name, 60, Document("p.json", "p", "s", original))
        client.publish(queue, msgspec.json.encode(command))
    site.start("worker", "p.work")

    unheard = {"presence", "heartbeat", "succeeded", "failed", "deferred"}

    def heard_all():
        if client.call("queue_declare", names.INBOX, passive=True).message_count:
            published("reply").validate(reply := json.loads(client.take(names.INBOX)[1]))
            unheard.difference_update(each["type"] for each in (reply if isinstance(reply, list) else [reply]))
        return not unheard

    eventually(heard_all, "a message of each type")


def test_a_foreign_worker_serves_a_step_whose_files_a_python_step_reads(distributed):
    site = distributed
    foreign = {"each": "input.words", "undo": True, "retry_delay_seconds": 0.01}
    site.configure(pipelines={"p": json_pipeline(foreign=foreign, look=step("describe_file", each="foreign.files"))})
    client = PlainClient(site.environment["DOCSAGA_BROKER_URL"])
    client.call("queue_declare", QUEUE, durable=True, arguments=json.loads(ARGUMENTS))
    site.start("coordinator")
    start_without_log(site, "worker", "intake", "p")

    def take():
        eventually(lambda: client.call("queue_declare", QUEUE, passive=True).message_count, "a command")
        properties, body = client.take(QUEUE)
        assert properties.reply_to == names.INBOX
        published("command").validate(command := json.loads(body))
        return command

    def answer(command, kind, *, valid=True, **fields):
        reply = {"type": kind, "command_id": command["id"], **fields}
        assert published("reply").is_valid(reply) == valid
        client.publish(names.INBOX, json.dumps(reply))
        return command

    def outcome(saga_id):
        with closing(site.resources()) as resources:
            eventually(lambda: not resources.reader.busy(), "the saga to come to rest")
            return resources.reader.statuses([saga_id])[saga_id].summary

    # A bulk submission, which must still reach a worker that knows only the normal queue.
    site.json("submit", site.write("a.json", '{"words": ["hello"]}'), "--pipeline=p", "--id=a", "--priority=bulk")
    commands = [answer(take(), "deferred", reason="Down."), answer(take(), "failed", code="busy", message="Busy.")]
    commands.append(command := answer(take(), "heartbeat", working_seconds=1, progress={"done": 1, "total": 2}))
    assert [each["attempt"] for each in commands] == [1, 1, 2]
    assert len({each["idempotency_key"] for each in commands}) == 1 and command["fan_out"] == ["files"]
    item = command["item"]
    word = json.loads((site / ".docsaga/working" / item["result"]["key"]).read_bytes())[item["field"]][item["index"]]
    sha256 = hashlib.sha256(content := word.upper().encode()).hexdigest()
    site.write(".docsaga/working/" + (key := f"a/{command['document']['submission']}/{sha256}"), content)
    file = {"name": "loud.txt", "key": key, "sha256": sha256, "size": 5, "content_type": "text/plain"}
    answer(command, "succeeded", output={"files": [file]})
    assert outcome("a").state == "completed"
    look = ["p.json", "loud.txt", "text/plain", 5, sha256, b"HELLO".hex()]
    assert results_of(site, "a") == {"foreign": [{"files": [file]}], "look": [look]}

    site.json("submit", site.write("b.json", '{"words": ["bye"]}'), "--pipeline=p", "--id=b")
    done = answer(take(), "succeeded", output=["not an object"], valid=False)
    undone = answer(take(), "succeeded")
    assert (undone["action"], undone["idempotency_key"]) == ("undo", done["idempotency_key"])
    assert outcome("b").error.code == "bad_reply"

    site.json("submit", site.write("c.json", '{"words": ["later"]}'), "--pipeline=p", "--id=c")
    answer(take(), "waiting", message="The translator has it.")
    assert [wait.message for wait in outcome("c").awaiting] == ["The translator has it."]
    assert site.json("signal", "c", "foreign", "--result", '{"files": []}', "--wait")[0]["state"] == "completed"
