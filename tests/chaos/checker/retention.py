"""Guarantees 5 and 16: only the events that a person asked to remove are gone, and a forget leaves no trace."""

from tests.chaos.checker.findings import Finding


def check(evidence, histories):
    asked = {*evidence.to_forget, *(each.id for each in evidence.documents if each.story[-1][0] == "forget")}
    files = evidence.files()
    for subject, history in histories.items():
        if history.is_forgotten != (subject in asked):
            fate = "was forgotten unasked" if history.is_forgotten else "has no forget in the log"
            yield Finding("forgetting", history.id, f"{subject} {fate}.")
        if history.is_forgotten:
            had = [files[run.sha256] for run in history.runs if run.sha256 in files]
            places = _traces({history.id, history.document["name"].rpartition(".")[0] + "."}, had, evidence)
            yield from (Finding("forgetting", history.id, f"{subject} is still in {place}.") for place in places)
        else:
            yield from _what_remains(history, evidence.log.get(history.id, {}))


def _what_remains(history, remaining):
    pruned = max((event["version"] for event in history.of_type("HistoryPruned")), default=0)
    wanted = dict(list(enumerate(history.events, 1))[pruned:])
    if remaining != wanted:
        differing = sorted(each for each in {*remaining, *wanted} if remaining.get(each) != wanted.get(each))
        yield Finding("history", history.id, f"It is pruned up to version {pruned}, and differs at {differing}.")


def _traces(names, files, evidence):
    def is_trace(name, contents=()):
        texts = (name, *(each.decode(errors="replace") for each in contents))
        is_named = any(each in text for each in names for text in texts)
        return is_named or any(file.is_in(content) for file in files for content in contents)

    for source, text in evidence.said.items():
        if source.startswith("table ") and is_trace(text):
            yield source
    for place, objects in evidence.objects.items():
        yield from (f"{place}, as {key}" for key, content in objects.items() if is_trace(key, [content]))
    yield from (f"the working store, as {key}" for key in evidence.working if is_trace(key))
    for database, documents in evidence.record.items():
        for each in documents.values():
            if is_trace(repr(each | {"_attachments": list(each["_attachments"])}), each["_attachments"].values()):
                yield f"the record's {database}"
