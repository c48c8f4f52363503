import json
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import unquote

from tests.documents import word_document
from tests.site import PROGRAM, SAMPLES, Site, eventually, files_under, visible_in


def count(site, where="1"):
    """Of the events so far. It reads the file itself, so that looking changes nothing."""
    try:
        with closing(sqlite3.connect(f"file:{site / '.docsaga/log.sqlite'}?mode=ro", uri=True)) as connection:
            return connection.execute(f"SELECT count(*) FROM events WHERE {where}").fetchone()[0]
    except sqlite3.OperationalError:
        return 0


def by_name(results):
    return {each["name"]: each for each in results}


def test_a_folder_as_people_have_them(site):
    shutil.copytree(SAMPLES, site / "in")
    content = word_document("Plain words", pictures=2)
    awkward = ["Отчёт за май (1) #2.docx", "я" * 125 + ".docx", "n" * 255, "-rf \\ [x]\x1b[31m\n.docx", "..docx"]
    for name in (*awkward, "a/same.docx", "b/same.docx"):
        site.write(f"in/{name}", content)
    (site / "in" / os.fsdecode(b"latin-\xe9.docx")).write_bytes(content)
    site.write("in/c/same.docx", word_document("Other words"))
    site.write("in/empty.docx", b"")
    (site / "in/dangling.pdf").symlink_to("nowhere")
    for name in ("~$report.docx", "notes.log", "drafts/old.docx", "out/earlier.docx"):
        site.write(f"in/{name}", content if name.endswith("docx") else "Some words.")
    os.mkfifo(site / "in/pipe.docx")
    for package in ("events", "migrations", "participants"):
        site.write(f"{package}/__init__.py", "raise RuntimeError('This is the user\\'s own package.')")
    arguments = ("run", "in", "--to", "in/out", "--exclude", "drafts")

    first = site.call(*arguments, "--json", expect=1)

    results = [json.loads(line) for line in first.stdout.split("\n")[:-1]]
    assert {each["name"]: each["error"]["code"] for each in results if each["state"] != "completed"} == {
        "empty.docx": "empty",
        "dangling.pdf": "unreadable",
    }
    completed = [each for each in results if each["state"] == "completed"]
    assert len({each["id"] for each in completed}) == len(completed) == 4 + len(awkward) + 1 + 2
    assert sorted(len(each["sources"]) for each in completed if each["name"] == "same.docx") == [1, 2]
    for [output] in (each["outputs"] for each in completed):
        page = site / "in/out" / output["markdown"]
        links = re.findall(r"!\[.*?\]\((.*?)\)", page.read_text())
        assert links
        assert all((page.parent / unquote(link)).is_file() for link in links)
    skipped, tally = first.stderr.splitlines()
    for part in (
        "1 lock file",
        "1 file (not an ordinary file)",
        "extension .log",
        "1 excluded",
        "1 item of docsaga's own",
    ):
        assert part in skipped
    assert f"{len(completed)} completed" in tally
    assert (site / ".docsaga").stat().st_mode & 0o777 == 0o700

    events, delivered = count(site), files_under(site / "in/out")
    again = site.call(*arguments, expect=1)
    assert count(site) == events
    assert "12 already delivered" in again.stdout
    assert "\x1b" not in again.stdout + site.call("status").stdout

    report = by_name(results)["report.docx"]["outputs"][0]
    (site / "in/out" / report["pictures"][0]).unlink()
    shutil.rmtree(site / "in/out" / by_name(results)["paper.pdf"]["id"])
    site.call(*arguments, expect=1)
    assert files_under(site / "in/out") == delivered

    for folder in ("in/out", ".docsaga/working"):
        shutil.rmtree(site / folder / by_name(results)["report.docx"]["id"])
    [mended] = site.json("run", "in/report.docx", "--to", "in/out")
    assert (site / "in/out" / mended["outputs"][0]["markdown"]).read_bytes() == delivered[report["markdown"]]
    module = subprocess.run(
        [sys.executable, "-m", "docsaga", "verify"], cwd=site.folder, env=site.environment, check=False
    )
    assert module.returncode == 0


