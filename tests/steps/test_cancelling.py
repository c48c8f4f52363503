"""A cancel does not wait behind other documents' slow work."""

from docsaga.events.saga_events import CommandsIssued
from tests.http.served import Served
from tests.site import eventually
from tests.steps.scene import events_of, json_pipeline, step


def test_a_command_that_never_started_needs_no_undo_and_waits_for_no_other(distributed):
    site = distributed
    site.configure(pipelines={"p": json_pipeline(slow=step("hang", undo="give_item"))})
    with Served(site.folder, (site / "docsaga.toml").read_text(), **site.environment) as server:
        for number in range(12):
            server.api.post("/api/documents", params={"pipeline": "p", "id": f"d{number}"}, json=number)
        eventually(lambda: server.status("d0")["progress"]["steps"], "the first to be at work")
        assert server.api.post("/api/documents/d11/cancel?wait=100").json()["state"] == "cancelled"
        assert [event.action for event in events_of(site, "d11", CommandsIssued)] == ["do"]
