"""Turns a MathML formula into LaTeX, with anydoc. That reads only whole files, so it gets a book of one formula."""

import re
import zipfile
from io import BytesIO

import anydoc
from lxml import etree

from docsaga.participants.convert.model import Formula, Text
from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.office.package import PARSER

NAMESPACE = "http://www.w3.org/1998/Math/MathML"
BOOK = {
    "META-INF/container.xml": '<container><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
    "book.opf": '<package><manifest><item id="page" href="page.xhtml" media-type="application/xhtml+xml"/></manifest>'
    '<spine><itemref idref="page"/></spine></package>',
}
ANNOTATIONS = ("annotation", "annotation-xml")
"""No reader sees them, and they need not say what the formula does."""
SCRIPTS = ("msup", "msub", "msubsup")
NAME = re.compile(r"[a-zA-Z][a-zA-Z0-9-]*")
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
MAX_DEPTH = 100
"""In elements. No real formula is as deep, and Python's stack has an end."""


def formula(math: Element | bytes, display: bool | None = None) -> Text:
    """`math` is a `math` element from any parser, or XML that holds one. By default it says itself how it is displayed.

    A formula that cannot be written as LaTeX gives its description, or else its symbols with spaces between them.
    """
    if isinstance(math, bytes):
        root = etree.fromstring(math, PARSER)
        math = next(root.iter("{*}math"), root)
    if display is None:
        display = math.get("display") == "block" or math.get("mode") == "display"
    shown = _shown(math, 0)
    symbols = " ".join(" ".join(shown.itertext()).split())
    description = math.get("alttext", "").strip()
    # Beside symbols, the description may be meant for speech. Without any, it is the formula's source.
    latex = _latex(shown) if symbols else description
    return Formula(latex, display) if latex else description or symbols


def local_name(element: Element) -> str:
    """An HTML parser leaves a prefix such as `mml:` in the tag."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _shown(element: Element, depth: int) -> Element:
    """A copy of what is shown, as well-formed MathML."""
    name = local_name(element)
    attributes = {key: NOT_XML.sub("", value) for key, value in element.items() if NAME.fullmatch(key)}
    attributes.pop("xmlns", None)
    copy = etree.Element(f"{{{NAMESPACE}}}{name if NAME.fullmatch(name) else 'mrow'}", attributes, {None: NAMESPACE})
    if name == "mphantom":
        copy.tag = f"{{{NAMESPACE}}}mrow"
        return copy
    if depth > MAX_DEPTH:
        copy.tag, copy.text = f"{{{NAMESPACE}}}mtext", NOT_XML.sub("", " ".join(element.itertext()))
        return copy
    copy.text = NOT_XML.sub("", element.text or "")
    for child in element.iterchildren(etree.Element):
        if local_name(child) not in ANNOTATIONS:
            copy.append(inner := _shown(child, depth + 1))
            inner.tail = NOT_XML.sub("", child.tail or "")
    return _on_last_digit(copy) if name in SCRIPTS else copy


def _on_last_digit(scripted: Element) -> Element:
    """Gives `10^{3}`, as Word's equations do, where anydoc would write `{10}^{3}`."""
    if not len(scripted) or local_name(base := scripted[0]) != "mn" or len(digits := (base.text or "").strip()) < 2:
        return scripted
    row = etree.Element(f"{{{NAMESPACE}}}mrow")
    etree.SubElement(row, base.tag, dict(base.items())).text, base.text = digits[:-1], digits[-1]
    row.append(scripted)
    return row


def _latex(math: Element) -> str:
    math.attrib.clear()
    book = BytesIO()
    with zipfile.ZipFile(book, "w") as archive:
        for name, content in BOOK.items():
            archive.writestr(name, content)
        archive.writestr("page.xhtml", b"<html><body><p>%b</p></body></html>" % etree.tostring(math))
    try:
        blocks = anydoc.to_document(book.getvalue(), "epub").blocks
    except anydoc.ConvertError:
        return ""
    return "".join(piece.text or "" for block in blocks for piece in block.content or () if piece.kind == "math")