def test_ten_kills_leave_the_same_output_as_an_undisturbed_run(site, tmp_path):
    for number in range(40):
        site.write(f"in/{number}.docx", word_document(f"Document {number}", pictures=12))
    calm = Site(tmp_path / "calm")
    calm.call("run", site / "in", "--to", "a", "--to", "b")
    arguments, chance = ("run", "in", "--to", "a", "--to", "b"), random.Random(1)

    for kill in range(10):
        before = count(site, "type = 'CommandSucceeded'")
        process = subprocess.Popen(
            [PROGRAM, *arguments], cwd=site.folder, env=site.environment, stdout=subprocess.DEVNULL
        )
        if kill < 2:
            eventually(lambda: any((site / ".docsaga/working").glob("*/*/*")))
            time.sleep(chance.random() / 10)
        else:
            target = before + chance.randint(1, 30)
            eventually(lambda target=target: count(site, "type = 'CommandSucceeded'") >= target)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    site.call(*arguments)

    assert count(site, "type = 'CommandResent'")
    for folder in ("a", "b"):
        assert len(files_under(site / folder)) == 40 * 13
        assert files_under(site / folder) == files_under(calm / folder)
    assert len(files_under(site / ".docsaga/working")) == len(files_under(calm / ".docsaga/working"))
    site.call("replay", "--check")


def test_when_one_destination_refuses_the_other_is_emptied_and_retry_fills_both_without_converting(site):
    site.write("report.docx", word_document(pictures=3))
    site.write("b/report", "A file stands where the document's folder would go.")

    [failed] = site.json("submit", "report.docx", "--id", "report", "--to", "a", "--to", "b", expect=1)

    assert (failed["state"], failed["error"]["destination"], failed["outputs"]) == ("failed", str(site / "b"), [])
    assert visible_in(site / "a") == []
    (site / "b/report").unlink()
    (site / "report.docx").unlink()

    [retried] = site.json("retry", "rep")

    assert retried["state"] == "completed"
    for folder, output in zip("ab", retried["outputs"], strict=True):
        assert set(files_under(site / folder)) == {output["markdown"], *output["pictures"]}
        assert len(output["pictures"]) == 3
    assert [event["stage"] for event in site.json("log", "report") if "stage" in event].count("convert") == 1


def test_a_destination_that_stays_unwell_ends_the_run_and_the_sagas_resume(site):
    site.write("in/report.docx", word_document())
    site.write("file", "")
    assert "not a folder" in site.call("run", "in", "--to", "file", expect=1).stderr
    assert site.json("status") == []

    site.configure(patience_seconds=2)
    run = site.start("run", "in")
    eventually(lambda: count(site))
    (site / "out").rename(site / "unmounted")
    site.write("out", "")
    assert run.process.wait(120) == 1
    assert "not a folder" in run.output().splitlines()[-1]
    assert [each["state"] for each in site.json("status")] == ["running"]

    (site / "out").unlink()
    assert [each["state"] for each in site.json("run", "in")] == ["completed"]
    assert not count(site, "type = 'CommandFailed'")


def test_ctrl_c_loses_nothing_and_cancel_touches_only_what_it_names(site):
    for name in ("one", "two"):
        site.write(f"in/{name}.docx", word_document(name))
    run = site.start("run", "in")
    eventually(lambda: count(site))
    run.process.send_signal(signal.SIGINT)
    assert run.process.wait(60) == 130
    assert "Traceback" not in run.output()

    assert [each["state"] for each in site.json("cancel", "one")] == ["cancelled"]
    assert {each["name"]: each["state"] for each in site.json("status")} == {
        "one.docx": "cancelled",
        "two.docx": "running",
    }

    runs = [site.start("run", "in"), site.start("run", "in/two.docx", "--to", "elsewhere")]
    assert [each.process.wait(120) for each in runs] == [0, 0]
    assert (len(files_under(site / "out")), len(files_under(site / "elsewhere"))) == (4, 2)


def test_a_file_past_a_limit_fails_alone_and_retry_takes_a_raised_limit(site):
    site.write("in/slow.docx", word_document())
    site.write("in/huge.pdf", b"%PDF-" + bytes(200_000))
    site.configure(convert={"max_file_bytes": 100_000, "timeout_seconds": 0.001})
    results = by_name(site.json("run", "in", expect=1))
    assert {name: each["error"]["code"] for name, each in results.items()} == {
        "slow.docx": "timeout",
        "huge.pdf": "too_large",
    }

    site.configure()
    assert [each["state"] for each in site.json("retry", "--code", "timeout")] == ["completed"]
