"""Completes the OpenAPI document. FastAPI describes the parameters, and msgspec the answers."""

from collections.abc import Callable
from typing import Any

from msgspec import json

from docsaga.http.api.shapes import Change, Count, DocumentPage, Reconverted, Retried
from docsaga.http.problems import PROBLEM_TYPE, ProblemDetails
from docsaga.http.worker_status import Participant
from docsaga.reports.dead_letters import DeadLetter
from docsaga.reports.sources import Difference, SourceStatus

Answers = dict[int | str, dict[str, Any]]

BYTES = {"type": "string", "format": "binary"}
FORM = {"schema": {"type": "object", "properties": {"file": BYTES}, "required": ["file"]}}

_SHAPES = (
    DocumentPage,
    Count,
    Change,
    Retried,
    Reconverted,
    SourceStatus,
    Difference,
    Participant,
    DeadLetter,
    ProblemDetails,
)
_REFERENCE = "#/components/schemas/{name}"


def answer(description: str, shape: Any = None, media_type: str = "application/json") -> dict[str, Any]:
    """Without a shape, the body is a file of that media type."""
    schema = json.schema_components([shape], ref_template=_REFERENCE)[0][0] if shape else {}
    return {"description": description, "content": {media_type: {"schema": schema}}}


PROBLEMS: Answers = {"default": answer("What went wrong, and what to do", ProblemDetails, PROBLEM_TYPE)}


def describe_api(describe_routes: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    components = {
        "schemas": json.schema_components(_SHAPES, ref_template=_REFERENCE)[1],
        "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    }
    return {**describe_routes(), "components": components, "security": [{"token": []}]}
