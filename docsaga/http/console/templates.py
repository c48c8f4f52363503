"""Fills the templates. Every value is escaped, unless it is `Markup`."""

import re
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape
from starlette.datastructures import QueryParams

from docsaga.http.tokens import Token
from docsaga.reports.activity import amount
from docsaga.reports.sources import REJECTED
from docsaga.reports.terminal import counted, printable

_CODE = re.compile(r"(?<![^\s(])`(\S.{0,500}?)`(?![^\s.,;:)'])")
"""Backticks at the edges of words. Any others are part of a name."""


def page(template: str, token: Token | None, **values: object) -> HTMLResponse:
    """`token` is that of whoever is signed in."""
    return HTMLResponse(_environment.get_template(template).render(values, token=token))


def _link(query: QueryParams, **changes: object) -> str:
    """The same page, with some parameters changed. None drops one."""
    kept = [(name, value) for name, value in query.multi_items() if name not in changes]
    return "?" + urlencode([*kept, *((name, value) for name, value in changes.items() if value is not None)])


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 0.5)):
        if seconds >= 2 * size:
            return f"{amount(float(f'{seconds / max(1, size):.3g}'))} {unit}"
    return f"{max(0, seconds) * 1000:.0f} ms"


def _message(text: str, name: str = "") -> Markup:
    """With its line breaks, and with commands as code. Backticks in the `name` of its document stay as they are."""

    def line(part: str) -> Markup:
        pieces = enumerate(_CODE.split(printable(part)))
        return Markup().join(Markup("<code>{}</code>").format(each) if index % 2 else each for index, each in pieces)

    parts = text.split(name) if "`" in name else [text]
    return escape(printable(name)).join(Markup("<br>").join(map(line, re.split("\r?\n", part))) for part in parts)


def _without_name(sentence: str, name: str) -> str:
    """Beside the name, a long one would push the reason out of sight."""
    return "It" + sentence.removeprefix(name) if sentence.startswith(f"{name} ") else sentence


_environment = Environment(
    loader=FileSystemLoader(Path(__file__).parent.with_name("templates")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals.update(rejected=REJECTED)
_environment.filters.update(
    amount=amount,
    counted=counted,
    duration=_duration,
    link=_link,
    message=_message,
    number="{:,}".format,
    printable=printable,
    segment=partial(quote, safe=""),
    without_name=_without_name,
)
