"""Steps that wait, through every door."""

import io
import json
import shlex
import shutil
from contextlib import closing

import openpyxl

from tests.distributed.client import Client
from tests.documents import picture
from tests.http.served import Served
from tests.site import eventually, files_under
from tests.steps.scene import blocks_of, events_of, json_pipeline, results_of, step
from tests.sync.drive import report, save, sync, texts

SECRET_TEXT = "Words that only the working store may have"
LATER = "import time\nreal = time.time\ntime.time = lambda: real() + 7200\n"


def doubtful_workbook():
    """Its formula has never been calculated, which the conversion warns of."""
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Total", "=1+2"])
    book.active.add_image(openpyxl.drawing.image.Image(io.BytesIO(picture(1))))
    book.save(content)
    return content.getvalue()


def test_the_docs_example_holds_only_doubtful_conversions(site):
    settings, code, commands = (blocks_of("docs/signals.md", language)[0] for language in ("toml", "python", "sh"))
    site.write("docsaga.toml", settings)
    site.write("review.py", code)
    site.write("inbox/clean.txt", "Plain words.")
    for name in ("budget", "forecast"):
        site.write(f"inbox/{name}.xlsx", doubtful_workbook())
    run, status, read, approve, reject = (shlex.split(line, comments=True)[1:] for line in commands.splitlines())

    def delivered():
        return sorted(key.rpartition("/")[2] for key in files_under(site / "out"))

    said = site.call(*run).stdout
    assert "2 waiting" in said and "~1 review`: Compare the Markdown" in said and delivered() == ["clean.md"]
    assert site.call(*status).stdout.count("needs a signal: review") == 2
    text = site.call(*read).stdout
    [approved] = site.json(*approve)
    assert text == (site / "out" / approved["outputs"][0]["markdown"]).read_text()
    assert results_of(site, approved["id"]) == {"review": {"approved_by": "Ada"}}
    [rejected] = site.json(*reject)
    assert (rejected["error"]["code"], rejected["error"]["message"]) == ("step_rejected", "The totals are missing.")
    assert sorted(each["state"] for each in site.json(*run, expect=1)) == ["completed", "completed", "failed"]
    assert delivered() == ["001.png", "budget.md", "clean.md"]


def test_a_mirror_keeps_the_old_revision_while_a_new_one_waits(site):
    site.configure(steps={"ask": step("ask")})
    save(site, "a.txt", content=b"One")
    [first] = sync(site).values()
    assert (first["state"], first["change"], first["awaiting"][0]["step"]) == ("waiting", "added", "ask")
    site.call("signal", first["id"], "ask")
    for content in (b"Two", b"Three"):
        save(site, "a.txt", content=content)
        assert sync(site)["a.txt"]["state"] == "waiting"
    events = events_of(site, first["id"])
    quiet = site.call("sync", "drive", "--to", "mirror").stdout
    assert "1 file waits for a signal" in quiet and "0 updated" in quiet and events_of(site, first["id"]) == events
    assert "now at revision 3" in site.call("signal", f"{first['id']}~2", "ask", expect=1).stderr
    site.call("signal", f"{first['id']}~2/", "ask", expect=1)
    assert texts(site) == {"a.txt": "One"}
    assert site.json("results", f"{first['id']}~3") == [{}]
    assert [site.call("markdown", each).stdout for each in ("drive/a.txt", f"{first['id']}~3")] == ["One\n", "Three\n"]
    assert "neither delivered nor in progress" in site.call("markdown", f"{first['id']}~2", expect=1).stderr
    (site / "mirror/a.txt.md").unlink()
    assert [each["kind"] for each in site.json("verify", expect=1)] == ["missing"]
    site.call("signal", f"{first['id']}~3", "ask")
    shutil.rmtree(site / ".docsaga")
    assert sync(site, "--take-over") == {} and site.json("status")[0]["state"] == "completed"
    assert texts(site) == {"a.txt": "Three"}


def test_a_picture_that_was_approved_after_the_backup_is_named_once_its_revision_is_replaced(site):
    site.configure(steps={"ask": step("ask")})
    save(site, "a.docx", "One")
    sync(site)
    shutil.copytree(site / ".docsaga", site / "backup")
    site.call("signal", "drive/a.docx", "ask")
    shutil.rmtree(site / ".docsaga")
    (site / "backup").rename(site / ".docsaga")
    save(site, "a.docx", "Two", pictures=0)
    sync(site, expect=1)
    site.call("signal", "drive/a.docx", "ask")
    assert report(site, expect=None) == {"a.docx": "failed"}
    assert "a.docx.pictures/001.png is of a revision that the log does not know" in (site / "report.csv").read_text()
    shutil.rmtree(site / "mirror/a.docx.pictures")
    assert (report(site), texts(site)) == ({}, {"a.docx": "Two"})


def reject_a_second_revision(site, path):
    site.call("signal", path, "ask")
    site.call("reconvert", path)
    site.call("signal", path, "ask", "--fail", "No")


def test_a_run_restores_the_output_of_a_document_whose_new_revision_was_rejected(site):
    site.configure(steps={"ask": step("ask")})
    site.call("run", site.write("a.txt", "One"), "--to", "out", "--to", "other")
    reject_a_second_revision(site, "a.txt")
    [key] = delivered = files_under(site / "out")
    (site / "other" / key).unlink()
    for source in ("a.txt", site.write("copy/a.txt", "One")):
        (site / "out" / key).unlink()
        assert site.json("run", source, expect=1)[0]["error"]["code"] == "step_rejected"
        assert (files_under(site / "out"), files_under(site / "other")) == (delivered, {})
    site.call("prune", "--older-than", "0")
    assert "again with --reconvert" in site.call("retry", "a.txt", expect=1).stderr
    assert site.json("run", "a.txt", "--reconvert")[0]["state"] == "waiting"


