"""Puts the routes together."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from docsaga.http.api import changes, content, documents, live, operations, prototype, signals, sources, submissions
from docsaga.http.api.openapi import PROBLEMS, describe_api
from docsaga.http.api.parameters import refuse_unknown_parameters
from docsaga.http.console import document, document_list, source_pages, system_pages
from docsaga.http.context import AppState
from docsaga.http.guard import STATIC, Guard
from docsaga.http.permissions import authorize
from docsaga.http.problems import answer_error


def build_app(shared: AppState) -> FastAPI:
    # FastAPI's own docs pages load their scripts from another site.
    app = FastAPI(
        title="docsaga",
        version=version("docsaga"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        dependencies=[Depends(authorize)],
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys((HTTPException, RequestValidationError), answer_error),
    )
    app.state.shared, access = shared, shared.access
    app.add_middleware(Guard, access)
    for routes in (submissions, documents, changes, signals, sources):
        app.include_router(routes.router, responses=PROBLEMS, dependencies=[Depends(refuse_unknown_parameters)])
    for routes in (content, live, operations, prototype):
        app.include_router(routes.router, responses=PROBLEMS)
    for routes in (document_list, document, source_pages, system_pages):
        app.include_router(routes.router, include_in_schema=False)
    app.add_api_route("/session", access.open_session, methods=["POST"], include_in_schema=False)
    app.add_api_route("/session", access.close_session, methods=["DELETE"], include_in_schema=False)
    app.mount(STATIC, StaticFiles(directory=Path(__file__).with_name("static")))
    app.openapi = cache(partial(describe_api, app.openapi))  # type: ignore[method-assign]
    return app
