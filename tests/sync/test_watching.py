import os
import re
import signal
import time
from pathlib import Path

from tests.documents import word_document
from tests.http.served import Served
from tests.servers.small_disk import as_root
from tests.servers.tcp_proxy import TcpProxy
from tests.site import eventually, files_under
from tests.steps.scene import step
from tests.sync.drive import save, save_texts, texts


def says(site, path, text):
    file = site / f"mirror/{path}.md"
    return eventually(lambda: file.exists() and text in file.read_text(), f"{text} in {path}")


def test_watch_follows_events_without_waiting_for_its_interval(site):
    save(site, "a.docx", "First")
    watching = site.start("sync", "drive", "--to", "mirror", "--watch", "--report", "report.csv")
    eventually(lambda: "1 added" in watching.output())
    save(site, "a.docx", "Second")
    says(site, "a.docx", "Second")
    save(site, "late.docx", content=b"")
    eventually(lambda: "late.docx" in (site / "report.csv").read_text())
    site.write("saved.tmp", (site / "drive/a.docx").read_bytes()).rename(site / "drive/saved.tmp").rename(
        site / "drive/late.docx"
    )
    eventually(lambda: (text := (site / "report.csv").read_text()) and "late.docx" not in text)
    (site / "drive/late.docx").unlink()
    save(site, "new/deep/b.docx", "In a new folder")
    says(site, "new/deep/b.docx", "In a new folder")
    (site / "drive/new").rename(site / "drive/moved")
    eventually(
        lambda: (
            {key.partition("/")[0] for key in files_under(site / "mirror") if key.endswith(".md")}
            == {"a.docx.md", "moved"}
        )
    )
    watching.process.send_signal(signal.SIGINT)
    assert (watching.process.wait(60), "Traceback" in watching.output()) == (130, False)


def test_serve_keeps_its_sources_current_and_shows_them(site):
    save(site, "hr/Leave.docx", "Twenty days")
    site.write("elsewhere/first.docx", (site / "drive/hr/Leave.docx").read_bytes())
    (site / "drive/link.docx").hardlink_to(site / "elsewhere/first.docx")
    with Served(
        site.folder, '[sync.drive]\nsource = "drive"\nto = "mirror"\n[sync.away]\nsource = "no"\nto = "m"'
    ) as server:

        def source(name):
            return next((each for each in server.api.get("/api/sources").json() if each["name"] == name), {})

        eventually(lambda: source("drive").get("succeeded_at"))
        save(site, "hr/Leave.docx", "Thirty <days>")
        says(site, "hr/Leave.docx", "Thirty")
        [document] = server.api.get("/api/documents", params={"q": "hr/lea"}).json()["documents"]
        server.status(document["id"], wait=100)
        page = server.api.get(f"/documents/{document['id']}?view=revisions").text
        marked = re.sub("</?mark>", "", page)
        assert 'diff-removed">-Twenty days' in marked and 'diff-added">+Thirty' in marked and "<days>" not in page

        # A change through another name of the file sends no event, like one on a network drive.
        site.write("elsewhere/first.docx", (site / "drive/hr/Leave.docx").read_bytes())
        assert server.api.post("/api/sources/drive/sync").status_code == 202
        says(site, "link.docx", "Thirty")
        assert server.api.post("/api/sources/other/sync").status_code == 404

        assert "cannot be read" in eventually(lambda: source("away").get("last_pass"))["troubles"][0]
        assert "Sync now" in server.api.get("/sources").text
        metrics = server.api.get("/metrics").text
        assert 'docsaga_sync_last_success_timestamp_seconds{source="away"} 0.0' in metrics
        assert 'docsaga_sync_last_success_timestamp_seconds{source="drive"} 1.' in metrics


def test_a_watch_counts_its_removals_together_and_makes_no_whole_pass_for_a_temporary_file(site):
    for name in ("a", "b", "c"):
        save(site, f"{name}.docx", pictures=0)
    behind_a_link = site.write("linked.docx", (site / "drive/a.docx").read_bytes())
    (site / "drive/link.docx").hardlink_to(behind_a_link)
    watching = site.start("sync", "drive", "--to", "mirror", "--watch", "--max-delete", "1")
    says(site, "link.docx", "Some words")
    eventually(lambda: " added, " in watching.output())

    # This sends no event, so only a whole pass would find it.
    behind_a_link.write_bytes(word_document("Unseen", 0))
    save(site, "saved.tmp", "Saved", pictures=0).rename(site / "drive/a.docx")
    eventually(lambda: re.search(r"updated +a.docx\n(.*\n)*.* updated, ", watching.output()))
    assert "Unseen" not in (site / "mirror/link.docx.md").read_text()

    (site / "drive/b.docx").unlink()
    eventually(lambda: "1 removed" in watching.output())
    (site / "drive/c.docx").unlink()
    eventually(lambda: "1 removal was held back" in watching.output())
    assert (site / "mirror/c.docx.md").exists()


def test_a_watch_outlives_an_outage_of_the_log_and_then_does_what_it_missed(site, postgres):
    save(site, "a.txt", content=b"First")
    with TcpProxy(postgres.port) as proxy:
        site.configure(database_url=proxy.in_front_of(postgres.new_database()), patience_seconds=0.1)
        watching = site.start("sync", "drive", "--to", "mirror", "--watch")
        eventually(lambda: "1 added" in watching.output())
        proxy.refuse()
        save(site, "a.txt", content=b"Second")
        eventually(lambda: "0 added, 0 updated" in watching.output() or not watching.running)
        assert "is unavailable" in site.call("sync", "drive", "--to", "mirror", expect=3).stderr
        proxy.restore()
        assert watching.running
        save(site, "b.txt", content=b"Other")
        says(site, "a.txt", "Second")


