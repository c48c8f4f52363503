"""Guarantees 3, 4, 10 and 11 at any moment: what the reader saw, and what the clouds' writes would have shown one."""

from collections import defaultdict

from tests.chaos.checker.findings import LATE_MARKDOWN, Finding
from tests.chaos.history import linked_keys, subject_of
from tests.chaos.reader import Sighting


def check(evidence, histories, files):
    sightings, writes = defaultdict(list), defaultdict(list)
    for sighting in evidence.sightings:
        if (sighting.place, sighting.key) not in evidence.foreign:
            sightings[subject_of(sighting.key), sighting.place].append(sighting)
    for cloud, all_writes in evidence.writes.items():
        for write in all_writes:
            writes[subject_of(write.key), cloud].append(write)
    for subject, place in sorted(sightings.keys() | writes.keys()):
        if subject in histories:
            output = _Output(histories[subject], place, files, writes[subject, place])
            yield from output.check(sightings[subject, place])
    for history in histories.values():
        yield from _work_while_unmounted(history, evidence.unmounts)


class _Output:
    """One document in one place, over the whole run."""

    def __init__(self, history, place, files, writes):
        self._history, self._place, self._files, self._writes = history, place, files, writes
        self._written = [
            Sighting(place, each.key, each.began, each.ended, each.markdown)
            for each in writes
            if each.key.endswith(".md")
        ]
        self._shown = {}

    def check(self, sightings):
        faults = [fault for each in (*sightings, *self._written) for fault in self._judge(each)]
        for rule, sighting, detail in (*faults, *self._replay()):
            if self._is_late(sighting):
                rule, detail = LATE_MARKDOWN, "was written after its undo."
            yield Finding(rule, self._history.id, f"{sighting.key} in {self._place} {detail}")

    def _judge(self, sighting):
        began, ended = sighting.began, sighting.ended
        if sighting.markdown is None:
            lives = (each for each in self._history.lives if each.first.stood_at <= began and ended <= each.until)
            if any(life.first.markdown_key(self._place) == sighting.key for life in lives):
                yield "lost", sighting, "was missing while a revision stood."
            return
        runs = [run for run in self._runs_shown(sighting) if run.began <= ended and began <= run.gone_at]
        if not runs:
            yield "stale", sighting, "showed a revision that neither stood nor was being delivered."
        elif sighting.pictures not in (None, self._files[runs[0].sha256].pictures):
            yield "torn", sighting, f"was read without the pictures of revision {runs[0].revision}."

    def _runs_shown(self, sighting):
        if sighting.markdown not in self._shown:
            links = linked_keys(sighting.key, sighting.markdown)
            self._shown[sighting.markdown] = [
                run
                for run in self._history.runs
                if run.conversion and run.folders and run.picture_keys(self._place) == links
                if run.sha256 in self._files and self._files[run.sha256].text.encode() in sighting.markdown
            ]
        return self._shown[sighting.markdown]

    def _replay(self):
        """Takes every write to have happened at the worst moment that its times allow."""
        pictures = [each for each in self._writes if not each.key.endswith(".md")]
        moments = [(each.ended if each.method == "PUT" else each.began, each.method, each) for each in pictures]
        moments += ((each.began, "may show", each) for each in self._written if each.markdown)
        moments += ((each.ended, "shows", each) for each in self._written)
        standing = self._history.standing.picture_keys(self._place) if self._history.standing else ()
        present, shown = set(), []
        for at, step, write in sorted(moments, key=lambda moment: moment[0]):
            if step == "PUT":
                present.add(write.key)
            elif step == "DELETE":
                present.discard(write.key)
                if write.key in standing:
                    yield "torn", Sighting(self._place, write.key, at, at, None), "stands, and was deleted once."
            else:
                shown = [*shown, write] if step == "may show" else [write]
            for each in shown:
                if missing := set(linked_keys(each.key, each.markdown or b"")) - present:
                    yield "torn", each._replace(ended=at), f"was there without {min(missing)}."

    def _is_late(self, sighting):
        """A cloud keeps no fencing token for a deleted key, so there a duplicate can write the Markdown again."""
        for put in (each for each in self._written if each.markdown and each.markdown == sighting.markdown):
            undos = (run.undone_at.get(f"markdown.{self._place}", put.ended) for run in self._runs_shown(put))
            is_taken = any(life.first.stood_at < put.began and put.ended < life.until for life in self._history.lives)
            if put.began <= sighting.ended and min(undos, default=put.ended) < put.ended and not is_taken:
                return True
        return False


def _work_while_unmounted(history, unmounts):
    issued_at = {}
    for event in reversed(history.of_type("CommandsIssued")):
        stage = f"{history.id}:{event['run']}:{event['stage']}"
        issued_at |= {f"{stage}:{item}:{event['action']}": event["at"] for item in event["items"]}
    for event in history.of_type("CommandSucceeded"):
        task = event["command_id"].rpartition(":")[0]
        if ".drive:" in task and any(since < issued_at[task] and event["at"] < until for since, until in unmounts):
            yield Finding("unmounted", history.id, f"{task} was called done while the drive was not mounted.")
