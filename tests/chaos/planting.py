"""Faults planted in a copy of a run's evidence. The checker must name each."""

import json
import math
import pickle
import time
from dataclasses import replace
from urllib.parse import quote

from tests.chaos.checker import check
from tests.chaos.checker.findings import HELD, LATE_MARKDOWN
from tests.chaos.evidence import digest
from tests.chaos.files import POISONOUS
from tests.chaos.installation import Write
from tests.chaos.reader import Sighting

PLANTS = []


def plant(fits, rule, words):
    """`fits` chooses a document by its history. The finding must have this rule, and these words."""
    return lambda function: PLANTS.append((function, fits, rule, words))


def is_found(result, function, fits, rule, words):
    evidence = pickle.loads(pickle.dumps(replace(result.evidence, sightings=[])))
    evidence.deaths.clear()  # Or an orphan might pass for a late write.
    found = {each.saga_id for each in result.findings}  # The same finding again would be no news.
    histories = sorted(evidence.histories().values(), key=lambda each: each.id in found)
    history = next(each for each in histories if each.state and fits(each))
    function(evidence, history)
    news = [each for each in check(evidence) if each not in result.findings]
    assert any(each.rule == rule and each.saga_id in ("", history.id) and words in each.detail for each in news), news


def stands(history):
    return history.standing and history.standing.picture_keys("ibm")


def is_completed(history):
    return history.state == "completed" and stands(history) and history.subject == history.id


def is_mirrored(history):
    return history.state == "completed" and history.subject != history.id


def is_deleted(history):
    return history.state == "deleted" and history.lives and not history.is_forgotten


def is_forgotten(history):
    return history.is_forgotten and history.lives and history.lives[0].first.picture_keys("ibm")


def is_pruned(history):
    return history.of_type("HistoryPruned") and not history.is_forgotten


def is_rolled_back(history):
    return history.state == "failed" and stands(history) and history.runs[-1].conversion and history.runs[-1].folders


def is_replaced(history):
    return stands(history) and history.standing is not history.lives[-1].first


def is_out_of_date(history):
    return history.state == "failed" and history.standing and history.subject != history.id


def is_approved(history):
    return history.standing and history.of_type("SignalReceived")


def _markdown_of(run, evidence):
    links = (quote(key.removeprefix(run.folders["azure"])) for key in run.picture_keys("azure"))
    return "\n".join([evidence.files()[run.sha256].text, *(f"![]({link})" for link in links)]).encode()


def _see(evidence, run):
    now = time.time()
    evidence.sightings.append(Sighting("azure", run.markdown_key("azure"), now, now, _markdown_of(run, evidence)))


def _append(history, **event):
    history.events.append({"at": time.time()} | event)


@plant(is_completed, "lost", "not completed")
def leave_unfinished(evidence, history):
    history.events[:] = [event for event in history.events if event["type"] != "CameToRest"]


@plant(is_completed, "stalled", "did not come to rest")
def stall(evidence, history):
    evidence.is_at_rest = False


@plant(is_completed, "lost", "not logged")
def lose_its_events(evidence, history):
    del evidence.events[history.id]


@plant(is_completed, "failed", "had only to wait")
def fail_for_waiting(evidence, history):
    _append(history, type="CompensationStarted", goal="failed", problem={"code": "timeout"})


@plant(is_completed, "torn", "was there without")
def write_markdown_first(evidence, history):
    key = history.standing.markdown_key("ibm")
    evidence.writes["ibm"].append(Write("PUT", key, 0, 1, evidence.objects["ibm"][key]))


@plant(is_completed, "record", "ibm_upload")
def cut_the_records_list(evidence, history):
    evidence.record["files"][history.id]["ibm_upload"].pop()


@plant(is_completed, "leak", "table events")
def log_its_text(evidence, history):
    evidence.said["table events"] += evidence.files()[history.standing.sha256].text


@plant(is_deleted, "orphaned", "in ibm")
def leave_a_claim(evidence, history):
    evidence.objects["ibm"][history.lives[0].first.keys_in("ibm")[0]] = b"a log"


@plant(is_deleted, "orphaned", "working store")
def keep_a_working_copy(evidence, history):
    evidence.working[history.document["original"]["key"]] = "", 0


