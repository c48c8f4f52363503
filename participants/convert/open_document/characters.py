"""Rewrites what anydoc would misread in the lines of an OpenDocument file: fonts, ruby and form fields."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from docsaga.participants.convert import model
from docsaga.participants.convert.anydoc_blocks import MONOSPACED, TITLE
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.field_codes import form_value, with_reading
from docsaga.participants.convert.fonts import MONOSPACED_FONT, in_unicode, is_symbol_font, is_tiny
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.open_document.markup import FO, MOVED, PARAGRAPHS, STYLE, TEXT, Styles, blank, points
from docsaga.participants.convert.placeholders import Placeholders
from docsaga.participants.convert.source_code import MONOSPACED_SHARE
from docsaga.participants.convert.structure import is_line_moved

FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"
FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"
CONTROL_IDS = (f"{FORM}id", "{http://www.w3.org/XML/1998/namespace}id")
NOTE, STYLE_NAME = f"{TEXT}note", f"{TEXT}style-name"
WESTERN_SIZE, ASIAN_SIZE, COMPLEX_SIZE = f"{FO}font-size", f"{STYLE}font-size-asian", f"{STYLE}font-size-complex"
COMPLEX = re.compile("[\u0590-\u109f\u1780-\u18af\ufb1d-\ufdff\ufe70-\ufeff]")
"""Hebrew, Arabic, and the scripts of India and South-East Asia."""
ASIAN = re.compile("[\u1100-\u11ff\u2e80-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


class _Font(NamedTuple):
    name: str = ""
    script: str = ""
    is_moved: bool = False
    tiny_sizes: frozenset[str] = frozenset()
    is_monospaced: bool = False
    changes_text: bool = False


class FontMarker:
    """Takes out tiny text, spells out symbols, and marks raised text, a title and a paragraph that is monospaced."""

    def __init__(self, styles: Styles, placeholders: Placeholders, context: Context) -> None:
        self._styles, self._placeholders, self._context = styles, placeholders, context
        self._font, self._is_title = cache(self._find_font), cache(self._find_title)
        self._length = self._monospaced_length = self._moved_length = 0

    def mark(self, paragraph: Element) -> None:
        style = paragraph.get(STYLE_NAME)
        self._length = self._monospaced_length = self._moved_length = 0
        for holder, name, font in list(self._walk(paragraph, self._font(_Font(), "paragraph", style))):
            setattr(holder, name, self._shown(getattr(holder, name), font))
        if self._length and self._is_title(style):
            _append(paragraph, TITLE)
        elif self._monospaced_length > MONOSPACED_SHARE * self._length:
            _append(paragraph, MONOSPACED)

    def _walk(self, element: Element, font: _Font) -> Iterator[tuple[Element, str, _Font]]:
        """Each text that its font changes, as an element and the name of its attribute that holds the text."""
        if (text := element.text) and self._count(text, font):
            yield element, "text", font
        for child in element:
            if str(child.tag).startswith(TEXT) and child.tag != NOTE:
                yield from self._walk(child, self._font(font, "text", child.get(STYLE_NAME)))
            if (text := child.tail) and self._count(text, font):
                yield child, "tail", font

    def _count(self, text: str, font: _Font) -> bool:
        """Returns whether the font changes it."""
        length = len(text.strip())
        self._length += length
        self._monospaced_length += length * font.is_monospaced
        self._moved_length += length * font.is_moved
        return font.changes_text and length > 0

    def _shown(self, text: str, font: _Font) -> str:
        if font.tiny_sizes and self._context.omits(font.tiny_sizes.issuperset(_sizes_of(text))):
            self._context.notices.add(WarningCode.HIDDEN_CONTENT)
            return ""
        script = "" if font.is_moved and is_line_moved(self._moved_length, self._length) else font.script
        return self._placeholders.put(model.styled(in_unicode(text, font.name), model.Style(script=script)))

    def _find_font(self, outer: _Font, family: str, style: str | None) -> _Font:
        styles = self._styles
        name, script = styles.font(family, style) or outer.name, styles.script(family, style, outer.script)
        position = styles.get(family, style, f"{STYLE}text-position")
        is_moved = bool(script and MOVED.fullmatch(position)) if position else outer.is_moved
        sizes = {size: points(styles.get(family, style, size)) for size in (WESTERN_SIZE, ASIAN_SIZE, COMPLEX_SIZE)}
        tiny = frozenset(size for size, own in sizes.items() if (is_tiny(own) if own else size in outer.tiny_sizes))
        changes_text = bool(script or tiny or is_symbol_font(name))
        return _Font(name, script, is_moved, tiny, bool(MONOSPACED_FONT.search(name)), changes_text)

    def _find_title(self, style: str | None) -> bool:
        return "Title" in (style, self._styles.automatic_parent("paragraph", style))


def _sizes_of(text: str) -> set[str]:
    """A style has three sizes, for three kinds of letter."""
    letters = filter(str.isalpha, text)
    sizes = {COMPLEX_SIZE if COMPLEX.match(c) else ASIAN_SIZE if ASIAN.match(c) else WESTERN_SIZE for c in letters}
    return sizes or {WESTERN_SIZE}


def _append(paragraph: Element, mark: str) -> None:
    if len(paragraph):
        paragraph[-1].tail = (paragraph[-1].tail or "") + mark
    else:
        paragraph.text = (paragraph.text or "") + mark


def spell_out_ruby(root: Element) -> None:
    for ruby in list(root.iter(f"{TEXT}ruby")):
        parts = ("".join(map(str, ruby.xpath(f"*[local-name() = 'ruby-{name}']//text()"))) for name in ("base", "text"))
        blank(ruby, with_reading(*parts))


def show_form_fields(root: Element) -> None:
    """Word's check boxes and lists, as LibreOffice keeps them."""
    for mark in list(root.iter(f"{FIELD}fieldmark")):
        settings = [(each.get(f"{FIELD}name"), each.get(f"{FIELD}value", "")) for each in mark]
        if (kind := mark.get(f"{FIELD}type", "")).endswith("FORMCHECKBOX"):
            blank(mark, form_value(("Checkbox_Checked", "true") in settings))
        elif kind.endswith("FORMDROPDOWN"):
            entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
            blank(mark, form_value(integer(dict(settings).get("Dropdown_Selected")), entries))


def control_texts(content: Element) -> dict[str, str]:
    """What each of LibreOffice's own controls shows, by the id that its shape names."""
    controls = (control for form in content.iterfind(f".//{FORM}form") for control in form)
    return {key: _control_text(control) for control in controls for name in CONTROL_IDS if (key := control.get(name))}


def _control_text(control: Element) -> str:
    def first_of(owner: Element, *names: str) -> str:
        return next(filter(None, (owner.get(FORM + name) for name in names)), "")

    kind = str(control.tag).removeprefix(FORM)
    if kind in ("checkbox", "radio"):
        state = first_of(control, "current-state", "current-selected")
        return model.checkbox(state in ("checked", "true")) + first_of(control, "label")
    if kind == "listbox":
        return ", ".join(first_of(each, "label") for each in control if first_of(each, "current-selected") == "true")
    if kind in ("password", "hidden"):
        return ""
    return first_of(control, "current-value", "label") or "\n".join(
        "".join(map(str, line.itertext())) for line in control.iter(*PARAGRAPHS)
    )
