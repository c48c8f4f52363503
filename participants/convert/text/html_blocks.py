"""Turns the tree of a web page into blocks, once all that is not shown has been taken out of it."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from urllib.parse import unquote_to_bytes

from lxml import etree

from docsaga.participants.convert import grids, model
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.field_codes import with_reading
from docsaga.participants.convert.model import Block, ListItem, Text
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.structure import list_item, list_marker
from docsaga.participants.convert.text.boilerplate import LATE_SOURCES, fills_cell, font_icons, is_decoration
from docsaga.participants.convert.text.footnotes import NOTE, NOTE_REFERENCE
from docsaga.participants.convert.text.formatting import HEADINGS, formatting
from docsaga.participants.convert.text.forms import FIELD_TAGS, shown_in
from docsaga.participants.convert.text.html_paragraphs import Inherited, Listings, ParagraphBuilder
from docsaga.participants.convert.text.html_tables import lays_out_page, rows_of
from docsaga.participants.convert.text.style_sheets import GENERATED, Styles

WRAPPER = "docsaga-wrapper"
LIST_TAGS = ("ul", "ol", "menu")
BLOCK_TAGS = frozenset(
    {"address", "article", "aside", "body", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt"}
    | {"fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "legend", "main", "nav", "option"}
    | {"p", "search", "section", "summary", "table", "td", "th", "tr"}
)
EMBEDDING_TAGS = ("object", "embed", "iframe", "frame", "video", "audio", "applet")
NUMBER_FORMATS = {
    **dict.fromkeys(["1", "decimal"], "decimal"),
    **dict.fromkeys(["a", "lower-alpha", "lower-latin"], "lowerLetter"),
    **dict.fromkeys(["A", "upper-alpha", "upper-latin"], "upperLetter"),
    **dict.fromkeys(["i", "lower-roman"], "lowerRoman"),
    **dict.fromkeys(["I", "upper-roman"], "upperRoman"),
}
"""By a list's `type` or its style."""
WORD_LIST_LEVEL = re.compile(r"mso-list:\s*l\d+\s+level(\d)", re.IGNORECASE)
WORD_LIST_MARKER = re.compile(r"mso-list:\s*ignore", re.IGNORECASE)
"""Word and Outlook write a list as paragraphs, each with its bullet or number as text."""
WORD_LIST_NUMBER = re.compile(r"[\dA-Z]|.{2,}", re.DOTALL)
"""Any other single character is a bullet, as "o" is, or "v" in Wingdings."""
SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
MAX_DEPTH = 100
"""Below so many elements only the text is read, since Python's stack has an end."""
MAX_COLUMN_SPAN = 1000
MAX_BLANK_CHARACTERS = 400
"""Of the `data:` address of a picture that only keeps the place of another."""

ResourceLoader = Callable[[str], bytes | None]
"""Gives what came with the page under an address."""


def tree_blocks(
    root: Element, styles: Styles, context: Context, files: ResourceLoader, is_packaged: bool
) -> list[Block]:
    page = _Page(root, styles, context, files, is_packaged)
    return page.listings.as_code(page.blocks(root, Inherited()))


