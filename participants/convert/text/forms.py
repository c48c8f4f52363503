"""What the fields of a web form show."""

import re
from itertools import islice

from docsaga.participants.convert.model import checkbox
from docsaga.participants.convert.office.markup import Element, integer

FIELD_TAGS = ("input", "select", "textarea")
VALUE_UNSHOWN = ("hidden", "password", "file", "color")
MAX_LABEL_ELEMENTS = 20
"""A label's words come within so many. Looking further would be slow where one holds a whole form."""
SECRET = re.compile(r"current-password|text-security\s*:\s*(?:disc|circle|square)", re.IGNORECASE)


def shown_in(field: Element) -> str:
    kind = field.get("type", "").strip().lower()
    # A page may mask a text field by itself, or have been saved while it showed the password.
    if SECRET.search(f"{field.get('autocomplete', '')} {field.get('style', '')}"):
        return ""
    if field.tag == "select":
        shown = _chosen(field)
    elif field.tag == "textarea":
        shown = "".join(field.itertext())
    elif kind in ("checkbox", "radio"):
        shown = checkbox(field.get("checked") is not None)
    else:
        shown = "" if kind in VALUE_UNSHOWN else field.get("alt" if kind == "image" else "value", "")
    return shown.strip()


def is_drawn_by_label(element: Element) -> bool:
    """Whether it is a check box with a label. Many sites hide the browser's box, and draw their own in the label."""
    if element.tag != "input" or element.get("type", "").lower() not in ("checkbox", "radio"):
        return False
    labels = element.xpath("parent::label | following-sibling::*[1][self::label][not(input)]")
    parts = (part for label in labels for part in islice(label.iter(), MAX_LABEL_ELEMENTS))
    return any(text and text.strip() for part in parts for text in (part.text, part.tail))


def _chosen(select: Element) -> str:
    """A drop-down list shows one entry. A list box shows them all, and marks the chosen ones."""
    options = list(select.iter("option"))
    chosen = [each for each in options if each.get("selected") is not None]
    if select.get("multiple") is None and integer(select.get("size")) <= 1:
        return "".join(map(_label, chosen[-1:] or [each for each in options if each.get("disabled") is None][:1]))
    return ", ".join(map(_label, chosen)) or " ".join(checkbox(False) + _label(each) for each in options)


def _label(option: Element) -> str:
    return " ".join((option.get("label") or "".join(option.itertext())).split())
