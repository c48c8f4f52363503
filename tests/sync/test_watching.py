import signal

from tests.http.served import Served
from tests.site import eventually, files_under
from tests.sync.drive import save


def says(site, path, text):
    file = site / f"mirror/{path}.md"
    return eventually(lambda: file.exists() and text in file.read_text(), f"{text} in {path}")


def test_watch_follows_events_without_waiting_for_its_interval(site):
    save(site, "a.docx", "First")
    watching = site.start("sync", "drive", "--to", "mirror", "--watch")
    eventually(lambda: "1 added" in watching.output())
    save(site, "a.docx", "Second")
    says(site, "a.docx", "Second")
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
    (site / "drive/link.docx").symlink_to(site / "elsewhere/first.docx")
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
        assert 'diff-removed">-Twenty days' in page and 'diff-added">+Thirty' in page and "<days>" not in page

        # A change behind a link sends no event, like one on a network drive.
        site.write("elsewhere/first.docx", (site / "drive/hr/Leave.docx").read_bytes())
        assert server.api.post("/api/sources/drive/sync").status_code == 202
        says(site, "link.docx", "Thirty")
        assert server.api.post("/api/sources/other/sync").status_code == 404

        assert "cannot be read" in eventually(lambda: source("away").get("last_pass"))["troubles"][0]
        assert "Sync now" in server.api.get("/sources").text
        metrics = server.api.get("/metrics").text
        assert 'docsaga_sync_last_success_timestamp_seconds{source="away"} 0.0' in metrics
        assert 'docsaga_sync_last_success_timestamp_seconds{source="drive"} 1.' in metrics