def test_a_removal_that_is_under_way_counts_once(site):
    site.write("slow.py", "import time\nrun = lambda task: {}\nundo = lambda task: time.sleep(600)")
    site.configure(steps={"slow": {"handler": "slow.py:run", "undo": "slow.py:undo", "concurrency": 1}})
    files = [save(site, f"{name}.txt", content=name.encode()) for name in "abcd"]
    watching = site.start("sync", "drive", "--to", "mirror", "--watch", "--max-delete", "3")
    eventually(lambda: "4 added" in watching.output())
    for file in files[:3]:
        file.unlink()
        eventually(lambda file=file: not (site / f"mirror/{file.name}.md").exists(), seconds=30)
    watching.kill()
    assert "held back" not in site.call("sync", "drive", "--to", "mirror", "--dry-run", "--max-delete", "0").stderr


def start_watch(site, *options):
    watching = site.start("sync", "drive", "--to", "mirror", "--watch", *options)
    eventually(lambda: " added, " in watching.output())
    return watching


def test_a_save_by_renaming_keeps_the_approved_revision_and_a_file_that_comes_back_is_mirrored_again(site):
    site.configure(steps={"ask": step("ask")})
    save_texts(site, ["a.txt", "b.txt", "stays.txt"])
    watching = start_watch(site)
    for path in ("drive/a.txt", "drive/b.txt"):
        site.call("signal", path, "ask", "--wait")
    saved = site.write("a.tmp", "Saved")
    (site / "drive/a.txt").unlink()
    time.sleep(0.3)
    saved.rename(site / "drive/a.txt")
    (site / "drive/b.txt").rename(site / "b.txt")
    eventually(lambda: "removed  b.txt" in watching.output())
    (site / "b.txt").rename(site / "drive/b.txt")
    eventually(
        lambda: (
            {each["name"]: each["revision"] for each in site.json("status", "--state", "waiting")}
            == {"a.txt": 2, "b.txt": 2, "stays.txt": 1}
        )
    )
    assert texts(site) == {"a.txt": "a.txt"}


def test_a_file_that_is_removed_while_it_converts_does_not_stay(site):
    site.write(
        "slow.py",
        "import os, time\ndef run(task):\n    while task.name == 'a.txt' and os.path.exists('hold'): time.sleep(0.02)",
    )
    site.configure(steps={"slow": {"handler": "slow.py:run"}})
    save_texts(site, ["stays.txt"])
    site.write("hold", "")
    watching = start_watch(site)
    save_texts(site, ["a.txt"])
    eventually(lambda: site.json("status", "--state", "running"))
    (site / "drive/a.txt").unlink()
    eventually(lambda: "removed  a.txt" in watching.output())
    assert texts(site).keys() == {"stays.txt"}


def test_a_watch_outlives_a_name_that_is_not_utf_8_and_an_overflow_and_renames_without_a_whole_pass(site):
    save_texts(site, [f"hr/{number}.txt" for number in range(12)])
    behind_a_link = save(site, ".docsaga-linked", content=b"Seen")
    os.link(behind_a_link, site / "drive/link.txt")
    os.link(behind_a_link, outside := site / "outside.txt")
    watching = start_watch(site)
    save(site, os.fsdecode(b"caf\xe9.txt"), content=b"Latin")
    eventually(lambda: "Latin" in texts(site).values())

    # This sends no event, so only a whole pass would find it.
    outside.write_text("Unseen")
    (site / "drive/hr").rename(site / "drive/people")
    eventually(lambda: not (site / "mirror/hr").exists())
    assert (texts(site)["link.txt"], len(texts(site)), "held back" in watching.output()) == ("Seen", 14, False)

    watching.freeze()
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 100):
        os.utime(site / f"drive/people/{number % 2}.txt", (1e9, 1e9))
    watching.process.send_signal(signal.SIGCONT)
    says(site, "link.txt", "Unseen")


def test_a_file_that_another_user_is_writing_is_left_until_it_is_closed(site):
    site.drop_privileges()
    save_texts(site, ["a.txt"])
    watching = start_watch(site)
    with (site / "drive/theirs.txt").open("w") as file:
        as_root("chown", "nobody", file.name)
        print("The first half,", end="", file=file, flush=True)
        eventually(lambda: "still being written" in site.call("status").stdout)
        save_texts(site, ["b.txt"])
        eventually(lambda: "added    b.txt" in watching.output())
        file.write(" and the second.")
    says(site, "theirs.txt", "and the second.")
    assert site.json("status", "drive/theirs.txt")[0]["revision"] == 1


def test_a_watch_tries_again_once_someone_elses_file_has_left_the_place_of_its_output(site):
    site.configure(sync={"drive": {"source": "drive", "to": "mirror", "interval_seconds": 1}})
    save(site, "a.txt", content=b"One")
    site.call("sync")
    site.write("mirror/a.txt.md", "Mine.")
    save(site, "a.txt", content=b"Two")
    watching = site.start("sync", "--watch")
    eventually(lambda: "someone else's file" in watching.output())
    (site / "mirror/a.txt.md").unlink()
    eventually(lambda: texts(site) == {"a.txt": "Two"})
