"""The namespaces of Office Open XML, as lxml spells them, and the few tree operations that lxml lacks."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from lxml import etree

Element: TypeAlias = etree._Element

SCHEMAS = "http://schemas.openxmlformats.org"
A = f"{{{SCHEMAS}/drawingml/2006/main}}"
C = f"{{{SCHEMAS}/drawingml/2006/chart}}"
DGM = f"{{{SCHEMAS}/drawingml/2006/diagram}}"
M = f"{{{SCHEMAS}/officeDocument/2006/math}}"
MC = f"{{{SCHEMAS}/markup-compatibility/2006}}"
P = f"{{{SCHEMAS}/presentationml/2006/main}}"
R = f"{{{SCHEMAS}/officeDocument/2006/relationships}}"
S = f"{{{SCHEMAS}/spreadsheetml/2006/main}}"
W = f"{{{SCHEMAS}/wordprocessingml/2006/main}}"
WP = f"{{{SCHEMAS}/drawingml/2006/wordprocessingDrawing}}"
XDR = f"{{{SCHEMAS}/drawingml/2006/spreadsheetDrawing}}"
A14 = "{http://schemas.microsoft.com/office/drawing/2010/main}"
CX = "{http://schemas.microsoft.com/office/drawing/2014/chartex}"
OFFICE = "{urn:schemas-microsoft-com:office:office}"
V = "{urn:schemas-microsoft-com:vml}"

TRUE = ("1", "true", "on")
FALSE = ("0", "false", "off")
LENGTH = re.compile(r"(-?[0-9]{1,9}(?:\.[0-9]{1,20})?)(pt)?")


def replace(element: Element, replacements: Iterable[Element] = ()) -> None:
    for replacement in list(replacements):
        element.addprevious(replacement)
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def first(element: Element, *tags: str) -> Element | None:
    return next(element.iter(*tags), None)


def child(element: Element, *tags: str) -> Element | None:
    """As `find` with the path of these tags, but several times as fast."""
    for tag in tags:
        if not (count := len(element)):
            return None
        if (leading := element[0]).tag == tag:  # Properties come first, so this is usually the one.
            element = leading
        elif count > 1 and (found := next(element.iterchildren(tag), None)) is not None:
            element = found
        else:
            return None
    return element


def child_attribute(element: Element, *tags: str, name: str) -> str:
    found = child(element, *tags)
    return "" if found is None else found.get(name, "")


def attribute(element: Element, path: str, name: str) -> str:
    found = element.find(path)
    return "" if found is None else found.get(name, "")


def text_of(element: Element, *tags: str) -> str:
    return "".join(found.text or "" for found in element.iter(*tags))


def points_of(length: str | None, units_per_point: int) -> float:
    """Takes a number of Word's units or, as a Strict file has it, of points. 0 for anything else."""
    found = LENGTH.fullmatch(length or "")
    return float(found[1]) / (1 if found[2] else units_per_point) if found else 0


def integer(text: str | None, default: int = 0) -> int:
    """Office ignores a number that it cannot read."""
    try:
        return int(text) if text else default
    except ValueError:
        return default


def is_on(owner: Element, path: str) -> bool:
    """For Word's switches, which are on if they are there and do not say otherwise."""
    return any(setting.get(f"{W}val") not in FALSE for setting in owner.iterfind(path))
