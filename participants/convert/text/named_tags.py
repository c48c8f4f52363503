"""A plugin for markdown-it, by which a tag that is only named, or a word in angle brackets, stays text.

CommonMark passes both on as HTML. `<surname>` would then vanish, and `<title>` take the rest of the document with it.
"""

import re
from collections.abc import Iterator

from lxml.html import defs
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

TAG = re.compile(r"<!--.*?(?:-->|\Z)|<(/?)([a-zA-Z][a-zA-Z0-9-]*)((?:[\s/](?:\"[^\"<]*\"|'[^'<]*'|[^<>])*+)?)>", re.S)
END_TAG = re.compile(r"</([a-zA-Z][a-zA-Z0-9-]*)")
ATTRIBUTE = re.compile(r"=|\bhidden\b", re.IGNORECASE)
"""Without one, the words after the first are more of a placeholder, as in `<table name>`."""
ELEMENTS = defs.tags | {"bdi", "data", "dialog", "main", "picture", "rb", "search", "template", "wbr"}
BREAKS = ("br", "hr", "wbr")
OPEN_ENDED = ("p", "li", "dt", "dd", "tr", "td", "th", "thead", "tbody", "rt", "rp", "option")
"""Their end tags may be left out."""
SWALLOWING = ("script", "style", "iframe", "template", "xml", "datalist", "select")
"""What follows them is not shown, up to their end tag."""
NEVER_IN_PROSE = ("title", "textarea", "xmp", "plaintext", "noembed", "noframes", "html", "head", "body")

Place = tuple[Token, re.Match[str]]


def named_tags_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("html_block", _html_block, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.core.ruler.push("named_tags", _escape_named_tags)


def _html_block(state: StateBlock, line: int, end_line: int, silent: bool) -> bool:
    """A line that starts by naming a tag starts a paragraph."""
    start, end = state.bMarks[line] + state.tShift[line], state.eMarks[line]
    if (tag := TAG.match(state.src, start, end)) and tag[2] and not tag[1]:
        if "end_tags" not in state.env:
            state.env["end_tags"] = {found[1].lower(): found.start() for found in END_TAG.finditer(state.src)}
        name, rest = tag[2].lower(), state.src[tag.end() : end]
        is_closed, is_bare = state.env["end_tags"].get(name, -1) > start, not ATTRIBUTE.search(tag[3])
        is_sentence = is_bare and rest[:1] in tuple(" ,:") and rest[1:].strip()[:1].isalpha()
        if name in (*SWALLOWING, *NEVER_IN_PROSE, "pre"):
            if (is_sentence and f"</{name}" not in rest.lower()) or not (is_closed or name in ("html", "body")):
                return False
        elif is_bare and not is_closed and (is_sentence or name not in ELEMENTS):
            return False
    return html_block(state, line, end_line, silent)


def _escape_named_tags(state: StateCore) -> None:
    blocks = [(block, list(_tags(block))) for block in state.tokens if block.type in ("html_block", "inline")]
    paired = _paired([place for _, places in blocks for place in places])
    for block, places in blocks:
        is_prose, paired_here = block.type == "inline", _paired(places)
        holds_xml = any(tag[2].lower() in ("math", "svg") for tag in paired_here.values())
        named: dict[int, list[re.Match[str]]] = {}
        for token, tag in places:
            name, is_paired = tag[2].lower(), id(tag) in paired
            if name in NEVER_IN_PROSE and is_prose:
                is_markup = False
            elif name in (*SWALLOWING, *NEVER_IN_PROSE):
                is_markup = id(tag) in paired_here or (not is_prose and (is_paired or name in ("html", "head", "body")))
            elif ATTRIBUTE.search(tag[3]) or name in BREAKS or (is_paired and name in ELEMENTS):
                is_markup = True
            elif is_prose:
                has_attributes = is_paired and bool(ATTRIBUTE.search(paired[id(tag)][3]))
                is_markup = has_attributes or holds_xml or (name in OPEN_ENDED and bool(paired_here))
            else:
                is_markup = is_paired or name in ELEMENTS or tag[3].endswith("/")
            if not is_markup:
                named.setdefault(id(token), []).append(tag)
        for token in block.children or [block]:
            if id(token) in named:
                token.content = _escaped(token.content, named[id(token)])


def _tags(block: Token) -> Iterator[Place]:
    for token in block.children or [block]:
        if token.type in ("html_block", "html_inline"):
            yield from ((token, tag) for tag in TAG.finditer(token.content) if tag[2])


def _paired(places: list[Place]) -> dict[int, re.Match[str]]:
    """For the identity of each start and end tag that have one another, the start tag."""
    unclosed: dict[str, list[re.Match[str]]] = {}
    paired = {}
    for _, tag in places:
        starts = unclosed.setdefault(tag[2].lower(), [])
        if not tag[1]:
            starts.append(tag)
        elif starts:
            paired[id(tag)] = paired[id(starts[-1])] = starts[-1]
            starts.pop()
    return paired


def _escaped(markup: str, tags: list[re.Match[str]]) -> str:
    starts = [tag.start() for tag in tags]
    return "&lt;".join(markup[a + 1 : b] for a, b in zip([-1, *starts], [*starts, len(markup)], strict=True))
