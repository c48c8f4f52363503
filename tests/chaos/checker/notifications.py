"""Every outcome, and nothing else, reached the webhook: signed, and the same under one id however often it came."""

import base64
import hmac
import json
from collections import defaultdict

from tests.chaos.checker.findings import Finding

_TOLERANCE_SECONDS = 300
"""Standard Webhooks' libraries refuse a timestamp that is further off."""


def check(evidence, histories):
    outcomes = {(each.id, *outcome) for each in histories.values() for outcome in each.outcomes.items()}
    # A forget drops the notifications that are still to be sent.
    forgotten = {each.id for each in histories.values() if each.is_forgotten}
    posts, owners = defaultdict(list), {}
    for post in evidence.posts:
        data = json.loads(post.body)["data"]
        posts[data["id"], data["version"], data["state"]].append(post)
    for outcome in sorted(outcomes | posts.keys()):
        (saga_id, version, state), found = outcome, posts[outcome]
        faults = {
            "is not in the log": outcome not in outcomes,
            "was never taken": saga_id not in forgotten and not any(post.is_taken for post in found),
            "is not signed": not all(_is_signed(post, evidence.webhook_secret) for post in found),
            "came with two ids or bodies": len({(post.id, post.body) for post in found}) > 1,
            "has the id of another": any(owners.setdefault(post.id, outcome) != outcome for post in found),
        }
        for fault in filter(faults.get, faults):
            yield Finding("webhook", saga_id, f"The outcome {state} at version {version} {fault}.")


def _is_signed(post, secret):
    signature = hmac.digest(base64.b64decode(secret), f"{post.id}.{post.timestamp}.".encode() + post.body, "sha256")
    is_right = f"v1,{base64.b64encode(signature).decode()}" in post.signature.split()
    return is_right and abs(post.received_at - int(post.timestamp)) < _TOLERANCE_SECONDS
