import time

import psutil

from tests.distributed.deployment import SECRET_TEXT
from tests.documents import word_document
from tests.servers.fault_proxy import Refusal
from tests.site import eventually

WAVE = 6


def slowly(request):
    time.sleep(0.15)


def submit_wave(deployment, name):
    """Returns once all are accepted, and some of their pictures are on their way."""
    site, proxy = deployment.site, deployment.proxies["ibm"]
    for number in range(WAVE):
        site.write(f"{name}/{name}-{number}.docx", word_document(f"{SECRET_TEXT} {number}", pictures=3))
    proxy.inject(slowly)
    # Nothing finishes while this cloud is away, so the fault strikes in mid-flight however slow the machine is.
    deployment.proxies["azure"].inject(Refusal(503))
    ids = [each["id"] for each in site.json("submit", name)]
    eventually(lambda: any(f"/{name}-" in request.path for request in list(proxy.requests)))
    deployment.proxies["azure"].heal()
    return ids


def test_nothing_is_lost_or_left_over_whatever_is_killed(deployment):
    site, rabbitmq, postgres = deployment.site, deployment.rabbitmq, deployment.postgres
    coordinator, _ = deployment.start("intake", "convert", "record")
    uploader = site.start("worker", "upload")

    def kill_coordinator():
        coordinator.kill()
        site.start("coordinator"), site.start("coordinator")

    def kill_worker():
        uploader.kill()
        site.start("worker", "upload")

    def kill_database():
        postgres.kill()
        time.sleep(2)
        postgres.start()

    faults = {
        "coordinator": kill_coordinator,
        "worker": kill_worker,
        "queues": lambda: rabbitmq.delete_queues(deployment.broker_url),
        "database": kill_database,
        "broker": rabbitmq.restart,
    }
    ids = []
    for name, strike in faults.items():
        ids += submit_wave(deployment, name)
        assert deployment.resources.reader.busy()
        strike()
        deployment.wait_until_idle()

    statuses = deployment.resources.reader.statuses(ids).values()
    assert deployment.states() == {"completed": WAVE * len(faults)}
    expected = {key for _, summary in statuses for each in summary.outputs for key in (each.markdown, *each.pictures)}
    assert len(expected) == 4 * len(ids)
    assert deployment.keys("azure") == deployment.keys("ibm") == expected
    assert {key: each["saga_state"] for key, each in deployment.documents("files").items()} == dict.fromkeys(
        ids, "completed"
    )
    assert site.json("verify") == []
    site.call("replay", "--check")


def test_a_destination_that_is_down_or_refuses_its_credentials_fails_no_document(deployment):
    deployment.configure(upload={"attempts": 1})
    deployment.start()
    client, azure, ibm, record = deployment.client, *deployment.proxies.values()
    assert client.ask(word_document("While all is well"), filename="well.docx")["state"] == "completed"

    azure.stop()
    ibm.inject(Refusal(403, "InvalidAccessKeyId"))
    record.inject(Refusal(401))
    keys = [client.send(word_document(f"{SECRET_TEXT} {n}", 3), filename="a.docx", id=f"d{n}") for n in range(4)]
    client.answer(keys[0], "accepted")
    eventually(lambda: len(deployment.site.json("status", "d0")[0]["waiting"]) == 3)
    reasons = " ".join(deployment.site.json("status", "d0")[0]["waiting"])
    assert "destinations.azure" in reasons
    assert "destinations.ibm" in reasons

    azure.start(), ibm.heal(), record.heal()
    assert {client.answer(key)["state"] for key in keys} == {"completed"}
    assert not any("CommandFailed" in deployment.events(f"d{number}") for number in range(4))


def test_cancel_stops_a_conversion_in_another_process_and_sigterm_hands_work_back(deployment):
    site, client = deployment.site, deployment.client
    deployment.configure(drain_seconds=0.5)
    deployment.start("intake", "record", "upload")
    converter = site.start("worker", "convert", "--concurrency", "1")
    assert client.ask(word_document("First"), filename="first.docx")["state"] == "completed"

    def begin_a_conversion_that_never_ends(saga_id):
        [child] = eventually(psutil.Process(converter.pid).children)
        child.suspend()
        key = client.send(word_document(saga_id), filename="slow.docx", id=saga_id)
        eventually(lambda: "WorkStarted" in deployment.events(saga_id))
        return key, child

    key, child = begin_a_conversion_that_never_ends("cancelled")
    assert site.json("status", "cancelled")[0]["progress"]["steps"][0]["step"] == "convert"
    assert site.json("cancel", "cancelled", "--wait")[0]["state"] == "cancelled"
    eventually(lambda: not child.is_running())
    assert client.answer(key)["state"] == "cancelled"

    assert client.ask({"action": "retry", "id": "cancelled"})["state"] == "completed"
    key, child = begin_a_conversion_that_never_ends("handed-back")
    converter.stop(timeout_seconds=60)
    assert converter.process.returncode == 0
    site.start("worker", "convert", "--concurrency", "1")
    assert client.answer(key)["state"] == "completed"
    assert "CommandDeferred" in deployment.events("handed-back")
    assert "CommandFailed" not in deployment.events("handed-back")