class _Page:
    def __init__(
        self, root: Element, styles: Styles, context: Context, files: ResourceLoader, is_packaged: bool
    ) -> None:
        self._styles, self._context, self._files, self._is_packaged = styles, context, files, is_packaged
        self.listings = Listings()
        self._formats, self._separators, self._floats = formatting(root, styles)
        self._cell_count = 0
        self._pictures: dict[str, str] = {}
        self._markers = dict(_markers(root, styles))
        self._word_items = dict(_word_items(root))
        for element in root.iter("font", "span"):  # They are often left open, and then nest without end.
            if len(element) and not any(element in each for each in (self._formats, self._separators, self._floats)):
                element.tag = WRAPPER
        etree.strip_tags(root, WRAPPER)

    def blocks(self, element: Element, inherited: Inherited) -> list[Block]:
        builder = ParagraphBuilder(self.listings)
        self._read_inside(element, builder, inherited)
        builder.add_blocks([])
        return builder.blocks

    def _read_inside(self, element: Element, builder: ParagraphBuilder, inherited: Inherited) -> None:
        if inherited.depth > MAX_DEPTH:
            builder.add_words(" ".join(element.itertext()), inherited)
            for picture in element.iterdescendants("img"):
                builder.add(self._image(picture), inherited)
            return
        deeper = inherited._replace(depth=inherited.depth + 1)
        builder.add_words(element.text, inherited)
        for child in element:
            inner = self._within(child, deeper)
            if child in self._floats:
                blocks = self._as_blocks(child, inner)
                builder.add_later(self.blocks(child, inner) if blocks is None else blocks)
            elif (blocks := self._as_blocks(child, inner)) is not None:
                builder.add_blocks(blocks)
            elif (text := self._as_text(child, inner)) is not None:
                # A field's frame sets it apart from the word before, and a picture is no part of a word.
                is_apart = child.tag in FIELD_TAGS or (
                    child.tag == "img" and isinstance(text, str) and text[:1].isalnum()
                )
                if text and is_apart:
                    builder.separate(" ", inherited)
                builder.add(text, inherited)
                if text and is_apart:
                    builder.separate(" ", inherited)
            elif separator := self._separators.get(child, " " if child.tag == "button" else ""):
                builder.separate(separator, inherited)
                self._read_inside(child, builder, inner)
                builder.separate(separator, inherited)
            else:
                self._read_inside(child, builder, inner)
            builder.add_words(child.tail, inherited)

    def _within(self, element: Element, inherited: Inherited) -> Inherited:
        if own := self._formats.get(element):
            inherited = inherited._replace(format=own)
        if element.tag != "a" or not (address := element.get("href", "").strip()):
            return inherited
        is_inward = address.startswith("#") or (self._is_packaged and not SCHEME.match(address))
        is_code = address.lower().startswith(("javascript:", "vbscript:", "data:"))
        return inherited if is_inward or is_code else inherited._replace(address=address)

    def _as_text(self, element: Element, inherited: Inherited) -> Text | None:
        """For an element that stands in a line as one piece."""
        tag = str(element.tag)
        if tag == "br":
            return "\n"
        if tag == "img":
            return self._image(element)
        if tag == "svg":
            addresses = [each.get("xlink:href") or each.get("href", "") for each in element.iter("image")]
            words = ["".join(each.itertext()) for each in element.iter("text", "foreignobject")]
            is_value = fills_cell(element)
            if is_value and not addresses and (label := element.get("aria-label", "").strip()):
                return label
            if not addresses and (is_value or not is_decoration(element, self._styles)):
                self._context.notices.add(WarningCode.DRAWING_LEFT_OUT)
            return model.joined([*(self._picture(address, "") for address in addresses), *words], " ")
        if tag == "math" or tag.endswith(":math"):
            from docsaga.participants.convert.mathml import formula

            return formula(element)
        if tag in FIELD_TAGS:
            return model.styled(shown_in(element), inherited.format.style)
        if tag == "rt":
            return model.styled(with_reading("", "".join(element.itertext()).strip()), inherited.format.style)
        if tag == NOTE_REFERENCE:
            return model.NoteReference(str(integer(element.get("number"))))
        if tag in EMBEDDING_TAGS:
            self._context.notices.add(WarningCode.EMBEDDED_FILE)
            return "" if tag == "iframe" else None  # The others may hold what is shown in their place.
        return None

    def _as_blocks(self, element: Element, inherited: Inherited) -> list[Block] | None:
        tag = str(element.tag)
        if tag in HEADINGS:
            blocks = self.blocks(element, inherited)
            return [model.Heading(b.text, int(tag[1])) if isinstance(b, model.Paragraph) else b for b in blocks]
        if tag in LIST_TAGS:
            blocks = self.blocks(element, inherited)
            # Editors indent a list by putting it straight into another.
            is_indented = next(element.iterancestors()).tag in LIST_TAGS
            return _indented(blocks, 1) if is_indented else blocks
        if tag == "li":
            return list_item(self.blocks(element, inherited), self._markers.get(element, ""))
        if element in self._word_items:
            marker, depth = self._word_items[element]
            return _indented(list_item(self.blocks(element, inherited), marker), depth)
        if tag == "table":
            return self._table(element, inherited)
        if tag == "pre":
            return [*self._code(element), *(model.Paragraph(self._image(each)) for each in element.iter("img"))]
        if tag == "blockquote":
            return [model.Aside("", self.blocks(element, inherited))]
        if tag == NOTE:
            return [model.Note(str(integer(element.get("number"))), self.blocks(element, inherited))]
        if tag == "hr":
            return [model.Rule()]
        return self.blocks(element, inherited) if tag in BLOCK_TAGS else None

    def _table(self, table: Element, inherited: Inherited) -> list[Block]:
        if lays_out_page(table, rows := rows_of(table), self._styles):
            return self.blocks(table, inherited)
        inner = inherited._replace(depth=inherited.depth + 1)
        has_picture = [cell.find(".//img") is not None for row in rows for cell in row]
        spanning = [[self._take_cell(cell, inner) for cell in row] for row in rows]
        cells, width = grids.placed(spanning, lambda count: self._context.check_cells(self._cell_count + count))
        # A link in place of a picture is no label either, to be repeated.
        cells = [c._replace(rows=1, columns=1) if once else c for c, once in zip(cells, has_picture, strict=True)]
        self._cell_count += len(rows) * width
        # What is left is the caption, and text that strayed between the cells.
        return [*self.blocks(table, inherited), grids.table_or_paragraph(cells, len(rows), width)]

    def _take_cell(self, cell: Element, inherited: Inherited) -> grids.SpanningCell:
        for element in [*cell.iterancestors("thead", "tbody", "tfoot", "tr")][1::-1] if self._formats else ():
            inherited = self._within(element, inherited)
        text = grids.as_lines(self.blocks(cell, self._within(cell, inherited)))
        if not text and (len(cell) or cell.attrib or self._styles.of(cell)):
            text = self._signs_in(cell)
        rows, columns = (max(1, integer(cell.get(name), 1)) for name in ("rowspan", "colspan"))
        cell.clear(keep_tail=True)
        return text, rows, min(columns, MAX_COLUMN_SPAN)

    def _signs_in(self, cell: Element) -> str:
        """What the style sheets draw in a cell that has no text: the labels of its icons, or else their characters."""
        if not (icons := font_icons(cell, self._styles)):
            return ""
        labels = (each.get("aria-label") or each.get("title", "") for each in dict.fromkeys([*icons, cell]))
        signs = "".join(self._styles.of(icon).get(GENERATED, "") for icon in icons)
        # An icon font has its signs in the places of private characters or of letters, which mean nothing without it.
        is_readable = signs.isprintable() and not (len(signs) == 1 and signs.isalpha())
        if not (text := next(filter(str.strip, labels), signs if is_readable else "")):
            self._context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        return text

    def _code(self, element: Element) -> list[Block]:
        pieces = ["\n"]
        for event, each in etree.iterwalk(element, events=("start", "end")):
            text = ("\n" if each.tag == "br" else each.text) if event == "start" else each.tail
            is_line = (each.tag in BLOCK_TAGS and each.tag != "td") or each.tag == "li"
            if (is_line or self._separators.get(each) == "\n") and not pieces[-1].endswith("\n"):
                pieces += [] if event == "end" and (text or "").startswith("\n") else ["\n"]
            if text and (event == "start" or each is not element):
                pieces.append(text)
        classes = (name for each in element.iterchildren("code") for name in each.get("class", "").split())
        language = next((name.removeprefix("language-") for name in classes if name.startswith("language-")), "")
        return [model.Code(code, language)] if (code := "".join(pieces).strip("\n")).strip() else []

    def _image(self, element: Element) -> Text:
        address, later = element.get("src", "").strip(), next(filter(None, map(element.get, LATE_SOURCES)), "").strip()
        # Without its script, a page shows a blank in place of a picture that is loaded late.
        is_blank = not address or (
            later and address.lower().startswith("data:") and len(address) < MAX_BLANK_CHARACTERS
        )
        is_in_cell = next(element.iterancestors()).tag in ("td", "th") or fills_cell(element)
        is_value = is_in_cell and not element.get("alt")
        is_missed = is_value or not is_decoration(element, self._styles)
        address, description = later if is_blank else address, element.get("alt", "")
        is_path = "/" in description and description.rpartition("/")[2] == address.rpartition("/")[2]
        return self._picture(address, "" if is_path else description, is_missed)

    def _picture(self, address: str, description: str, is_missed: bool = True) -> Text:
        address, description = address.strip(), description.strip()
        is_inline = address.lower().startswith("data:")
        if address not in self._pictures and (content := _data(address) if is_inline else self._files(address)):
            self._pictures[address] = self._context.pictures.keep(content, description)
        if address in self._pictures:
            return model.Image(self._pictures[address], description)
        if not is_missed:
            return " ".join(description.split())
        is_outside = SCHEME.match(address) or not self._is_packaged
        is_linked = is_outside and not is_inline and not address.lower().startswith("cid:")
        return self._context.missing_picture(description, address if is_linked else "")


