"""The gateway of a command that makes requests, and what such a command must see through before it ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from docsaga.cli import output
from docsaga.errors import CheckFailedError
from docsaga.events.log.vacuum import vacuum
from docsaga.wiring.resources import Resources

if TYPE_CHECKING:
    from docsaga.client.requests import Gateway


@contextmanager
def open_gateway(resources: Resources) -> Iterator["Gateway"]:
    from docsaga.client.requests import Gateway

    with Gateway(resources, resumes_all=False, interactive=True) as gateway:
        yield gateway


def wait_for_notifications(gateway: "Gateway", *, as_json: bool) -> None:
    from docsaga.client.outcomes import flush_notifications

    if left := flush_notifications(gateway.dispatcher):
        output.note(left, as_json=as_json)


def finish_vacuum(resources: Resources) -> None:
    """For a command that promises that what it has removed is gone from the log's file."""
    if resources.has_log and (trouble := vacuum(resources.database)):
        raise CheckFailedError(trouble)
