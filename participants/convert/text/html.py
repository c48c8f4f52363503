"""Turns the tree that lxml makes of a web page into blocks. No script runs, and nothing is fetched.

Docling's reader is not used, because it rewrites quotation marks and dashes, drops line breaks and flattens a page that
is laid out with tables, as most mail is.
"""

import re
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from lxml import etree

from docsaga.participants.convert import grids, model
from docsaga.participants.convert.context import Context, FileContext, ReadResult, engine_name
from docsaga.participants.convert.dependencies import HIDDEN
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.model import Block, Style, Text
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.structure import list_item, list_marker
from docsaga.participants.convert.text.decoding import decoded

NOTE, NOTE_REFERENCE = "docsaga-note", "docsaga-note-reference"
"""Elements for Markdown's footnotes, which HTML lacks."""
WRAPPER = "docsaga-wrapper"
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCK_TAGS = frozenset(
    {"address", "article", "aside", "body", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt"}
    | {"fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "legend", "main", "nav", "option"}
    | {"p", "section", "summary", "table", "td", "textarea", "th", "tr"}
)
UNSHOWN_TAGS = ("script", "style", "template", "title", "xml", "datalist", "annotation", "annotation-xml")
EMBEDDING_TAGS = ("object", "embed", "iframe", "frame", "video", "audio", "applet")
STYLES = {
    **dict.fromkeys(["b", "strong"], Style(bold=True)),
    **dict.fromkeys(["i", "em"], Style(italic=True)),
    **dict.fromkeys(["s", "strike", "del"], Style(struck=True)),
    **dict.fromkeys(["code", "kbd", "samp"], Style(code=True)),
    **{script: Style(script=script) for script in ("sub", "sup")},
}
NUMBER_FORMATS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all", re.IGNORECASE)
STYLING = re.compile(r"style|color", re.IGNORECASE)
PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
SPACES = re.compile(r"[ \t\n\f]+")
SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
MAX_DEPTH = 100
"""Below so many elements only the text is read, since Python's stack has an end."""
MAX_COLUMN_SPAN = 1000

ResourceLoader = Callable[[str], bytes | None]
"""Gives what came with the page under an address."""


def read_html(content: bytes, context: FileContext) -> ReadResult:
    context.check_markup(len(content))
    return page_blocks(decoded(content, notices=context.notices), context), engine_name("lxml")


def page_blocks(
    markup: str, context: Context, files: ResourceLoader = lambda _: None, *, is_packaged: bool = False
) -> list[Block]:
    """In a page that `is_packaged`, a relative address stays within the document."""
    context.check_fragment(markup)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, no_network=True, huge_tree=True)
    # A browser shows what follows the page's end, such as a mailing list's footer.
    root = etree.fromstring(f"<html>{PAGE_END.sub('', markup)}".encode(errors="replace"), parser)
    for error in parser.error_log.filter_from_fatals():
        if error.type == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError
        raise InputError("too_large", "has elements nested too deeply to be read. Print it to a PDF and submit that.")
    always_hidden = {each for each in root.xpath("//*[@hidden or @style]") if _is_marked_hidden(each)}
    if STYLING.search(markup) and context.looks_for_hidden():
        from docsaga.participants.convert.text.hidden_styles import mark_hidden

        if context.omits(mark_hidden(root, files, context)):
            context.notices.add(WarningCode.HIDDEN_CONTENT)
    etree.strip_elements(root, *UNSHOWN_TAGS, with_tail=False)
    for element in list(root.iter()):
        if _is_marked_hidden(element):
            if element.find(".//img") is not None or any(text.strip() for text in element.itertext()):
                context.notices.add(WarningCode.HIDDEN_CONTENT)
                if element not in always_hidden:
                    context.notices.depends_on(HIDDEN)
            element.clear(keep_tail=True)
            element.tag = element.tag if element.tag in ("td", "th") else "span"
        elif element.tag in ("font", "span") and len(element):  # They are often left open, and then nest without end.
            element.tag = WRAPPER
    etree.strip_tags(root, WRAPPER)
    return _Page(context, files, is_packaged).blocks(root, _Inherited())


def _is_marked_hidden(element: Element) -> bool:
    return element.get("hidden") is not None or bool(HIDING_STYLE.search(element.get("style", "")))


class _Inherited(NamedTuple):
    """What the elements around a piece of text mean for it."""

    style: Style = Style()
    address: str = ""
    depth: int = 0


class _ParagraphBuilder:
    """Gathers pieces of text into paragraphs."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._runs: list[tuple[str, Text]] = []
        self._follows_space = True

    def add_words(self, words: str | None, inherited: _Inherited) -> None:
        words = SPACES.sub(" ", words or "")
        if words := words.lstrip(" ") if self._follows_space else words:
            self.add(model.styled(words, inherited.style), inherited)
            self._follows_space = words.endswith(" ")

    def add(self, text: Text, inherited: _Inherited) -> None:
        self._runs.append(("" if isinstance(text, model.Link) else inherited.address, text))
        self._follows_space = text == "\n"

    def add_blocks(self, blocks: list[Block]) -> None:
        """Ends the paragraph that is open."""
        pieces = []
        for address, runs in groupby(self._runs, lambda run: run[0]):
            text = model.joined(text for _, text in runs)
            pieces.append(model.Link(text, address) if address and not model.is_blank(text) else text)
        if not model.is_blank(paragraph := model.joined(pieces)):
            self.blocks.append(model.Paragraph(paragraph))
        self.blocks += blocks
        self._runs, self._follows_space = [], True


class _Page:
    def __init__(self, context: Context, files: ResourceLoader, is_packaged: bool) -> None:
        self._context, self._files, self._is_packaged = context, files, is_packaged
        self._cell_count = 0
        self._pictures: dict[str, str] = {}

    def blocks(self, element: Element, inherited: _Inherited) -> list[Block]:
        builder = _ParagraphBuilder()
        self._read_inside(element, builder, inherited)
        builder.add_blocks([])
        return builder.blocks

    def _read_inside(self, element: Element, builder: _ParagraphBuilder, inherited: _Inherited) -> None:
        if inherited.depth > MAX_DEPTH:
            builder.add_words(" ".join(element.itertext()), inherited)
            for picture in element.iterdescendants("img"):
                builder.add(self._picture(picture.get("src", ""), picture.get("alt", "")), inherited)
            return
        inner = inherited._replace(depth=inherited.depth + 1)
        builder.add_words(element.text, inherited)
        for child in element:
            if (blocks := self._as_blocks(child, inner)) is not None:
                builder.add_blocks(blocks)
            elif (text := self._as_text(child)) is not None:
                builder.add(text, inherited)
            else:
                self._read_inside(child, builder, self._within(child, inner))
            builder.add_words(child.tail, inherited)

    def _within(self, element: Element, inherited: _Inherited) -> _Inherited:
        if own := STYLES.get(str(element.tag)):
            return inherited._replace(style=inherited.style._replace(**{k: v for k, v in own._asdict().items() if v}))
        address = element.get("href", "").strip() if element.tag == "a" else ""
        is_inward = address.startswith("#") or (self._is_packaged and not SCHEME.match(address))
        is_code = address.lower().startswith(("javascript:", "vbscript:", "data:"))
        return inherited._replace(address=address) if address and not is_inward and not is_code else inherited

    def _as_text(self, element: Element) -> Text | None:
        """For an element that stands in a line as one piece."""
        tag, notices = element.tag, self._context.notices
        if tag == "br":
            return "\n"
        if tag == "img":
            return self._picture(element.get("src") or element.get("data-src", ""), element.get("alt", ""))
        if tag == "svg":
            addresses = [each.get("xlink:href") or each.get("href", "") for each in element.iter("image")]
            words = ["".join(each.itertext()) for each in element.iter("text")]
            if not addresses:
                notices.add(WarningCode.DRAWING_LEFT_OUT)
            return model.joined([*(self._picture(address, "") for address in addresses), *words], " ")
        if tag == "math" and (latex := element.get("alttext")):
            return model.Formula(latex, display=element.get("display") == "block")
        if tag == "input" and (kind := element.get("type", "").lower()) in ("checkbox", "radio"):
            return model.checkbox(element.get("checked") is not None)
        if tag == "input":
            return "" if kind in ("hidden", "password") or not element.get("value") else f"{element.get('value')} "
        if tag == NOTE_REFERENCE:
            return model.NoteReference(str(integer(element.get("number"))))
        if tag in EMBEDDING_TAGS:
            notices.add(WarningCode.EMBEDDED_FILE)
            return "" if tag == "iframe" else None  # The others may hold what is shown in their place.
        return None

    def _as_blocks(self, element: Element, inherited: _Inherited) -> list[Block] | None:
        tag = str(element.tag)
        if tag in HEADINGS:
            blocks = self.blocks(element, inherited)
            return [model.Heading(b.text, int(tag[1])) if isinstance(b, model.Paragraph) else b for b in blocks]
        if tag in ("ul", "ol", "menu"):
            _number_items(element)
            return self.blocks(element, inherited)
        if tag == "li":
            number, number_format = element.get("value"), NUMBER_FORMATS.get(element.get("type", ""), "decimal")
            return list_item(
                self.blocks(element, inherited), list_marker(integer(number), number_format) if number else ""
            )
        if tag == "table":
            return self._table(element, inherited)
        if tag == "pre":
            pictures = (self._picture(each.get("src", ""), each.get("alt", "")) for each in element.iter("img"))
            return [*_code(element), *map(model.Paragraph, pictures)]
        if tag == "blockquote":
            return [model.Aside("", self.blocks(element, inherited))]
        if tag == NOTE:
            return [model.Note(str(integer(element.get("number"))), self.blocks(element, inherited))]
        if tag == "hr":
            return [model.Rule()]
        return self.blocks(element, inherited) if tag in BLOCK_TAGS else None

    def _table(self, table: Element, inherited: _Inherited) -> list[Block]:
        own = (cell for cell in table.iter("td", "th") if next(cell.iterancestors("table", "td", "th")) is table)
        rows = [list(row) for _, row in groupby(own, lambda cell: next(cell.iterancestors("tr", "table")))]
        has_header = any(cell.tag == "th" for row in rows for cell in row)
        holds_page = next(table.iterdescendants("table", *HEADINGS), None) is not None
        if not has_header and (holds_page or all(len(row) == 1 for row in rows)):  # It only lays out the page.
            return self.blocks(table, inherited)
        inner = inherited._replace(depth=inherited.depth + 1)
        spanning = [[self._take_cell(cell, inner) for cell in row] for row in rows]
        cells, width = grids.placed(spanning, lambda count: self._context.check_cells(self._cell_count + count))
        self._cell_count += len(rows) * width
        # What is left is the caption, and text that strayed between the cells.
        return [*self.blocks(table, inherited), grids.table_or_paragraph(cells, len(rows), width)]

    def _take_cell(self, cell: Element, inherited: _Inherited) -> grids.SpanningCell:
        text = grids.as_lines(self.blocks(cell, inherited))
        rows, columns = (max(1, integer(cell.get(name), 1)) for name in ("rowspan", "colspan"))
        cell.clear(keep_tail=True)
        return text, rows, min(columns, MAX_COLUMN_SPAN)

    def _picture(self, address: str, description: str) -> Text:
        address, description = address.strip(), description.strip()
        is_inline = address.lower().startswith("data:")
        if address not in self._pictures and (content := _data(address) if is_inline else self._files(address)):
            self._pictures[address] = self._context.pictures.keep(content, description)
        if address in self._pictures:
            return model.Image(self._pictures[address], description)
        is_outside = SCHEME.match(address) or not self._is_packaged
        is_linked = is_outside and not is_inline and not address.lower().startswith("cid:")
        return self._context.missing_picture(description, address if is_linked else "")


def _number_items(items: Element) -> None:
    """Writes onto each item of an ordered list the number that it shows."""
    if items.tag != "ol":
        return
    entries, step = items.findall("li"), 1 if items.get("reversed") is None else -1
    number = integer(items.get("start"), 1 if step > 0 else len(entries))
    for entry in entries:
        number = integer(entry.get("value"), number)
        entry.set("value", str(number))
        if items.get("type") in NUMBER_FORMATS:
            entry.set("type", items.get("type", ""))
        number += step


def _code(element: Element) -> list[Block]:
    pieces = []
    for event, each in etree.iterwalk(element, events=("start", "end")):
        if event == "start":
            pieces.append("\n" if each.tag == "br" else each.text or "")
        elif each is not element:
            pieces.append(each.tail or "")
    classes = (name for each in element.iterchildren("code") for name in each.get("class", "").split())
    language = next((name.removeprefix("language-") for name in classes if name.startswith("language-")), "")
    return [model.Code(text, language)] if (text := "".join(pieces).strip("\n")).strip() else []


def _data(address: str) -> bytes | None:
    kind, _, data = address.partition(",")
    with suppress(ValueError):
        return b64decode(unquote_to_bytes(data) + b"==") if kind.endswith(";base64") else unquote_to_bytes(data)
    return None
