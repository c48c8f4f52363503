"""The passages that a reader sees in a file that only Docling reads, roughly, to find those that Docling dropped."""

import re
from collections.abc import Callable, Iterator
from html import unescape

from lxml import etree

from docsaga.participants.convert import formats
from docsaga.participants.convert.docling.latex import LITERAL
from docsaga.participants.convert.formats import Format

JATS_PASSAGES = ("p", "title", "term", "attrib", "verse-line", "speaker", "td", "th", "preformat", "code")
JATS_UNSHOWN = ("{*}math", "tex-math", "journal-meta", "permissions", "custom-meta-group", "alt-text", "long-desc")
CALENDAR_TEXT = re.compile(
    r'^(?:SUMMARY|DESCRIPTION|LOCATION|COMMENT|X-ALT-DESC)(?:;(?:"[^"\n]*"|[^":\n])*)?:(.*)', re.I | re.M
)
CALENDAR_UNSHOWN = re.compile(r"\n[ \t]|^BEGIN:(VALARM|VTIMEZONE)$.*?(?:^END:\1$|\Z)", re.I | re.M | re.S)
"""The break in a folded line, and the parts whose texts programs make up."""
HTML_MARKUP = re.compile(r"<(style|head)\b.*?(?:</\1>|\Z)|<[^<>]*>|\\[nN]", re.I | re.S)
ASCIIDOC_UNSHOWN = re.compile(
    r"^(/{4,})$.*?(?:^\1$|\Z)|^//[^\n]*|^(?:image|include|video|audio|toc|ifn?def|ifeval|endif)::[^\n]*", re.M | re.S
)
ASCIIDOC_ATTRIBUTE = re.compile(r"^:!?([\w-]+)!?:(.*)", re.M)
ASCIIDOC_BLOCK_ATTRIBUTES = re.compile(r"^\[(?:(?:quote|verse),(.*)|.*)\] *$", re.M)
LATEX_UNSHOWN = re.compile(
    rf"\\[%$]|{LITERAL}|\$\$?[^$]*\$\$?|(?<!\\)\\[(\[].*?(?:\\[)\]]|\Z)"
    r"|\\begin\{(?P<drawn>equation|align|gather|multline|eqnarray|displaymath|tikzpicture|comment)\*?\}"
    r".*?(?:\\end\{(?P=drawn)\*?\}|\Z)"
    r"|^[ \t]*\\(?:(?:re)?new[a-z]+|def|let|[a-z]*set[a-z]*|addcontentsline|[a-z]*style|mark(?:both|right))\b[^\n]*"
    r"|\\(?:begin\{(?:tabular|longtable|array|minipage|wrapfigure)[x*]?\}|end|label|index|[a-zA-Z]*(?:ref|cite)[a-z]*"
    r"|include[a-z]*|input|bib[a-z]*|[vh]space|color|url)\*?(?:\[[^\[\]]*\])*(?:\{(?:[^{}]|\{[^{}]*\})*\})+",
    re.M | re.S,
)
"""Comments, formulas, drawings, definitions, and the commands whose arguments are names or measures."""
LATEX_COMMAND = re.compile(r"\\begin\{[^{}]*\}|\\[a-zA-Z@]+|\[[^\[\]]*=[^\[\]]*\]")
LATEX_ACCENTED_WORD = re.compile(r"(?<!\S)\S*\\[\"'`^~=.-]\S*")


def _of_jats(content: bytes) -> Iterator[str]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, recover=True)
    if (root := etree.fromstring(content, parser)) is None:
        return
    etree.strip_elements(root, etree.Entity, *JATS_UNSHOWN, with_tail=False)
    for passage in reversed(list(root.iter(*JATS_PASSAGES))):
        yield "".join(map(str, passage.itertext()))
        passage.clear(keep_tail=True)
        passage.text = " "


def _of_calendar(content: bytes) -> Iterator[str]:
    text = CALENDAR_UNSHOWN.sub("", content.decode(errors="replace").replace("\r", ""))
    return (unescape(HTML_MARKUP.sub(" ", value)) for value in CALENDAR_TEXT.findall(text))


def _of_asciidoc(content: bytes) -> Iterator[str]:
    text = ASCIIDOC_UNSHOWN.sub("", content.decode().replace("\r", ""))
    used = set(re.findall(r"\{([\w-]+)\}", text))
    text = ASCIIDOC_ATTRIBUTE.sub(lambda entry: entry[2] if entry[1] in used else "", text)
    yield from ASCIIDOC_BLOCK_ATTRIBUTES.sub(r"\1", text).splitlines()


def _of_latex(content: bytes) -> Iterator[str]:
    body = content.decode().split("\\begin{document}", 1)[-1].partition("\\end{document}")[0]
    text = LATEX_COMMAND.sub(" ", LATEX_ACCENTED_WORD.sub(" ", LATEX_UNSHOWN.sub(" ", body)))
    yield from re.split(r"[\n{}\[\]&]", text)


SOURCE_TEXTS: dict[Format, Callable[[bytes], Iterator[str]]] = {
    formats.JATS: _of_jats,
    formats.CALENDAR: _of_calendar,
    formats.ASCIIDOC: _of_asciidoc,
    formats.LATEX: _of_latex,
}
"""Each takes the file as Docling gets it."""
