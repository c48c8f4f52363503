"""Against the real docling-serve, with formats that need no model. `make test-docling-serve` installs it."""

import os
import signal

import psutil
import pytest

from docsaga.participants.convert.settings import DoclingServeSettings
from docsaga.participants.errors import UnhealthyError
from docsaga.participants.stores.secret import Secret
from tests.convert.making import codes, convert, pack, refusal, texts, unpack
from tests.servers.process import LOOPBACK, Server, free_port
from tests.site import PROJECT, SAMPLES, eventually

KEY = "the-key-of-this-test"
REPORT = (SAMPLES / "report.docx").read_bytes()
MAX_FILE_BYTES = 1_000_000
# The server sets up its pipeline for PDFs whatever the file is. This one has no weights to load, and is never called.
NO_MODELS = {
    "pipeline": "vlm",
    "vlm_pipeline_model_api": {"url": f"http://{LOOPBACK}:{free_port()}/", "response_format": "markdown"},
}


class DoclingServe(Server):
    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}"

    def command(self):
        variables = {"API_KEY": KEY, "LOAD_MODELS_AT_BOOT": "false", "MAX_FILE_SIZE": MAX_FILE_BYTES}
        variables |= {"ENABLE_REMOTE_SERVICES": "true", "ALLOW_CUSTOM_VLM_CONFIG": "true"}
        settings = [f"DOCLING_SERVE_{name}={value}" for name, value in variables.items()]
        program = PROJECT / ".servers/docling-serve/bin/docling-serve"
        return ["env", "HF_HUB_OFFLINE=1", *settings, program, "run", "--host", LOOPBACK, "--port", self.port]


@pytest.fixture(scope="module")
def server():
    with DoclingServe() as server:
        yield server


def through(server, key=KEY, **options):
    return {
        "readers": {"*": "docling-serve"},
        "docling_serve": DoclingServeSettings(server.url, Secret(key), NO_MODELS | options),
    }


def configure(site, url, **settings):
    site.write("key.txt", KEY)
    server = {"url": url, "api_key": {"file": "key.txt"}, "options": NO_MODELS}
    site.configure(convert={"readers": {"docx": "docling-serve"}, "docling_serve": server}, **settings)
    site.write("report.docx", REPORT)


@pytest.mark.parametrize("name", ["report.docx", "slides.pptx", "budget.xlsx"])
def test_the_server_gives_what_docling_gives_here(server, name):
    content = (SAMPLES / name).read_bytes()
    there, here = convert(content, name=name, **through(server)), convert(content, name=name, readers={"*": "docling"})
    assert (there.markdown, codes(there), len(there.pictures)) == (here.markdown, codes(here), len(here.pictures))
    assert texts(there.markdown, "td") and there.engine.startswith("docling-serve 1.")


def test_options_reach_the_server(server):
    slides = (SAMPLES / "slides.pptx").read_bytes()
    markdown = convert(slides, **through(server, page_range=[1, 1])).markdown
    assert "<!-- page 1 -->" in markdown and "<!-- page 2 -->" not in markdown


def test_a_damaged_file_is_corrupt(server):
    damaged = pack(unpack(REPORT) | {"word/document.xml": "<w:document"})
    assert refusal(damaged, name="report.docx", **through(server)).code == "corrupt"


def test_a_file_over_the_limit_of_the_server_is_too_large(server):
    assert refusal(b"<p>Newts</p>" * MAX_FILE_BYTES, name="page.html", **through(server)).code == "too_large"


def test_a_wrong_key_is_waited_out_and_never_shown(server):
    with pytest.raises(UnhealthyError, match=r"refused the key .*convert\.docling_serve\.api_key") as raised:
        convert(REPORT, **through(server, "not-the-key"))
    assert "not-the-key" not in raised.value.message


def test_an_outage_is_waited_for_and_other_formats_go_on(server, site):
    configure(site, server.url, patience_seconds=300)
    site.write("notes.txt", "Nine newts")
    server.kill()
    run = site.start("run", "report.docx", "notes.txt")
    eventually(lambda: "cannot be reached" in run.output() and list(site.folder.glob("out/notes*/notes.md")))
    server.start()
    assert run.process.wait(120) == 0
    assert "Solar park" in next(site.folder.glob("out/report*/report.md")).read_text()


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_a_cancel_stops_the_waiting(server, site, outage):
    configure(site, server.url if outage == "frozen" else f"http://{LOOPBACK}:{free_port()}", patience_seconds=300)
    server.child.freeze()
    try:
        run = site.start("run", "report.docx")
        if outage == "down":
            eventually(lambda: "cannot be reached" in run.output())
        else:
            eventually(lambda: any(each.raddr and each.raddr.port == server.port for each in connections_of(run)))
        site.call("cancel", "report")
        run.process.wait(30)
    finally:
        os.kill(server.child.pid, signal.SIGCONT)
    assert site.json("status", "report", expect=None)[0]["state"] == "cancelled"


def connections_of(run):
    return [each for child in psutil.Process(run.pid).children() for each in child.net_connections()]
