import io
import json
import re
import zipfile

import pytest

from tests.http.documents import word_file
from tests.http.served import Served, eventually
from tests.servers.process import fresh_name
from tests.site import files_under


def messages(lines):
    return (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: "))


@pytest.fixture(scope="module")
def batch(server):
    """The word that their names share, and their ids in the order in which they finished."""
    word = fresh_name()
    contents = [None, b"", None, b"", None]
    return word, [server.finish(content, name=f"{word}-{index}.docx")["id"] for index, content in enumerate(contents)]


def test_pages_list_every_document_once_with_the_latest_first(server, batch):
    word, ids = batch
    listed, cursor = [], {}
    for size in (2, 2, 1):
        page = server.api.get("/api/documents", params={"q": word, "limit": 2, **cursor}).json()
        assert len(page["documents"]) == size
        listed += [document["id"] for document in page["documents"]]
        cursor = {"cursor": page["next"]}
    assert (listed, cursor) == (ids[::-1], {"cursor": None})


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"state": "failed"}, 2),
        ({"state": ["failed", "completed"]}, 5),
        ({"code": "empty"}, 2),
        ({"since": "2001-01-01"}, 5),
        ({"until": "2001-01-01T00:00:00Z"}, 0),
    ],
)
def test_filters_narrow_the_list_and_the_counts_alike(server, batch, filters, count):
    filters = {"q": batch[0].upper(), **filters}
    assert len(server.api.get("/api/documents", params=filters).json()["documents"]) == count
    assert sum(each["count"] for each in server.api.get("/api/counts", params=filters).json()) == count


def test_events_are_those_of_the_command_line(server, batch):
    saga_id = batch[1][0]
    events = server.api.get(f"/api/documents/{saga_id}/events", params={"after": 1, "limit": 3}).json()
    printed = [json.loads(line) for line in server.run("log", saga_id, "--json").stdout.splitlines()]
    assert events[0].pop("description").startswith("accepted")
    assert [event["version"] for event in events] == [2, 3, 4]
    assert events[0] == printed[1]


def test_a_stream_gives_past_events_then_live_ones_and_ends_with_the_work(server):
    saga_id, hold = server.reviewed("hold")
    events = []
    with server.api.stream("GET", f"/api/documents/{saga_id}/stream") as stream:
        for event in messages(stream.iter_lines()):
            events.append(event)
            if event.get("stage") == "review":
                hold.unlink()
    assert [event["version"] for event in events] == list(range(1, server.status(saga_id)["version"] + 1))
    assert events[-1]["state"] == "completed"

    def after(version):
        return server.api.get(f"/api/documents/{saga_id}/stream", headers={"Last-Event-ID": str(version)})

    assert list(messages(after(len(events) - 1).text.splitlines())) == events[-1:]
    assert after(len(events)).status_code == 204


def test_the_stream_of_all_documents_tells_of_one_that_is_submitted_later(server):
    with server.api.stream("GET", "/api/stream", params={"wait": 60}) as stream:
        saga_id = server.post().json()["id"]
        assert any((each["id"], each["state"]) == (saga_id, "completed") for each in messages(stream.iter_lines()))


def test_a_long_step_shows_its_progress_and_its_participant_a_backlog(server):
    saga_id, hold = server.reviewed("hold")
    (step,) = eventually(lambda: [each for each in server.status(saga_id)["progress"]["steps"] if each["done"]])
    review = next(each for each in server.api.get("/api/participants").json() if each["name"] == "reviewed.review")
    hold.unlink()
    assert (step["step"], step["done"], step["total"]) == ("review", 1, 4)
    assert (review["backlog"], len(review["workers"]), review["obstacle"]) == (1, 1, None)


def test_the_markdown_its_links_and_the_zip_hold_what_was_delivered(server):
    saga_id = server.finish(name=f"Отчёт {fresh_name()}.docx")["id"]
    folder = server.folder / "archive" / saga_id
    delivered = files_under(folder)
    markdown = server.api.get(f"/api/documents/{saga_id}/markdown")
    assert markdown.content == next(folder.glob("*.md")).read_bytes()
    links = re.findall(r"]\((pictures/.+?)\)", markdown.text)
    assert [server.api.get(markdown.url.join(link)).content for link in links] == [delivered[link] for link in links]
    assert len(links) == 2
    with zipfile.ZipFile(io.BytesIO(server.api.get(f"/api/documents/{saga_id}/zip").content)) as archive:
        assert {name: archive.read(name) for name in archive.namelist()} == delivered


def test_the_zip_holds_the_results_of_a_users_steps(server):
    saga_id = server.finish(pipeline="reviewed")["id"]
    with zipfile.ZipFile(io.BytesIO(server.api.get(f"/api/documents/{saga_id}/zip").content)) as archive:
        assert json.loads(archive.read("results.json")) == {"review": {"verdict": "<b>fine</b>"}}


def test_what_is_not_there_is_a_problem_that_says_why(server, batch):
    completed, refused = batch[1][:2]
    paths = ["nobody", "NOT%00AN ID", f"{completed}/pictures/9.png", f"{refused}/markdown", f"{refused}/zip"]
    problems = [server.api.get(f"/api/documents/{path}", headers={"Accept": "text/html, */*"}).json() for path in paths]
    assert [(each["status"], each["code"]) for each in problems] == [
        (404, "unknown"),
        (404, "unknown"),
        (404, "unknown_picture"),
        (409, "not_converted"),
        (409, "not_converted"),
    ]


def test_after_prune_content_comes_from_a_delivery_that_is_still_as_it_was_made(tmp_path):
    with Served(tmp_path) as server:
        saga_id = server.finish(word_file(["Upkeep"]), name="report.docx")["id"]
        path = f"/api/documents/{saga_id}/markdown"
        markdown = server.api.get(path).content
        assert server.run("prune", "--older-than", "0").returncode == 0
        eventually(lambda: not list(tmp_path.glob(f".docsaga/working/{saga_id}/*/*")))
        (tmp_path / "archive" / saga_id / "report.md").write_text("edited")
        assert server.api.get(path).content == markdown
        assert "Upkeep" in server.api.get(f"/documents/{saga_id}").text
        (tmp_path / "website" / saga_id / "report.md").unlink()
        assert (server.api.get(path).status_code, server.api.get(path).json()["code"]) == (410, "gone")
