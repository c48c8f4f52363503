"""The JSON Schemas in docs/schemas, made from the code. `python -m tests.published_schemas` rewrites them."""

import json

import msgspec
from jsonschema import Draft202012Validator

from docsaga.events.commands import Command
from docsaga.events.replies import FromWorker, Presence
from docsaga.events.submissions import JsonRequest
from docsaga.events.summary import Summary
from tests.site import PROJECT

FOLDER = PROJECT / "docs" / "schemas"
KINDS = {
    "command": Command,
    "reply": FromWorker | list[FromWorker] | Presence,
    "submission": JsonRequest,
    "outcome": Summary,
}


def generated(name):
    schema = {"$schema": Draft202012Validator.META_SCHEMA["$id"], **msgspec.json.schema(KINDS[name])}
    return json.dumps(schema, indent=2) + "\n"


def published(name):
    """A validator that knows only the file, as a worker in another language does."""
    return Draft202012Validator(json.loads((FOLDER / f"{name}.json").read_bytes()))


if __name__ == "__main__":
    for name in KINDS:
        (FOLDER / f"{name}.json").write_text(generated(name))
