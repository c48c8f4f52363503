"""The Sources page: for folders on an embedded server, and for a bucket through `--front-only`."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.http.console.browsing import PHONE, button, confirm, expect_no_sideways_scroll, refresh, signed_in
from tests.http.served import SETTINGS, Served, eventually

BROKEN = b"PK\3\4 and no more"
TABLES = {
    name: f'[sync.{name}]\nsource = "{name}"\nto = "{name}-mirror"\npipeline = "approved"\n'
    for name in ("shared", "other", "moved")
}


class Source:
    """A folder, or with a client the bucket."""

    def __init__(self, server, page, name, client=None, bucket=None):
        self.server, self.page, self.name, self._client, self._bucket = server, page, name, client, bucket
        self.mirror = server.folder / ("website" if client else f"{name}-mirror")
        self.api = f"/api/sources/{name}"

    def write(self, files):
        for name, content in files.items():
            if self._client:
                self._client.put_object(Bucket=self._bucket, Key=f"in/{name}", Body=content)
            else:
                (self.server.folder / self.name / name).write_bytes(content)

    def remove(self, names):
        for name in names:
            if self._client:
                self._client.delete_object(Bucket=self._bucket, Key=f"in/{name}")
            else:
                (self.server.folder / self.name / name).unlink()

    def withdraw(self, names):
        """In a folder they stay, closed to all but their owner."""
        self.remove(names if self._client else ())
        for name in () if self._client else names:
            (self.server.folder / self.name / name).chmod(0o600)

    def status(self):
        return next(each for each in self.server.api.get("/api/sources").json() if each["name"] == self.name)

    def figures(self):
        return {condition: count for condition, count in self.status()["files"].items() if count}

    def settle(self, **figures):
        self.server.api.post(f"{self.api}/sync")
        eventually(lambda: self.figures() == figures and not self.status()["is_wanted"])

    def card(self):
        self.page.goto("/sources")
        return self.page.get_by_role("region", name=self.name, exact=True)

    def follow(self, figure):
        """The rows that a figure of the card leads to."""
        self.card().get_by_role("link", name=figure, exact=True).click()
        self.page.wait_for_url(re.compile(r"\?"))
        return self.page.locator("tbody tr")


def notes(start, count):
    return {f"{start}-{number:02}.txt": f"{start} {number}".encode() for number in range(count)}


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    for name in TABLES:
        (folder / name).mkdir()
    (folder / "moved" / "note.txt").write_text("A note")
    with Served(folder, SETTINGS + "".join(TABLES.values())) as served:
        yield served


@pytest.fixture
def office_page(page_of, office):
    yield from signed_in(page_of(office), office)


@pytest.fixture(params=["folder", "bucket"])
def source(request):
    """It starts with one file."""
    get = request.getfixturevalue
    if request.param == "folder":
        source = Source(get("office"), get("office_page"), "shared")
    else:
        source = Source(get("front"), get("front_page"), "inbox", get("moto").client(), get("bucket")["bucket"])
    source.write({"stays.txt": b"It stays."})
    source.settle(current=1)
    return source


def test_each_figure_leads_to_its_files_and_is_true_after_every_change(source):
    page, server = source.page, source.server
    asked = ["approved.txt", "rejected.txt", "cancelled.txt"]
    orders = [server.tell_review("wait", name) for name in asked]
    source.write({"broken.docx": BROKEN, "program.exe": b"MZ"} | {name: name.encode() for name in asked})
    source.settle(current=1, failed=1, skipped=1, waiting=3)
    source.write({"stays.txt": b"An edit of another file must not hide the failure."})
    source.settle(current=1, failed=1, skipped=1, waiting=3)
    expect(source.card().locator(".state")).to_have_text("files failed")
    expect(source.follow("Current 1")).to_have_text(["stays.txt"])
    expect(source.follow("Failed 1")).to_have_text([re.compile(r"broken.docx\s+corrupt")])
    expect(source.follow("Skipped 1")).to_have_text([re.compile(r"program.exe\s+\w")])
    expect(source.follow("Waiting 3")).to_contain_text(sorted(asked))
    page.set_viewport_size(PHONE)
    expect_no_sideways_scroll(page)
    page.get_by_role("link", name="Search its documents").click()
    expect(page.locator("td.source")).to_have_text([source.name] * page.locator("tbody tr").count())

    ids = {each["path"]: each["id"] for each in server.api.get(f"{source.api}/files?condition=waiting").json()}
    server.api.post(f"/api/documents/{ids['approved.txt']}/signal", json={"step": "approval"})
    server.api.post(f"/api/documents/{ids['rejected.txt']}/signal", json={"step": "approval", "fail": "Not fit."})
    source.remove(["broken.docx"])
    source.settle(current=2, skipped=1, waiting=1, rejected=1)
    expect(source.follow("Rejected 1")).to_have_text([re.compile(r"rejected.txt\s+Not fit.")])

    page.goto(f"/documents/{ids['cancelled.txt']}")
    confirm(page, "Cancel")
    eventually(lambda: source.figures().get("failed"))
    for order in orders:
        order.unlink()
    card = source.card()
    eventually(lambda: card.get_by_role("button", name="Sync now").press("Enter") or source.figures()["current"] == 3)
    source.remove([*asked, "program.exe"])
    source.settle(current=1)
    refresh(page)
    expect(card.locator(".state")).to_have_text("current")
    expect(card.get_by_role("button", name="Sync now")).to_be_focused()


def test_an_admin_allows_the_removals_that_they_saw_and_each_file_is_looked_at_again(source):
    page, server, first, later = source.page, source.server, notes("first", 12), notes("later", 2)
    source.write(first | later)
    source.settle(current=15)
    source.remove(first)
    source.settle(current=3, held=12)
    rows, seen = source.follow("Held back 12"), source.status()["hold"]
    expect(rows).to_contain_text(list(first))
    expect(rows.first).to_contain_text("It is gone from the source.")
    expect(page.get_by_role("region", name="Held back")).to_contain_text("More than half")

    source.withdraw(later)
    source.settle(current=1, held=14)
    assert server.api.post(f"{source.api}/allow", params={"hold": seen}).json()["code"] == "hold_changed"
    refresh(page)
    expect(page.get_by_role("alert")).to_contain_text("have changed since you opened this page")
    expect(rows.last).to_contain_text("It is gone" if source.name == "inbox" else "It is now left out: restricted.")
    assert len(list(source.mirror.glob("*-??.txt.md"))) == 14

    removed = rows.last.get_by_role("link").get_attribute("href")
    source.write({"first-00.txt": first["first-00.txt"]} if source.name == "inbox" else {})  # No event tells of it.
    confirm(page, "Allow 14 removals")
    kept = ["first-00.txt.md"] if source.name == "inbox" else []
    eventually(lambda: source.figures() == ({"current": 2} if kept else {"current": 1, "skipped": 2}))
    assert [path.name for path in source.mirror.glob("*-??.txt.md")] == kept
    source.remove([] if kept else later)
    page.goto(removed)
    expect(page.locator("#tab")).to_contain_text("delete requested by DOCSAGA_TOKEN")


def test_after_a_change_of_the_settings_each_card_says_what_to_do(office, office_page):
    page, files = office_page, notes("other", 12)
    shared, other, moved = (Source(office, page, name) for name in TABLES)
    shared.write({"stays.txt": b"It stays."})
    other.write(files | {"stays.txt": b"It stays."})
    other.settle(current=13)
    other.remove(files)
    other.settle(current=1, held=12)
    moved.settle(current=1)
    assert office.api.post("/api/sources/other/dismiss").json()["code"] == "configured"

    office.child.kill()
    shutil.move(office.folder / "moved", office.folder / "moved again")
    tables = TABLES["shared"] + '[sync.moved]\nsource = "moved again"\nto = "elsewhere"\n'
    tables += '[sync.second]\nsource = "elsewhere too"\nto = "shared-mirror"\n'
    (office.folder / "docsaga.toml").write_text(f"convert.chunks = true\n{SETTINGS}{tables}")
    office.start()

    expect(Source(office, page, "second").card()).to_contain_text(re.compile("refused.*already has a mirror of", re.S))
    expect(moved.card().locator(".state")).to_have_text("refused")
    expect(moved.card().locator("code")).to_have_text("docsaga sync moved --take-over")
    office.run("sync", "moved", "--take-over")
    expect(moved.card().locator(".state")).to_have_text("current")

    rows = shared.follow("Outdated 1")
    expect(rows).to_have_text([re.compile("stays.txt.*outdated Changed since it was made: convert.chunks.", re.S)])
    confirm(page, "Reconvert 1")
    eventually(lambda: shared.figures() == {"current": 1})
    assert other.figures() == {"current": 1, "held": 12, "outdated": 13}

    other.card().get_by_role("button", name="Dismiss").click()
    page.get_by_role("dialog").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("region", name="other")).to_have_count(0)
    page.get_by_role("link", name="Show 1 dismissed source").click()
    page.get_by_role("link", name="See the files").click()
    assert len(list(other.mirror.glob("*.md"))) == 13

    # Nothing watches it any more, so the pass of another process carries out what is allowed.
    confirm(page, "Allow 12 removals")
    expect(page.get_by_role("region", name="Held back")).to_contain_text("Allowed by DOCSAGA_TOKEN")
    expect(button(page, "Allow 12 removals")).to_have_count(0)
    assert office.run("sync", "other", "--to", "other-mirror").returncode == 0
    assert [path.name for path in other.mirror.glob("*.md")] == ["stays.txt.md"]
    expect(other.card().locator(".state")).to_have_text("current")
