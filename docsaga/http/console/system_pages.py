"""The pages about the whole system: its participants, its dead letters, and the reference of its API."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from docsaga.http.console.templates import page
from docsaga.http.context import Context
from docsaga.http.worker_status import participants
from docsaga.reports.dead_letters import dead_letter

_MAX_DEAD_LETTERS = 200

router = APIRouter()


@router.get("/participants")
def participants_page(context: Context) -> Response:
    return page("participants.html", context.token, participants=participants(context))


@router.get("/dead-letters")
def dead_letters_page(context: Context) -> Response:
    letters = [dead_letter(each) for each in context.reader.dead_letters(_MAX_DEAD_LETTERS)]
    return page("dead_letters.html", context.token, letters=letters, is_cut=len(letters) == _MAX_DEAD_LETTERS)


@router.get("/docs")
def reference_page(context: Context, request: Request) -> Response:
    description = request.app.openapi()
    groups: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            groups[operation["tags"][0]].append({**operation, "path": path, "method": method})
    return page("reference.html", context.token, groups=groups, schemas=description["components"]["schemas"])
