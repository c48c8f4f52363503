"""Faults planted in what a run left. The checker must name each."""

import copy
import threading
import time

from tests.chaos.checker import EXCUSED, check
from tests.chaos.evidence import gather
from tests.chaos.history import History, linked_keys
from tests.chaos.installation import Write
from tests.chaos.run import evidence_at_rest, judge
from tests.site import eventually

IN_A_CLOUD = {
    "a removed picture": ("001.png", None, "lost"),
    "altered bytes": ("001.png", b"other bytes", "lost"),
    "an extra object": ("extra.png", b"a stray", "orphaned"),
}


def first_in(state, chaos):
    histories = ((each, History(chaos.result.evidence.events[each.id])) for each in chaos.documents)
    return next(pair for pair in histories if pair[1].state == state and pair[0].pictures)


def news(chaos, evidence):
    found = check(chaos.documents, evidence)
    return {(each.rule, each.saga_id) for each in found if each not in chaos.result.findings}


def is_found_in_a_cloud(chaos, name, content, rule):
    document, history = first_in("completed", chaos)
    container = chaos.installation.azurite.client("documents")
    key = "".join((*history.deliveries["azure"], name))

    def plant(content):
        container.delete_blob(key) if content is None else container.upload_blob(key, content, overwrite=True)

    plant(content)
    evidence = gather(chaos.installation, chaos.client.answers)
    plant(chaos.result.evidence.clouds["azure"].get(key))
    assert news(chaos, evidence) == {(rule, document.id)}


def leave_unfinished(evidence, document, history):
    evidence.events[document.id] = [event for event in history.events if event["type"] != "CameToRest"]


def forget(evidence, document, history):
    del evidence.events[document.id]


def fail_for_waiting(evidence, document, history):
    evidence.events[document.id].insert(1, {"type": "CompensationStarted", "goal": "failed", "problem": "timeout"})


def write_markdown_first(evidence, document, history):
    key = next(key for key in history.standing("ibm") if key.endswith(".md"))
    evidence.writes["ibm"].append(Write("PUT", key, 0, 1, linked_keys(key, evidence.clouds["ibm"][key])))


def leave_a_claim(evidence, document, history):
    evidence.clouds["ibm"][f"{document.id}/.docsaga-owner"] = b"a log"


def cut_the_records_list(evidence, document, history):
    evidence.record["files"][document.id]["ibm_upload"].pop()


def keep_a_working_copy(evidence, document, history):
    evidence.working[history.original["key"]] = document.content, 0


def keep_the_original_in_the_record(evidence, document, history):
    evidence.record["files"][document.id]["_attachments"][document.name] = document.content


def log_its_text(evidence, document, history):
    evidence.said["table events"] += document.text


IN_THE_EVIDENCE = [
    (leave_unfinished, "completed", "lost"),
    (forget, "completed", "lost"),
    (fail_for_waiting, "completed", "failed"),
    (write_markdown_first, "completed", "order"),
    (cut_the_records_list, "completed", "record"),
    (leave_a_claim, "deleted", "orphaned"),
    (keep_a_working_copy, "deleted", "orphaned"),
    (keep_the_original_in_the_record, "deleted", "record"),
    (log_its_text, "completed", "leak"),
]


def is_found_in_the_evidence(chaos, plant, state, rule):
    document, history = first_in(state, chaos)
    evidence = copy.deepcopy(chaos.result.evidence)
    plant(evidence, document, history)
    assert (rule, "" if rule == "leak" else document.id) in news(chaos, evidence)


def a_dead_workers_write_that_lands_after_the_undo_is_told_apart_and_repaired(chaos):
    installation, client = chaos.installation, chaos.client
    model, _ = first_in("completed", chaos)
    document = model._replace(id="latecomer", story=[("submit", 0)])
    chaos.documents.append(document._replace(story=[("submit", 0), ("delete", 0)]))
    held, released = threading.Event(), threading.Event()

    def hold(request):
        held.set()
        released.wait(300)

    cloud = installation.stores["azure"]
    cloud.inject(hold, when=lambda request: "/latecomer/pictures/" in request.path, times=1)
    client.begin(document)
    eventually(lambda: client.work(0.1) or (held.is_set() and not client.unanswered))
    for name in ("uploader-1", "uploader-2"):
        installation.kill(name)
        installation.launch(name)
    client.begin(chaos.documents[-1], 1)
    assert History(evidence_at_rest(installation, client).events["latecomer"]).state == "deleted"
    released_at = time.time()
    released.set()
    eventually(lambda: cloud.writes[-1].ended > released_at)

    result = judge(installation, client, chaos.documents, chaos.result.struck)
    assert [each.rule for each in result.findings if each.saga_id == "latecomer"] == [EXCUSED]
    assert not result.violations
    result.evidence.deaths.clear()
    assert ("orphaned", "latecomer") in news(chaos, result.evidence)
