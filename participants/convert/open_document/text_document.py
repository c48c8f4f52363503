"""Collects all the text of an OpenDocument file into one text document, in marked sections, for anydoc to read.

By itself anydoc would show hidden text, run a comment into its line, and drop headers, charts and where slides start.
Pictures, comments and raised text pass through it as placeholders.
"""

import posixpath
import re
import zipfile
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from copy import deepcopy
from io import BytesIO
from urllib.parse import unquote

from lxml import etree

from docsaga.participants.convert import formats, model
from docsaga.participants.convert.anydoc_blocks import SECTION, AnydocBlocks
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, first
from docsaga.participants.convert.office.package import Package
from docsaga.participants.convert.open_document.crops import crop_of
from docsaga.participants.convert.open_document.markup import (
    DRAW,
    FO,
    HREF,
    OFFICE,
    PARAGRAPHS,
    PRESENTATION,
    STYLE,
    SVG,
    TABLE,
    TEXT,
    Styles,
    blank,
)
from docsaga.participants.convert.open_document.tables import remove_hidden_lines
from docsaga.participants.convert.pictures import linked
from docsaga.participants.convert.placeholders import Placeholders
from docsaga.participants.convert.symbols import in_unicode

BLOCKS = (*PARAGRAPHS, f"{TEXT}list", f"{TEXT}section", f"{TABLE}table")
HOLDERS = (f"{DRAW}g", f"{DRAW}a", f"{DRAW}frame", f"{DRAW}text-box")
FONT_NUMBER = re.compile(r"(?<=[a-z])\d+$")
"""LibreOffice names a second declaration of a font so: "Symbol1"."""
SHAPE_DISPLAY = (f"{DRAW}display", "{http://openoffice.org/2010/draw}display")
LINES = (f"{DRAW}line", f"{DRAW}connector", f"{DRAW}page-thumbnail")