def _indented(blocks: list[Block], levels: int) -> list[Block]:
    return [ListItem(b.text, b.marker, b.depth + levels) if isinstance(b, ListItem) else b for b in blocks]


def _markers(root: Element, styles: Styles) -> Iterator[tuple[Element, str]]:
    """Each item of an ordered list, with the number that it shows."""
    lists: dict[Element, list[Element]] = {}
    for item in root.iter("li"):
        if (owner := next(item.iterancestors(*LIST_TAGS), root)).tag == "ol":
            lists.setdefault(owner, []).append(item)
    for owner, items in lists.items():
        step = 1 if owner.get("reversed") is None else -1
        number = integer(owner.get("start"), 1 if step > 0 else len(items))
        for item in items:
            number = integer(item.get("value"), number)
            kinds = (k for e in (item, owner) for k in (*styles.of(e).get("list-style", "").split(), e.get("type")))
            yield item, list_marker(number, next((NUMBER_FORMATS[k] for k in kinds if k in NUMBER_FORMATS), "decimal"))
            number += step


def _word_items(root: Element) -> Iterator[tuple[Element, tuple[str, int]]]:
    """Each paragraph that is an item of a list, with its number and depth. Takes the marker out of its text."""
    for marker in root.xpath("//span[contains(@style, 'mso-list')]"):
        paragraph = next(marker.iterancestors("p"), None)
        level = paragraph is not None and WORD_LIST_LEVEL.search(paragraph.get("style", ""))
        if paragraph is not None and level and WORD_LIST_MARKER.search(marker.get("style", "")):
            shown = "".join(marker.itertext()).strip()
            marker.clear(keep_tail=True)
            yield paragraph, (shown if WORD_LIST_NUMBER.fullmatch(shown) else "", int(level[1]) - 1)


def _data(address: str) -> bytes | None:
    kind, _, data = address.partition(",")
    with suppress(ValueError):
        return b64decode(unquote_to_bytes(data) + b"==") if kind.endswith(";base64") else unquote_to_bytes(data)
    return None