@plant(is_deleted, "record", "more than a stub")
def keep_the_original_in_the_record(evidence, history):
    evidence.record["files"][history.id]["_attachments"]["original"] = b"its bytes"


@plant(lambda history: history.standing and not history.originals, "orphaned", "working store")
def keep_a_pruned_copy(evidence, history):
    evidence.working[history.document["original"]["key"]] = "", 0


@plant(lambda history: history.originals, "lost", "working store")
def prune_unasked(evidence, history):
    del evidence.working[min(history.originals)]


@plant(is_rolled_back, "lost", "in azure is not that of revision")
def leave_a_failed_revision_in_one_place(evidence, history):
    evidence.objects["azure"][history.standing.markdown_key("azure")] = _markdown_of(history.runs[-1], evidence)


@plant(is_rolled_back, "stale", "neither stood")
def show_a_failed_revision_after_its_undo(evidence, history):
    _see(evidence, history.runs[-1])


@plant(is_replaced, "stale", "neither stood")
def show_a_replaced_revision_again(evidence, history):
    _see(evidence, history.lives[-1].first)


@plant(is_replaced, "lost", "missing while a revision stood")
def delete_the_old_markdown_before_writing_the_new(evidence, history):
    run = history.standing
    evidence.writes["ibm"].append(Write("DELETE", run.markdown_key("ibm"), run.began, run.began))


@plant(is_replaced, "torn", "was there without")
def remove_the_old_pictures_before_the_swap(evidence, history):
    run = history.lives[-1].first
    evidence.writes["ibm"].append(Write("DELETE", run.picture_keys("ibm")[0], run.stood_at, run.stood_at))


@plant(is_deleted, "stale", "neither stood")
def say_deleted_too_soon(evidence, history):
    _see(evidence, history.lives[0].first)


@plant(is_deleted, LATE_MARKDOWN, "after its undo")
def write_the_markdown_again_after_a_delete(evidence, history):
    run, now = history.lives[0].first, time.time()
    evidence.writes["azure"].append(Write("PUT", run.markdown_key("azure"), now, now, _markdown_of(run, evidence)))


@plant(is_deleted, "unmounted", ":undo")
def erase_from_a_drive_that_is_not_mounted(evidence, history):
    evidence.unmounts.append((history.deletes[0][0] - 60, time.time()))


@plant(is_mirrored, "lost", "though not from the source")
def remove_a_file_that_was_only_hidden(evidence, history):
    _append(history, type="CompensationStarted", goal="deleted")
    evidence.source[history.subject] = [(at, file) for at, file in evidence.source[history.subject] if file]


@plant(is_mirrored, "lost", "latest content")
def miss_an_edit(evidence, history):
    file = next(each for each in evidence.files().values() if digest(each.content) != history.standing.sha256)
    evidence.source[history.subject].append((time.time(), file._replace(fails_from=2)))


@plant(is_mirrored, "stale", "gone from the source")
def miss_a_removal(evidence, history):
    evidence.source[history.subject].append((time.time(), None))


@plant(is_mirrored, "lost", "front matter")
def name_another_revision(evidence, history):
    key = history.standing.markdown_key("drive")
    evidence.objects["drive"][key] = evidence.objects["drive"][key].replace(b"revision: ", b"revision: 9")


@plant(is_mirrored, HELD, "gone from the source")
def hold_a_removal(evidence, history):
    evidence.source[history.subject].append((time.time(), None))
    evidence.report[history.subject] = "held"


@plant(is_out_of_date, "report", "the report does not name it")
def keep_quiet_about_a_file_that_is_out_of_date(evidence, history):
    del evidence.report[history.subject]


@plant(is_mirrored, "report", "matches its source")
def report_a_file_that_is_current(evidence, history):
    evidence.report[history.subject] = "failed"


@plant(is_mirrored, "report", "is restricted")
def keep_quiet_about_a_restricted_file(evidence, history):
    evidence.closed.append(history.subject)


@plant(is_mirrored, "exposed", "is open in drive")
def leave_a_restricted_files_output_open(evidence, history):
    evidence.closed.append(history.subject)


