"""The file's own commands, variables, settings and health checks, as local processes. Addresses and paths differ."""

import subprocess
import sys
from contextlib import closing

import requests

from tests.servers import postgres as postgres_server
from tests.servers import rabbitmq as rabbitmq_server
from tests.servers.process import LOOPBACK, free_port
from tests.site import SAMPLES, Site, eventually

TOKEN = "a-token-for-the-front"


def moved(text, places):
    for old, new in places.items():
        text = text.replace(old, str(new))
    return text


def test_the_containers_commands_deliver_documents_and_stop_cleanly(
    checkout, site, tmp_path, rabbitmq, postgres, azurite, moto, pouchdb
):
    services = checkout.services(
        DOCSAGA_TOKEN=TOKEN,
        RABBITMQ_PASSWORD=rabbitmq_server.PASSWORD,
        POSTGRES_PASSWORD=postgres_server.PASSWORD,
        COUCHDB_PASSWORD=pouchdb.password,
        AZURITE_KEY=azurite.key,
        S3_SECRET_KEY=moto.secret,
    )
    ours = {name: each for name, each in services.items() if "DOCSAGA_CONFIG" in each["environment"]}
    broker_url, port = rabbitmq.new_vhost(), free_port()
    places = {
        "rabbitmq:5672/docsaga": broker_url.partition("@")[2],
        "postgres:5432/docsaga": postgres.new_database().partition("@")[2],
        "http://azurite:10000": azurite.url,
        "http://s3:7070": moto.url,
        "http://couchdb:5984": pouchdb.url,
        "/etc/docsaga": checkout.folder / "deploy",
        "/var/lib/docsaga": tmp_path / "volume",
    }
    settings = checkout.folder / "deploy/docsaga.toml"
    settings.write_text(moved(settings.read_text(), places))

    outside, health_checks = site.environment, {}
    for name, service in sorted(ours.items(), key=lambda item: item[0] != "migrate"):
        listeners = {"0.0.0.0": LOOPBACK, "8080": port, "9464": free_port()}
        metrics = {"0.0.0.0:9464": f"{LOOPBACK}:{listeners['9464']}"}
        variables = {key: moved(value, places | metrics) for key, value in service["environment"].items()}
        # The image without the layout extra would choose this engine by itself, whatever is installed here.
        site.environment = outside | variables | {"DOCSAGA_CONVERT__PDF_ENGINE": "basic"}
        command = [str(listeners.get(part, part)) for part in service["command"]]
        if name == "migrate":
            site.call(*command)
            continue
        site.start(*command)
        _, _, option, code = service["healthcheck"]["test"]
        code = moved(code, {f":{old}/": f":{new}/" for old, new in listeners.items()})
        health_checks[name] = [sys.executable, option, code]

    def is_healthy(name):
        return subprocess.run(health_checks[name], capture_output=True).returncode == 0

    for name in health_checks:
        eventually(lambda name=name: is_healthy(name), f"{name} to be healthy")

    with closing(Site(tmp_path / "client")) as client:
        client.environment["DOCSAGA_BROKER_URL"] = broker_url
        [by_broker] = client.json("submit", SAMPLES / "report.docx", "--wait")
    by_front = requests.post(
        f"http://{LOOPBACK}:{port}/api/documents?wait=200",
        files={"file": ("slides.pptx", (SAMPLES / "slides.pptx").read_bytes())},
        headers={"Authorization": f"Bearer {TOKEN}"},
        timeout=240,
    ).json()

    for document in by_broker, by_front:
        assert document["state"] == "completed"
        assert {output["destination"] for output in document["outputs"]} == {"azure", "ibm"}
        output = document["outputs"][0]
        assert output["pictures"]
        for key in (output["markdown"], *output["pictures"]):
            in_s3 = moto.client().get_object(Bucket="documents", Key=key)["Body"].read()
            assert azurite.client("documents").download_blob(key).readall() == in_s3 != b""
    assert pouchdb.documents("ufiles")[by_broker["id"]]["saga_state"] == "completed"

    for child in site.children:
        child.process.terminate()
    assert [child.process.wait(60) for child in site.children] == [0] * len(health_checks)
    assert not any(map(is_healthy, health_checks))
