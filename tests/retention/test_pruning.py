"""`prune --history`, `[retention]`, and the backlog of a webhook that is removed."""

import shutil
from contextlib import closing

import pytest

import docsaga
from docsaga.errors import UsageError
from tests.documents import word_document
from tests.http.served import SETTINGS, Served
from tests.retention.traces import NAME, TEXT, marks_of, save, traces_under
from tests.servers.broker_fixtures import postgres, rabbitmq  # noqa: F401
from tests.servers.process import LOOPBACK
from tests.servers.webhook_receiver import Receiver
from tests.site import eventually, files_under


def sync(client, site):
    return [(each.change, each.state, each.revision) for each in client.sync(site / "in", to=site / "out")]


@pytest.mark.parametrize("prunes", [False, True], ids=["retired", "pruned"])
def test_a_mirror_that_is_rolled_back_to_an_old_revision_is_restored_and_not_taken_over(site, prunes):
    site.configure()
    with docsaga.Client(site / "docsaga.toml", environment=site.environment) as client:
        for number in range(8):
            save(site, "in/a.docx", word_document(f"Edit {number}"))
            sync(client, site)
            if number == 1:
                shutil.copytree(site / "out", site / "backup")
        current = files_under(site / "out")
        if prunes:
            site.call("prune", "--history", "0s")
        assert sync(client, site) == []
        shutil.copytree(site / "backup", site / "out", dirs_exist_ok=True)
        assert {revision for _, _, revision in sync(client, site)} == {8}
    left = {key: content for key, content in files_under(site / "out").items() if current.get(key) != content}
    assert list(left) == (["a.docx.pictures/2-2/001.png"] if prunes else [])
    assert not prunes or "2-2/001.png is of a revision that the log does not know" in site.call("status").stdout


def test_the_file_shrinks_and_the_commands_say_where_the_history_starts(site):
    site.configure()
    with docsaga.Client(site / "docsaga.toml", environment=site.environment) as client:
        for number in range(12):
            for name in "abc":
                save(site, f"in/{name}.txt", f"Edit {number} of {name}")
            sync(client, site)
        before = client.status(site / "in/a.txt")
    size = (site / ".docsaga/log.sqlite").stat().st_size
    assert site.json("prune", "--history", "1y") == [{"events": 0, "histories": 0}]
    [pruned] = site.json("prune", "--history", "0s")
    assert pruned["histories"] == 3 and pruned["events"] > 2 * before.version
    assert (site / ".docsaga/log.sqlite").stat().st_size < 0.7 * size

    start = f"The history starts at version {before.version + 1}"
    assert start in site.call("log", before.id).stdout
    assert start in site.call("replay", before.id, "--at", 3, expect=2).stderr
    save(site, "in/a.txt", "Another edit")
    (site / "in/b.txt").unlink()
    changes = {each["path"]: (each["state"], each["revision"]) for each in site.json("sync", "in", "--to", "out")}
    assert changes == {"a.txt": ("completed", 13), "b.txt": ("deleted", 12)}
    assert site.json("replay", before.id, "--at", before.version + 1)[0]["revision"] == 12
    assert sorted(files_under(site / "out")) == ["a.txt.md", "c.txt.md"]
    site.call("verify")
    site.call("replay", "--check")


def test_sync_applies_the_retention_even_on_a_night_with_a_failure(site):
    site.configure()
    save(site, f"in/{NAME}.txt", TEXT)
    save(site, "in/kept.txt", "Kept")
    save(site, "in/broken.docx", "This is no document.")
    site.call("sync", "in", "--to", "out", expect=1)
    assert files_under(site / ".docsaga/working")
    assert "[retention]" in site.call("prune", expect=2).stderr

    site.configure(retention={"working_copies": "0s", "history": "0s", "deleted": "0s"})
    (site / f"in/{NAME}.txt").unlink()
    save(site, "in/broken.docx", "Nor is this.")
    site.call("sync", "in", "--to", "out", expect=1)
    assert files_under(site / ".docsaga/working") == {}
    assert traces_under(marks_of(TEXT.encode()), site / ".docsaga", site / "out") == {}
    assert [(each["type"], each["actor"]) for each in site.json("log", "in/kept.txt")] == [
        ("HistoryPruned", "[retention]")
    ]
    assert list(files_under(site / "out")) == ["kept.txt.md"]


def test_a_server_applies_the_retention_beside_its_work(tmp_path):
    server = Served(tmp_path, SETTINGS + '[retention]\nhistory = "0s"\ndeleted = "0s"\n')
    for name in (NAME, "kept"):
        (tmp_path / f"{name}.txt").write_text(f"About {name}")
    assert server.run("run", f"{NAME}.txt", "kept.txt").returncode == server.run("delete", "zelda").returncode == 0
    with server:
        [kept] = eventually(lambda: len(found := server.api.get("/api/documents").json()["documents"]) == 1 and found)
        eventually(lambda: server.api.get(f"/api/documents/{kept['id']}/events").json()[0]["version"] > 1)
        assert server.api.get(f"/api/documents/{kept['id']}/markdown").text.strip() == "About kept"
        assert server.api.post(f"/api/documents/{kept['id']}/reconvert?wait=60").json()["revision"] == 2
        eventually(lambda: not traces_under(marks_of(), tmp_path / ".docsaga"), "the vacuum")


def test_a_coordinator_applies_the_retention(site, postgres, rabbitmq):  # noqa: F811
    site.environment["DOCSAGA_DATABASE_URL"] = postgres.new_database()
    site.configure(retention={"history": "0s", "deleted": "0s"})
    with docsaga.Client(site / "docsaga.toml", environment=site.environment) as client:
        kept, deleted = (client.submit(name.encode(), name=f"{name}.txt", wait=True) for name in ("kept", NAME))
        client.delete(deleted.id, wait=True)
    site.environment["DOCSAGA_BROKER_URL"] = rabbitmq.new_vhost()
    site.start("coordinator")
    with closing(site.resources()) as resources:
        eventually(lambda: resources.reader.recorded(kept.id)[0][0] > 1, "the history to be pruned")
        eventually(lambda: list(resources.reader.rows([kept.id, deleted.id])) == [kept.id], "the forget")


def test_an_age_that_is_not_one_is_explained(site):
    site.configure(retention={"history": "a year"})
    with pytest.raises(UsageError, match=r"history takes an age such as .* not 'a year'"):
        site.resources()


def test_status_stops_saying_that_a_removed_webhook_will_be_tried_again(site):
    with Receiver() as receiver:
        receiver.status, site.environment["no_proxy"] = 500, LOOPBACK
        site.configure(patience_seconds=1, notify={"chat": {"url": receiver.url}})
        save(site, "in/a.txt", "Words")
        site.call("sync", "in", "--to", "out")
    assert "It will be tried again" in site.call("status", "in/a.txt").stdout.partition("VERSION")[0]
    site.configure()
    site.call("sync", "in", "--to", "out")
    facts, _, events = site.call("status", "in/a.txt").stdout.partition("VERSION")
    assert "notif" not in facts and "tried again" not in facts
    assert "webhook chat was removed" in events