@plant(is_mirrored, "exposed", "taken in while it was restricted")
def take_a_file_before_it_is_opened_to_all(evidence, history):
    evidence.private[evidence.files()[history.standing.sha256]] = history.standing.began + 1


@plant(is_mirrored, "exposed", "in azure showed a restricted file")
def deliver_a_restricted_file_for_a_moment(evidence, history):
    file = next(file for file, until in evidence.private.items() if until == math.inf)
    evidence.writes["azure"].append(Write("PUT", history.standing.markdown_key("azure"), 0, 1, file.text.encode()))


@plant(is_forgotten, "forgetting", "table files")
def keep_a_forgotten_name_in_a_table(evidence, history):
    evidence.said["table files"] += history.document["name"]


@plant(is_forgotten, "forgetting", "in ibm")
def keep_a_forgotten_picture_under_another_name(evidence, history):
    evidence.objects["ibm"]["kept.png"] = evidence.files()[history.lives[0].first.sha256].pictures[0]


@plant(is_forgotten, "forgetting", "the record")
def keep_a_forgotten_documents_stub_in_the_record(evidence, history):
    evidence.record["files"][history.id] = {"_id": history.id, "_attachments": {}}


@plant(is_completed, "forgetting", "unasked")
def forget_unasked(evidence, history):
    _append(history, type="ForgetRequested")


@plant(is_pruned, "history", "differs at")
def prune_one_event_too_many(evidence, history):
    del evidence.log[history.id][min(evidence.log[history.id])]


@plant(is_pruned, "history", "differs at")
def alter_an_event(evidence, history):
    evidence.log[history.id][max(evidence.log[history.id])]["at"] += 1


@plant(is_out_of_date, "lost", "last good output")
def give_up_a_revision_that_converted(evidence, history):
    for event in history.of_type("CameToRest"):
        event["state"] = "failed"
    history.events[:] = [event for event in history.events if event["type"] != "RunCommitted"]


@plant(is_out_of_date, "lost", "is missing in drive")
def drop_the_last_good_output(evidence, history):
    del evidence.objects["drive"][history.standing.markdown_key("drive")]


@plant(lambda history: any(each.refusal == "old_revision" for each in history.requests.values()), "answer", "approve~1")
def accept_a_stale_signal(evidence, history):
    for event in history.of_type("Requested"):
        event.pop("refusal", None)


@plant(is_approved, "signal", "signals acted")
def act_twice_on_a_signal(evidence, history):
    history.events.append(history.of_type("SignalReceived")[0])


@plant(is_approved, "lost", "The review")
def undo_the_step_of_the_revision_that_stands(evidence, history):
    evidence.reviews.clear()


@plant(lambda history: history.of_type("WaitStarted") and not history.standing, "orphaned", "The review")
def leave_the_work_of_a_wait_that_was_ended(evidence, history):
    evidence.reviews.append(history.id)


@plant(lambda history: history.id.endswith(POISONOUS), "poison", "dead letter")
def pass_over_a_dead_letter(evidence, history):
    history.events[:] = [event for event in history.events if event["type"] != "CommandDeadLettered"]


def _post_of(evidence, history):
    return next(post for post in evidence.posts if json.loads(post.body)["data"]["id"] == history.id)


@plant(is_completed, "webhook", "never taken")
def give_up_a_notification(evidence, history):
    evidence.posts[:] = [post._replace(is_taken=False) for post in evidence.posts]


@plant(is_completed, "webhook", "not signed")
def sign_with_another_secret(evidence, history):
    evidence.webhook_secret = "c2VjcmV0"


@plant(is_completed, "webhook", "two ids")
def repeat_a_notification_under_a_new_id(evidence, history):
    evidence.posts.append(_post_of(evidence, history)._replace(id="msg_new"))


@plant(lambda history: len(history.outcomes) > 1, "webhook", "id of another")
def use_one_id_for_every_outcome(evidence, history):
    evidence.posts[:] = [post._replace(id="msg_same") for post in evidence.posts]


@plant(is_completed, "webhook", "not in the log")
def announce_what_never_happened(evidence, history):
    post = _post_of(evidence, history)
    evidence.posts.append(post._replace(body=post.body.replace(b'"version":', b'"version":99')))
