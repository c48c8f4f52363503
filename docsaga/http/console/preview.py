"""Markdown as HTML that can run nothing and fetch nothing but the document's own pictures."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.footnote import footnote_plugin

from docsaga.events.values import PICTURES, File
from docsaga.http.api.content import BITMAPS
from docsaga.participants.convert.markdown import SAFE_ADDRESS

VIEWABLE = frozenset({*BITMAPS, "image/svg+xml"})

_PAGE_MARKER = re.compile(r"<!-- page (\d+) -->")
_BODY = r"(?:\\.|[^$\\\n])+"
_FORMULA = re.compile(rf"\$\${_BODY}\$\$|\$(?![\s\d]){_BODY}(?<!\s)\$|\$(?=\d){_BODY}(?<!\s)\$(?!\d)")
"""It is on one line. A converter escapes every other dollar sign, except one before a digit, as in $5-$6."""
_TAGS = (
    "a aside b blockquote br code dd dl dt em h1 h2 h3 h4 h5 h6 hr i img li ol p pre s strong sub sup "
    "table tbody td th thead tr u ul"
)
_ATTRIBUTES = {"a": {"href"}, "img": {"src", "alt"}, "ol": {"start"}}


def as_html(markdown: str, saga_id: str, pictures: Mapping[str, File]) -> Markup:
    return Markup(
        nh3.clean(
            _PAGE_MARKER.sub(r"<aside>Page \1</aside>", _markdown.render(markdown, {"pictures": pictures})),
            tags=set(_TAGS.split()),
            attributes=_ATTRIBUTES,
            attribute_filter=partial(_confine, saga_id, pictures),
            # With no direction of its own, "Page 1" would decide that of the whole text.
            set_tag_attribute_values={"img": {"loading": "lazy"}, "aside": {"dir": "ltr"}},
            link_rel="noopener noreferrer nofollow",
        )
    )


def _confine(saga_id: str, pictures: Container[str], _tag: str, attribute: str, value: str) -> str | None:
    if attribute not in ("src", "href"):
        return value
    if value.startswith(PICTURES) and value.removeprefix(PICTURES) in pictures:
        return f"/api/documents/{saga_id}/{value}"
    return value if attribute == "href" and SAFE_ADDRESS.match(value) else None


def _picture(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    name = str(token.attrs["src"]).removeprefix(PICTURES)
    file = env["pictures"].get(name)
    if file is None or file.content_type in VIEWABLE:
        return renderer.image(tokens, index, options, env)
    description = renderer.renderInlineAsText(token.children, options, env)
    label = f"{description}{': ' if description else ''}{name}, which a browser cannot show. Download it"
    return f'<a href="{PICTURES}{escape(name)}">{escape(label)}</a>'


def _formula(state: StateInline, silent: bool) -> bool:
    """A formula is shown as code, with its dollar signs."""
    if match := _FORMULA.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("code_inline", "code", 0).content = match[0]
        state.pos = match.end()
    return bool(match)


def _footnote(template: str, _renderer: RendererHTML, tokens: Sequence[Token], index: int, *_: object) -> str:
    return template.format(escape(tokens[index].meta.get("label", "")))


def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).disable("reference")
    # A footnote stays where it is and keeps its label, since its mark may be on another page.
    parser.use(footnote_plugin, inline=False, move_to_end=False, always_match_refs=True)
    parser.inline.ruler.before("escape", "formula", _formula)
    parser.add_render_rule("image", _picture)
    parser.add_render_rule("footnote_ref", lambda *given: _footnote("<sup>[{}]</sup>", *given))
    parser.add_render_rule("footnote_reference_open", lambda *given: _footnote("<dl><dt>[{}]</dt><dd>", *given))
    parser.add_render_rule("footnote_reference_close", lambda *_: "</dd></dl>")
    return parser


_markdown = _parser()