def test_lost_output_is_not_replaced_by_a_conversion_that_was_rejected_and_pruned(site):
    site.configure(steps={"ask": step("ask")})
    save(site, "a.txt", content=b"One")
    sync(site, "--to", "other")
    site.configure(steps={"ask": step("ask")}, convert={"chunks": True})
    reject_a_second_revision(site, "drive/a.txt")
    site.call("prune", "--older-than", "0")
    approved = files_under(site / "mirror")
    (site / "other/a.txt.md").unlink()
    site.configure(convert={"chunks": True})
    said = site.call("sync", "drive", "--to", "mirror", "--to", "other", expect=1).stdout
    assert "other/a.txt.md is missing" in said and "outdated" not in said
    assert report(site, "--to", "other") == {"a.txt": "missing"}
    assert (files_under(site / "mirror"), files_under(site / "other")) == (approved, {})


def test_an_upload_restores_the_output_of_a_document_whose_new_revision_was_rejected(site):
    site.configure(steps={"ask": step("ask")})
    site.call("run", site.write("a.txt", "One"))
    reject_a_second_revision(site, "a.txt")
    [key] = delivered = files_under(site / "out")
    (site / "out" / key).unlink()
    with Served(site.folder, (site / "docsaga.toml").read_text()) as server:
        assert server.status(server.post(b"One", name="a.txt").json()["id"], wait=100)["state"] == "failed"
    assert files_under(site / "out") == delivered


def test_the_next_pass_reports_a_wait_whose_deadline_passed_while_nothing_ran(site):
    site.configure(steps={"ask": step("ask", deadline_seconds=3600)})
    save(site, "a.txt", content=b"One")
    assert sync(site)["a.txt"]["state"] == "waiting"
    site.environment["PYTHONPATH"] = str(site.write("clock/sitecustomize.py", LATER).parent)
    assert sync(site, expect=1)["a.txt"]["error"]["code"] == "deadline"
    assert sync(site) == {}
    assert site.json("retry", "drive/a.txt")[0]["state"] == "waiting"


def test_a_mirror_delivers_a_file_whose_deadline_passed_once_the_step_is_gone(site):
    site.configure(steps={"ask": step("ask", deadline_seconds=3600)})
    save(site, "a.txt", content=b"One")
    sync(site)
    site.environment["PYTHONPATH"] = str(site.write("clock/sitecustomize.py", LATER).parent)
    sync(site, expect=1)
    site.call("prune", "--older-than", "0")
    site.configure()
    sync(site)
    assert texts(site) == {"a.txt": "One"}


def test_the_next_run_ends_another_documents_wait_whose_deadline_has_passed(site):
    site.configure(pipelines={"p": json_pipeline(ask=step("ask", deadline_seconds=3600))})
    [waiting] = site.json("run", site.write("a.json", "{}"), "--pipeline=p")
    site.environment["PYTHONPATH"] = str(site.write("clock/sitecustomize.py", LATER).parent)
    site.call("run", site.write("b.json", "[]"), "--pipeline=p")
    [failed] = site.json("status", waiting["id"])
    assert (waiting["state"], failed["error"]["code"]) == ("waiting", "deadline")


def test_on_servers_a_wait_outlives_every_process_and_queue_and_takes_signals_by_http_and_amqp(distributed, rabbitmq):
    site = distributed
    pipeline = json_pipeline(ask=step("ask"), echo=step("give_item", each="ask.rows"))
    site.configure(pipelines={"p": pipeline})
    settings, variables = (site / "docsaga.toml").read_text(), site.environment
    with Served(site.folder, settings, **variables) as server:
        for name in "abc":
            answer = server.api.post("/api/documents", params={"pipeline": "p", "id": name, "wait": 100}, json=name)
            assert (answer.status_code, answer.json()["state"]) == (200, "waiting")

    variables["DOCSAGA_BROKER_URL"] = url = rabbitmq.new_vhost()
    with Served(site.folder, settings, **variables) as server, closing(Client(url)) as client:

        def post(saga_id, **body):
            return server.api.post(f"/api/documents/{saga_id}/signal?wait=100", json={"step": "ask", **body}).json()

        rows = {"rows": [SECRET_TEXT, 2]}
        assert post("a")["code"] == "bad_result" and post("a", fial="No")["code"] == "malformed"
        assert post("a", result=rows, fail="No")["code"] == "malformed" and post("z")["code"] == "unknown"
        assert post("a", result=["x" * 2**20])["code"] == "too_large"
        assert post("a~1", result=rows)["state"] == post("a", result=rows)["state"] == "completed"
        assert post("a", fail="No")["code"] == "already_signalled"

        eventually(lambda: (depth := client.depth("docsaga.submit")) and depth.consumer_count)
        signal = {"action": "signal", "step": "ask"}
        assert client.ask({**signal, "id": "b~2", "result": rows})["error"]["code"] == "old_revision"
        assert client.ask({**signal, "id": "b", "result": rows})["state"] == "completed"
        assert client.ask({**signal, "id": "c", "fail": "No"})["error"]["code"] == "step_rejected"
        assert results_of(site, "a") == results_of(site, "b") == {"ask": rows, "echo": rows["rows"]}
        assert SECRET_TEXT not in json.dumps([server.api.get(f"/api/documents/{each}/events").text for each in "ab"])
        for name in "abc":
            assert server.api.delete(f"/api/documents/{name}?wait=100").json()["state"] == "deleted"
    assert files_under(site / ".docsaga/working") == {}
