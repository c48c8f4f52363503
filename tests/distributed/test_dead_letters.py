import json
import sys
from pathlib import Path

from tests.distributed.deployment import SECRET_TEXT
from tests.documents import word_document
from tests.servers.process import Child
from tests.site import eventually

QUEUE = "docsaga.commands.upload.ibm"
IDS = ("before", "poison", "after-1", "after-2")


def queue_up_for_ibm(deployment):
    """Every picture is in Azure, and each document's batch for the other cloud is in one queue."""
    deployment.start("intake", "convert", "record", "upload.azure")
    client, keys = deployment.client, {}

    def wait_for_commands(count):
        eventually(lambda: (depth := client.depth(QUEUE)) and depth.message_count == count)

    for count, saga_id in enumerate(IDS, 1):
        keys[saga_id] = client.send(word_document(SECRET_TEXT, pictures=2), filename="a.docx", id=saga_id)
        wait_for_commands(count)
    # A worker would go on to the pictures, so the claims are answered from here.
    with client.connection.channel() as channel:
        claims = [json.loads(channel.basic_get(QUEUE, auto_ack=True)[2]) for _ in IDS]
    for count, claim in enumerate(claims, 1):
        reply = {"type": "succeeded", "command_id": claim["id"], "output": {"folder": claim["target"]["prefix"]}}
        client.channel.basic_publish("", "docsaga.replies", json.dumps(reply))
        wait_for_commands(count)
    eventually(lambda: len(deployment.keys("azure")) == 2 * len(IDS))
    return keys


def require_only_the_poison_undone(deployment, keys, code):
    outcomes = {saga_id: deployment.client.answer(key) for saga_id, key in keys.items()}
    poison = outcomes.pop("poison")
    assert (poison["state"], poison["error"]["code"], poison["error"]["destination"]) == ("failed", code, "ibm")
    assert {outcome["state"] for outcome in outcomes.values()} == {"completed"}
    for cloud in ("azure", "ibm"):
        assert sorted(key.partition("/")[0] for key in deployment.keys(cloud)) == sorted([*outcomes] * 3)
    events = deployment.events("poison")
    assert events.index("CommandDeadLettered") < events.index("CompensationStarted")


def test_a_rejected_command_is_undone_in_both_clouds(deployment):
    keys = queue_up_for_ibm(deployment)
    with deployment.client.connection.channel() as channel:
        for method, _, body in [channel.basic_get(QUEUE) for _ in range(len(IDS))]:
            deployment.require_no_secret_in(body.decode())
            if json.loads(body)[0]["id"] == "poison:1:pictures.ibm:0:do:1":
                channel.basic_reject(method.delivery_tag, requeue=False)
    deployment.site.start("worker", "upload.ibm")

    require_only_the_poison_undone(deployment, keys, "rejected")
    letters = [(each["saga_id"], each["reason"], each["queue"]) for each in deployment.site.json("dead-letters")]
    assert letters == [("poison", "rejected", QUEUE)] * 2


def test_a_command_that_kills_every_worker_is_undone_and_its_neighbours_use_no_attempt(deployment):
    deployment.configure(upload={"attempts": 1})
    keys, site = queue_up_for_ibm(deployment), deployment.site
    command = [sys.executable, Path(__file__).with_name("fatal_worker.py"), "worker", "upload.ibm"]
    lives = []

    def supervise():
        if not lives or not lives[-1].running:
            lives.append(Child(command, cwd=site.folder, env=site.environment))
            site.children.append(lives[-1])
        return deployment.states() == {"failed": 1, "completed": 3}

    eventually(supervise, seconds=240)

    require_only_the_poison_undone(deployment, keys, "dead_letter")
    # A set, because a command that was sent again meanwhile dies twice.
    assert {(each["saga_id"], each["reason"]) for each in site.json("dead-letters")} == {("poison", "delivery_limit")}
