"""What each route needs of a token. A route that is not named here is only for an admin of every document."""

from fastapi import Request

from docsaga.http.problems import ProblemError
from docsaga.http.tokens import Permission, Token

OPEN_PATHS = ("/healthz", "/readyz")

_ROUTES: dict[Permission, tuple[str, ...]] = {
    "read": (
        *("list_documents", "count_documents", "get_document", "list_events", "stream_events", "stream_changes"),
        *("get_markdown", "get_chunks", "get_picture", "get_results", "get_zip", "get_record"),
        *("list_sources", "list_files", "open_session", "close_session"),
        *("documents_page", "document_page", "replay_fragment", "sources_page", "files_page", "reference_page"),
    ),
    "submit": ("submit_document", "upload"),
    # An original has what the conversion hides from readers.
    "signal": ("signal_document", "get_original"),
    "manage": (
        *("retry_document", "reconvert_document", "cancel_document", "delete_document"),
        *("retry_documents", "reconvert_documents", "sync_source", "allow_removals", "dismiss_source"),
    ),
    "monitor": ("metrics", "list_participants", "participants_page"),
    # A parked message belongs to no source, and may name any file.
    "operate": ("list_dead_letters", "dead_letters_page"),
}
_NEEDS = {route: permission for permission, routes in _ROUTES.items() for route in routes}
_WHO: dict[Permission, str] = {
    "submit": "a submitter or an admin",
    "signal": "a reviewer or an admin",
    "manage": "an admin",
    "monitor": "a token that is not limited to sources",
    "operate": "an admin who is not limited to sources",
}


async def authorize(request: Request) -> None:
    """It runs before anything is looked up, so a refusal says nothing of what exists."""
    if request.scope["path"] in OPEN_PATHS:
        return
    token: Token = request.state.caller.token
    needed = _NEEDS.get(request.scope["route"].name, "operate")
    if not token.may(needed):
        raise forbidden(f"The token {token.name} may not do this. It takes {_WHO[needed]}.")


def forbidden(detail: str) -> ProblemError:
    return ProblemError(403, "forbidden", detail)
