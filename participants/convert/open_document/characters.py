"""Rewrites what anydoc would misread in the lines of an OpenDocument file: fonts, ruby and form fields."""

from typing import NamedTuple

from docsaga.participants.convert import model
from docsaga.participants.convert.anydoc_blocks import MONOSPACED, TITLE
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.field_codes import form_value, with_reading
from docsaga.participants.convert.fonts import MONOSPACED_FONT, is_tiny
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.open_document.markup import FO, PARAGRAPHS, TEXT, Styles, blank, points
from docsaga.participants.convert.placeholders import Placeholders
from docsaga.participants.convert.source_code import MONOSPACED_SHARE
from docsaga.participants.convert.symbols import in_unicode

FIELD = "{urn:openoffice:names:experimental:ooo-ms-interop:xmlns:field:1.0}"
FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"
CONTROL_IDS = (f"{FORM}id", "{http://www.w3.org/XML/1998/namespace}id")
HAVE_OWN_PARAGRAPHS = (f"{TEXT}note", f"{TEXT}ruby-text")


class Font(NamedTuple):
    name: str = ""
    script: str = ""
    is_tiny: bool = False

    def changed_by(self, styles: Styles, family: str, style: str | None) -> "Font":
        if style is None:
            return self
        name, size = styles.font(family, style), points(styles.get(family, style, f"{FO}font-size"))
        return Font(
            name or self.name, styles.script(family, style, self.script), is_tiny(size) if size else self.is_tiny
        )


def mark_fonts(paragraph: Element, styles: Styles, placeholders: Placeholders, context: Context) -> None:
    """Takes out tiny text, spells out symbols, and marks raised text, a title and a paragraph that is monospaced."""
    lengths = [0, 0]
    """Of the text in other fonts, and in monospaced ones."""

    def shown(text: str | None, font: Font) -> str | None:
        if not text or text.isspace() or font == Font():
            lengths[0] += len((text or "").strip())
            return text
        if context.omits(font.is_tiny):
            context.notices.add(WarningCode.HIDDEN_CONTENT)
            return None
        lengths[bool(MONOSPACED_FONT.search(font.name))] += len(text.strip())
        return placeholders.put(model.styled(in_unicode(text, font.name), model.Style(script=font.script)))

    def walk(element: Element, font: Font) -> None:
        element.text = shown(element.text, font)
        for child in element:
            if str(child.tag).startswith(TEXT) and child.tag not in HAVE_OWN_PARAGRAPHS:
                walk(child, font.changed_by(styles, "text", child.get(f"{TEXT}style-name")))
            child.tail = shown(child.tail, font)

    style = paragraph.get(f"{TEXT}style-name")
    walk(paragraph, Font().changed_by(styles, "paragraph", style))
    if any(lengths) and "Title" in (style, styles.automatic_parent("paragraph", style)):
        _append(paragraph, TITLE)
    elif lengths[1] and lengths[1] >= MONOSPACED_SHARE * sum(lengths):
        _append(paragraph, MONOSPACED)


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
