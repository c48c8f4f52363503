"""What the fields of a web form show."""

from docsaga.participants.convert.model import checkbox
from docsaga.participants.convert.office.markup import Element, integer

FIELD_TAGS = ("input", "select", "textarea")


def shown_in(field: Element) -> str:
    """With a space after it, since a field's frame sets it apart from the next word."""
    kind = field.get("type", "").lower()
    if field.tag == "select":
        shown = _chosen(field)
    elif field.tag == "textarea":
        shown = "".join(field.itertext())
    elif kind in ("checkbox", "radio"):
        shown = checkbox(field.get("checked") is not None)
    else:
        shown = "" if kind in ("hidden", "password", "file") else field.get("alt" if kind == "image" else "value", "")
    return f"{shown.strip()} " if shown.strip() else ""


def _chosen(select: Element) -> str:
    """A drop-down list shows one entry. A list box shows them all, and marks the chosen ones."""
    options = list(select.iter("option"))
    chosen = [each for each in options if each.get("selected") is not None]
    if select.get("multiple") is None and integer(select.get("size")) <= 1:
        return "".join(map(_label, chosen[-1:] or [each for each in options if each.get("disabled") is None][:1]))
    return ", ".join(map(_label, chosen)) or " ".join(checkbox(False) + _label(each) for each in options)


def _label(option: Element) -> str:
    return " ".join((option.get("label") or "".join(option.itertext())).split())
