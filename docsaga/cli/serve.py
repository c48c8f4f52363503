"""`serve`."""

from typing import Annotated

import typer

from docsaga.cli.options import Config, opened, start_logging


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 takes a free one.")] = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 lets other machines in.")] = "127.0.0.1",
    front_only: Annotated[
        bool, typer.Option("--front-only", help="Serve only HTTP, and leave the work to other processes.")
    ] = False,
    config: Config = None,
) -> None:
    """Serve the HTTP API and the web console, with a coordinator and all workers."""
    from docsaga.http.server import run_server

    with opened(config) as resources:
        start_logging(resources, service=True)
        run_server(resources, host, port, front_only=front_only)
