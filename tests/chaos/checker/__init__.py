"""Compares the evidence of a run with the guarantees. It shares no code with the product, `verify` included."""

from tests.chaos.checker import contents, mirror, moments, notifications, orphans, outcomes, privacy, record, retention
from tests.chaos.checker.findings import Finding


def check(evidence):
    histories, files = evidence.histories(), evidence.files()
    findings = [
        *outcomes.check(evidence, histories, files),
        *mirror.check(evidence, histories, files),
        *contents.check(evidence, histories, files),
        *orphans.check(evidence, histories),
        *moments.check(evidence, histories, files),
        *record.check(evidence, histories, files),
        *notifications.check(evidence, histories),
        *privacy.check(evidence, histories),
        *retention.check(evidence, histories),
        *_leaks_and_crashes(evidence),
    ]
    return list(dict.fromkeys(findings))


def _leaks_and_crashes(evidence):
    yield from (Finding("crash", "", f"{name} ended by itself.") for name in evidence.crashes)
    if not evidence.is_at_rest:
        yield Finding("stalled", "", "The system did not come to rest, or the mirror had no whole pass.")
    for source, text in evidence.said.items():
        if any(secret in text for secret in evidence.secrets):
            yield Finding("leak", "", f"A secret or a document's text is in {source}.")
        if "Traceback" in text or "Please report this" in text:
            yield Finding("crash", "", f"An internal error is in {source}.")
