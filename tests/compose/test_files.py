import base64
import re
import tomllib

from docsaga.settings.schema import Settings
from tests.site import PROJECT

DOCKERFILE = (PROJECT / "Dockerfile").read_text()
STAGES = {
    name: (base, body) for base, name, body in re.findall(r"FROM (\S+) AS (\S+)\n((?:(?!FROM).*\n)*)", DOCKERFILE)
}
WORKERS = ("intake", "convert", "upload", "record")
OURS = ("migrate", "front", "coordinator", *WORKERS)


def test_nothing_starts_without_secrets_and_they_are_made_once_for_the_owner_alone(checkout):
    refused = checkout.run("docker-compose", "config")
    assert refused.returncode != 0
    assert "deploy/make-secrets" in refused.stderr

    checkout.run("deploy/make-secrets")
    file = checkout.folder / ".env"
    written = file.read_text()
    secrets = dict(line.split("=") for line in written.splitlines())
    assert len(set(secrets.values())) == len(secrets) == 6
    assert len(base64.b64decode(secrets["AZURITE_KEY"], validate=True)) >= 32
    assert file.stat().st_mode & 0o077 == 0
    assert checkout.run("deploy/make-secrets").returncode == 1
    assert file.read_text() == written


def test_every_image_is_pinned_to_a_release(services):
    images = [service["image"] for service in services.values() if "image" in service]
    images += [base for base, _ in STAGES.values() if base not in STAGES]
    assert [image for image in images if not re.search(r":v?\d+\.\d+", image)] == []


def test_every_image_that_is_built_ends_as_a_user_other_than_root(services):
    targets = {service["build"]["target"] for service in services.values() if "build" in service}
    assert targets == {"docsaga", "azurite"}
    for target in (*targets, "layout"):
        assert re.findall(r"^USER (\S+)", STAGES[target][1], re.MULTILINE)[-1] not in ("root", "0")


def test_the_build_is_given_every_package_and_nothing_unasked():
    patterns = [line for line in (PROJECT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())
    needed = [*project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"], project["project"]["readme"]]
    assert patterns[0] == "*"
    assert {f"!{name}" for name in needed} <= set(patterns)


def test_nothing_is_published_beyond_loopback(services):
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert ports
    assert [port for port in ports if not port.startswith("127.0.0.1:")] == []


def test_all_that_keeps_running_has_a_health_check_and_a_volume(services):
    for name in services.keys() - {"migrate"}:
        assert services[name]["healthcheck"]["test"][0] == "CMD", name
        assert any(not volume.startswith("/") for volume in services[name]["volumes"]), name


def test_workers_and_coordinators_can_be_scaled_and_share_the_working_store(services):
    path = tomllib.loads((PROJECT / "deploy/docsaga.toml").read_text())["working"]["path"]
    for name in ("coordinator", *WORKERS):
        assert not services[name].keys() & {"ports", "container_name", "hostname"}, name
    for name in OURS:
        assert f"working:{path}:rw" in services[name]["volumes"], name
    assert path in STAGES["base"][1]


def test_a_container_is_stopped_through_an_init_and_has_time_to_drain(services):
    drain_seconds = Settings(base="", file=None, home="").drain_seconds
    for name in OURS:
        assert services[name]["init"], name
        assert int(services[name]["stop_grace_period"].removesuffix("s")) >= drain_seconds + 15, name


def test_workers_are_told_neither_the_database_nor_the_token(services):
    for name in WORKERS:
        assert not services[name]["environment"].keys() & {"DOCSAGA_DATABASE_URL", "DOCSAGA_TOKEN"}, name


def test_the_converter_has_the_tested_image_and_would_keep_the_models_of_the_other(services):
    convert = services["convert"]
    assert (convert["build"]["target"], convert["build"]["args"]["TORCH_BACKEND"]) == ("docsaga", "cpu")
    assert "HF_HOME=/models" in STAGES["layout"][1]
    assert "models:/models:rw" in convert["volumes"]


def test_metrics_can_be_scraped_from_another_container(services):
    assert {services[name]["environment"]["DOCSAGA_METRICS_ADDRESS"] for name in OURS} == {"0.0.0.0:9464"}


def test_the_layout_image_is_built_from_locked_versions():
    locked = {line.partition("==")[0] for line in (PROJECT / "requirements.lock").read_text().splitlines()}
    assert {"torch", "torchvision", "transformers", "docling-ibm-models"} <= locked
