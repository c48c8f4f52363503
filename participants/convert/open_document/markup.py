"""OpenDocument's namespaces and styles."""

import re

from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.structure import script_of_offset

OFFICE, TEXT, TABLE, DRAW, STYLE, PRESENTATION = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "text", "table", "drawing", "style", "presentation")
)
SVG = "{urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0}"
FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
HREF = "{http://www.w3.org/1999/xlink}href"
PARAGRAPHS = (f"{TEXT}p", f"{TEXT}h")
MAX_STYLE_DEPTH = 32
LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d+)?)(cm|mm|in|pt)")
MOVED = re.compile(r"(-?\d{1,9}(?:\.\d+)?)% +100%")
"""The position of text that is raised or lowered, by a share of its size, and not made smaller."""
USUAL_FONT_POINTS = 12
UNITS = {"cm": 360_000, "mm": 36_000, "in": 914_400, "pt": 12_700}
"""In PowerPoint's measure, which `reading_order` takes."""


def points(length: str) -> float:
    """0 for anything but a length."""
    return float(found[1]) * UNITS[found[2]] / UNITS["pt"] if (found := LENGTH.fullmatch(length)) else 0


class Styles:
    def __init__(self, *roots: Element) -> None:
        styles = (style for root in roots for style in root.iter(f"{STYLE}style"))
        self._styles = {(style.get(f"{STYLE}family"), style.get(f"{STYLE}name")): style for style in styles}
        faces = (face for root in roots for face in root.iterfind(f"{OFFICE}font-face-decls/{STYLE}font-face"))
        self._families = {face.get(f"{STYLE}name"): face.get(f"{SVG}font-family") for face in faces}
        properties = (each for style in self._styles.values() for each in style)
        self.hides_text = any(each.get(f"{TEXT}display") == "none" for each in properties)
        """Whether any style does."""
        self._found: dict[tuple[str, str | None, str], str] = {}

    def get(self, family: str, name: str | None, attribute: str) -> str:
        """An attribute of a style or of its properties, which it may have inherited."""
        if (key := (family, name, attribute)) not in self._found:
            self._found[key] = self._inherited(family, name, attribute)
        return self._found[key]

    def font(self, family: str, name: str | None) -> str:
        """Empty if the style names none."""
        declared = self.get(family, name, f"{STYLE}font-name")
        return (self._families.get(declared) or declared or self.get(family, name, f"{FO}font-family")).strip("'\"")

    def script(self, family: str, name: str | None, outer: str) -> str:
        """`sup`, `sub` or empty. If the style does not say, it is as in the text around it."""
        if not (position := self.get(family, name, f"{STYLE}text-position")):
            return outer
        if moved := MOVED.fullmatch(position):
            return script_of_offset(float(moved[1]) / 100 * USUAL_FONT_POINTS)
        return "" if position.startswith("0") else "sub" if position.startswith(("sub", "-")) else "sup"

    def automatic_parent(self, family: str, name: str | None) -> str | None:
        """An automatic style holds what was formatted by hand. Its parent is the style that the author chose."""
        style = self._styles.get((family, name))
        is_automatic = style is not None and next(style.iterancestors(f"{OFFICE}automatic-styles"), None) is not None
        return style.get(f"{STYLE}parent-style-name") if style is not None and is_automatic else None

    def _inherited(self, family: str, name: str | None, attribute: str) -> str:
        for _ in range(MAX_STYLE_DEPTH):
            if (style := self._styles.get((family, name))) is None:
                break
            if value := next(filter(None, (each.get(attribute) for each in (style, *style))), ""):
                return value
            name = style.get(f"{STYLE}parent-style-name")
        return ""


def blank(element: Element, text: str = "") -> None:
    """Leaves only `text` in the element's place."""
    element.clear(keep_tail=True)
    element.tag, element.text = f"{TEXT}span", text