class TextDocument:
    def __init__(self, package: Package, content: Element, styles: Element, context: Context) -> None:
        self.styles = Styles(styles, content)
        self.placeholders = Placeholders()
        self._package, self._content, self._shared_styles, self._context = package, content, styles, context
        # In the same tree, since lxml takes quadratic time to move elements away from their namespaces.
        self._old_bodies = content.findall(f"{OFFICE}body")
        self._text = etree.SubElement(etree.SubElement(content, f"{OFFICE}body"), f"{OFFICE}text")
        self._formulas: dict[str, bytes] = {}
        self._pictures: dict[tuple[str, str], list[str]] = {}
        self._comments: list[str] = []
        self._count = 0

    def add(self, elements: Iterable[Element]) -> str:
        """Moves elements into a section of their own, and returns its key."""
        elements = list(elements)
        self._count += 1
        etree.SubElement(self._text, f"{TEXT}p").text = f"{SECTION}{self._count}"
        self._text.extend(elements)
        return str(self._count)

    def read(self) -> tuple[dict[str, list[Block]], list[Block]]:
        """The blocks of each section, and the footnotes."""
        for body in self._old_bodies:
            self._content.remove(body)
        packed = BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("mimetype", formats.OPEN_TEXT.content_type)
            archive.writestr("content.xml", etree.tostring(self._content, encoding="UTF-8"))
            archive.writestr("styles.xml", etree.tostring(self._shared_styles, encoding="UTF-8"))
            for name, formula in self._formulas.items():
                archive.writestr(name, formula)
        document = AnydocBlocks(packed.getvalue(), "odt", self._context, self.placeholders.expand)
        sections = document.sections()
        comments = [model.Note(f"comment-{n}", sections.get(key, [])) for n, key in enumerate(self._comments, 1)]
        return sections, [*document.notes(), *comments]

    def prepare(self, root: Element) -> None:
        """Takes out what is hidden or deleted, spells out symbols, and marks comments and raised text."""
        etree.strip_elements(root, f"{TEXT}tracked-changes", f"{TABLE}tracked-changes", with_tail=False)
        for table in [table for table in root.iter(f"{TABLE}table") if table is not root]:
            remove_hidden_lines(table, self.styles, self._context)
        for element in [each for each in root.iter(f"{TEXT}*", f"{DRAW}*") if self._is_hidden(each)]:
            if "".join(element.itertext()).strip() or first(element, f"{DRAW}image") is not None:
                self._context.notices.add(WarningCode.HIDDEN_CONTENT)
            blank(element)
        for span in root.iter(f"{TEXT}span"):
            font = self.styles.get("text", span.get(f"{TEXT}style-name"), f"{STYLE}font-name")
            span.text = span.text and in_unicode(span.text, FONT_NUMBER.sub("", font))
            position = self.styles.get("text", span.get(f"{TEXT}style-name"), f"{STYLE}text-position")
            if span.text and position and not position.startswith("0"):
                script = "sub" if position.startswith(("sub", "-")) else "sup"
                span.text = self.placeholders.put(model.Styled(span.text, model.Style(script=script)))
        for comment in list(root.iter("{*}annotation")):
            self._take_comment(comment)

    def shape_blocks(self, shape: Element) -> list[Element]:
        """The paragraphs, lists and tables that stand for a shape."""
        found = self._contents(shape)
        if not found and first(shape, *LINES, f"{DRAW}text-box") is None and shape.tag not in LINES:
            self._context.notices.add(WarningCode.DRAWING_LEFT_OUT)
        return found

    def inline_shapes(self, root: Element) -> None:
        """A picture stays in its line. Any other shape follows the paragraph to which it is anchored."""
        last_after: dict[Element, Element] = {}
        for shape in outermost_shapes(root):
            if self._keeps_formula(shape):
                continue
            anchor = next(shape.iterancestors(*PARAGRAPHS), shape)
            blocks = self.shape_blocks(shape)
            picture = "" if anchor is shape else self.lone_picture(blocks)
            for block in [] if picture else blocks:
                last_after.get(anchor, anchor).addnext(block)
                last_after[anchor] = block
            blank(shape, picture)

    @staticmethod
    def lone_picture(blocks: list[Element]) -> str:
        """The placeholder of the picture, if that is all that a shape gave."""
        return blocks[0].text or "" if len(blocks) == 1 and blocks[0].get("picture") is not None else ""

    def _is_hidden(self, element: Element) -> bool:
        family = "paragraph" if element.tag in PARAGRAPHS else "text"
        by_style = self.styles.get(family, element.get(f"{TEXT}style-name"), f"{TEXT}display")
        is_undisplayed = element.tag == f"{TEXT}section" and element.get(f"{TEXT}display") == "none"
        is_switched_off = "true" in (element.get(f"{TEXT}is-hidden"), *_paragraph_switch(element))
        return is_undisplayed or is_switched_off or "none" in (by_style, *map(element.get, SHAPE_DISPLAY))

    def _take_comment(self, comment: Element) -> None:
        blocks = list(comment.iterchildren(*BLOCKS))
        if not blocks:  # MathML has an element of this name too.
            return
        if (author := comment.findtext("{*}creator")) and (opening := first(comment, *PARAGRAPHS)) is not None:
            opening.text = f"{author}: {opening.text or ''}"
        self._comments.append(self.add(blocks))
        blank(comment, self.placeholders.put(model.NoteReference(f"comment-{len(self._comments)}")))

    def _contents(self, shape: Element) -> list[Element]:
        if self._keeps_formula(shape):
            return [_paragraph(deepcopy(shape))]
        found: list[Element] = []
        is_replaced = False
        for child in list(shape):
            if child.tag in BLOCKS:
                self.inline_shapes(holder := _holding(child))
                found += [each for each in holder if "".join(each.itertext()).strip() or len(each)]
                is_replaced = True
            elif child.tag in (f"{DRAW}object", f"{DRAW}object-ole", f"{DRAW}plugin", f"{DRAW}floating-frame"):
                found += self._object(child)
                is_replaced = True
            elif child.tag in HOLDERS or (shape.tag in HOLDERS[:2] and str(child.tag).startswith(DRAW)):
                found += self._contents(child)
        description = shape.findtext(f"{SVG}desc") or shape.findtext(f"{SVG}title") or ""
        # The picture beside a table or an object is its preview, in a format of LibreOffice's own.
        images = [] if is_replaced else shape.findall(f"{DRAW}image")
        # A drawing may be followed by a raster of itself. Both are stored, and the last is linked.
        if versions := [self._picture(image, description, self._clip(shape)) for image in images]:
            found.append(_paragraph(self.placeholders.put(versions[-1]), picture=""))
            found += (each for image in images for each in image.iterchildren(*BLOCKS) if len(each) or each.text)
        return found

    def _keeps_formula(self, shape: Element) -> bool:
        """Whether the shape is a formula, which anydoc then finds in the package."""
        if (embedded := shape.find(f"{DRAW}object")) is None:
            return False
        name = f"{posixpath.normpath(embedded.get(HREF, ''))}/content.xml"
        content = self._package.markup(name.lower()) or b""
        if is_formula := b"/Math/MathML" in content[:400] and b"office:document" not in content[:400]:
            self._formulas[name] = content
            etree.strip_elements(shape, f"{DRAW}image")
        return is_formula

    def _object(self, embedded: Element) -> list[Element]:
        root = self._package.parse(f"{_part(embedded)}/content.xml")
        if root is None or (chart := root.find(f"{OFFICE}body/{OFFICE}chart")) is None:
            self._context.notices.add(WarningCode.EMBEDDED_FILE)
            return []
        etree.strip_elements(chart, f"{DRAW}g", with_tail=False)
        tables = list(chart.iter(f"{TABLE}table"))
        self._context.notices.add(WarningCode.CHART_AS_TABLE if tables else WarningCode.CHART_WITHOUT_DATA)
        return [*(line for title in chart.iter("{*}title", "{*}subtitle") for line in title), *tables]

    def _clip(self, frame: Element) -> str:
        styles = (("graphic", f"{DRAW}style-name"), ("presentation", f"{PRESENTATION}style-name"))
        return "".join(self.styles.get(family, frame.get(name), f"{FO}clip") for family, name in styles)

    def _picture(self, image: Element, description: str, clip: str) -> Text:
        address, part = image.get(HREF, ""), _part(image)
        if not address or (part, clip) not in self._pictures:
            content = self._package.read(part)
            with suppress(ValueError):
                content = content or b64decode(image.findtext(f"{OFFICE}binary-data") or "")
            if not content:
                is_outside = ":" in address or address.startswith(("../", "/"))
                return self._context.missing_picture(description, address if is_outside else "")
            extension, crop = part.rpartition(".")[2], crop_of(clip, content)
            self._pictures[part, clip] = self._context.pictures.keep_shown(content, description, extension, crop)
        return linked(self._pictures[part, clip], description)


def outermost_shapes(root: Element) -> list[Element]:
    shapes = []
    walk = etree.iterwalk(root, events=("start",), tag=f"{DRAW}*")
    for _, element in walk:
        if element is not root:
            shapes.append(element)
            walk.skip_subtree()
    return shapes


def _paragraph_switch(element: Element) -> Iterable[str | None]:
    switches = element.iterchildren(f"{TEXT}hidden-paragraph") if element.tag in PARAGRAPHS else ()
    return [switch.get(f"{TEXT}is-hidden") for switch in switches]


def _holding(element: Element) -> Element:
    holder = etree.Element(f"{TEXT}section")
    holder.append(element)
    return holder


def _paragraph(content: str | Element, **attributes: str) -> Element:
    paragraph = etree.Element(f"{TEXT}p", attributes)
    if isinstance(content, str):
        paragraph.text = content
    else:
        paragraph.append(content)
    return paragraph


def _part(element: Element) -> str:
    return posixpath.normpath(unquote(element.get(HREF, ""))).lower()
