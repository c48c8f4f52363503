"""Events that cannot be read, and events that an infinite timeout left in format 1."""

import json
import sqlite3
from contextlib import closing

from tests.documents import word_document


def append(site, saga_id, version, schema_version, event):
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log, log:
        row = saga_id, version, event["type"], schema_version, event["at"], json.dumps(event, separators=(",", ":"))
        log.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", row)


def test_a_saga_that_cannot_be_read_harms_only_itself(site):
    for name in ("bad", "good"):
        site.write(f"in/{name}.docx", word_document(name))
    [bad] = site.json("run", "in/bad.docx")
    append(site, bad["id"], bad["version"] + 1, 2, {"type": "CameToRest", "at": 1, "state": None})
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log, log:
        log.execute("UPDATE sagas SET busy = 1, version = version + 1")

    site.call("run", "in/good.docx")
    assert "cannot be read" in site.call("log", "bad", expect=1).stderr
    assert [each["id"] for each in site.json("verify", expect=1)] == [bad["id"]]
    assert site.json("replay", "--check", expect=1)[-1]["differing"] == 1
    assert "cannot be read" in site.call("delete", "--since", "1h", "--yes", expect=1).stderr
    assert site.json("status", "good")[0]["state"] == "deleted"


def test_a_run_that_format_1_began_with_an_infinite_timeout_is_finished(site):
    site.write("report.docx", word_document())
    site.call("run", "report.docx")
    with closing(sqlite3.connect(site / ".docsaga/log.sqlite")) as log:
        accepted, started = (
            json.loads(log.execute("SELECT data FROM events WHERE type = ?", (kind,)).fetchone()[0])
            for kind in ("DocumentAccepted", "RunStarted")
        )
    started["plan"]["steps"][0]["timeout_seconds"] = None
    started = {"type": "RunStarted", "at": 1, "run": 1, "plan": started["plan"], "prefixes": {"out": "old/"}}
    issued = {"type": "CommandsIssued", "at": 1, "run": 1, "stage": "convert", "action": "do", "items": [0]}
    for version, event in enumerate((accepted, started, issued), 1):
        append(site, "old", version, 1, event)
    site.call("replay", "--rebuild")

    site.call("run", "report.docx")

    assert site.json("status", "old")[0]["outputs"][0]["markdown"] == "old/report.md"
