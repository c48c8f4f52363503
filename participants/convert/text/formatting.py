"""How the text of a web page is formatted, by its elements and by their styles."""

import re
from typing import NamedTuple

from docsaga.participants.convert.model import Style
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.structure import script_of_offset
from docsaga.participants.convert.symbols import SYMBOL_FONTS
from docsaga.participants.convert.text.media_queries import LENGTH, pixels
from docsaga.participants.convert.text.style_sheets import Styles

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
TAG_STYLES: dict[str, dict[str, bool | str]] = {
    **{tag: {"bold": True} for tag in ("b", "strong")},
    **{tag: {"italic": True} for tag in ("i", "em")},
    **{tag: {"struck": True} for tag in ("s", "strike", "del")},
    **{tag: {"code": True} for tag in ("code", "kbd", "samp")},
    **{tag: {"script": tag} for tag in ("sub", "sup")},
}
INLINE_TAGS = frozenset(
    {*TAG_STYLES, "a", "abbr", "cite", "font", "label", "mark", "small", "span", "time", "u", "var"}
)
SCRIPTS = {"super": "sup", "sub": "sub"}
EDGES = {"top": "sup", "text-top": "sup", "bottom": "sub", "text-bottom": "sub"}
"""Only small letters are raised or lowered by being set at the edge of their line."""
SMALL_SHARE = 0.85
"""Of the size of the letters around them."""
NAMED_SIZES = {"xx-small": 9, "x-small": 10, "small": 13, "medium": 16, "large": 18, "x-large": 24, "xx-large": 32}
"""In pixels."""
SHARES = {"smaller": "83%", "larger": "120%"}
RELATIVE_UNITS = {"em": 1, "ex": 0.5, "%": 0.01}
POINTS_PER_PIXEL = 0.75
MAX_MOVED_CHARACTERS = 12
"""Of an exponent or an index. A longer text that is moved is a label which is being aligned."""
MIN_BOLD_WEIGHT = 600
BOLD, ITALIC = re.compile(r"\bbold"), re.compile(r"italic|oblique")
INHERITING = ("", "inherit", "unset")
ROW_DISPLAYS = ("flex", "inline-flex", "grid", "inline-grid")
LINE_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row", "flow-root")


class Format(NamedTuple):
    style: Style = Style()
    symbol_font: str = ""
    keeps_lines: bool = False
    """Whether a line break in the source is one on the page."""


class Formatting(NamedTuple):
    formats: dict[Element, Format]
    """Of each element whose text is formatted otherwise than its parent's."""
    separators: dict[Element, str]
    """What stands around an element that would run into its neighbours, were it not for its style."""


def formatting(root: Element, styles: Styles) -> Formatting:
    found = Formatting({}, {})
    waiting = [(root, Format(), float(NAMED_SIZES["medium"]), False, False)]
    while waiting:
        element, outer, outer_pixels, in_heading, in_row = waiting.pop()
        own, size, declared = outer, outer_pixels, styles.of(element)
        display = declared.get("display", "")
        in_heading = in_heading or element.tag in HEADINGS or element.tag == "th"
        if element.tag in INLINE_TAGS:
            if in_row or display == "table-cell":
                found.separators[element] = " "
            elif display in LINE_DISPLAYS:
                found.separators[element] = "\n"
        if declared or element.tag in TAG_STYLES or element.tag == "font":
            size = _length(_size(declared.get("font-size", "")), outer_pixels) or outer_pixels
            style = outer.style._replace(**TAG_STYLES.get(str(element.tag), {}))  # type: ignore[arg-type]
            if element.tag in INLINE_TAGS and element not in found.separators:
                style = style._replace(script=style.script or _script(element, declared, size, outer_pixels))
            # A heading is set apart already, and the style of a box is the page's design.
            if (element.tag in INLINE_TAGS or element.tag == "p") and not in_heading:
                style = _emphasised(style, declared)
            if "line-through" in declared.get("text-decoration", ""):
                style = style._replace(struck=True)
            space = declared.get("white-space", "")
            keeps_lines = outer.keeps_lines if space in INHERITING else space.startswith(("pre", "break-spaces"))
            if (own := Format(style, _symbol_font(element, declared, outer.symbol_font), keeps_lines)) != outer:
                found.formats[element] = own
        waiting += ((child, own, size, in_heading, display in ROW_DISPLAYS) for child in element)
    return found


def _emphasised(style: Style, declared: dict[str, str]) -> Style:
    if (weight := declared.get("font-weight", "")) not in INHERITING and "var(" not in weight:
        style = style._replace(bold=bool(BOLD.search(weight)) or max(map(integer, weight.split())) >= MIN_BOLD_WEIGHT)
    if (slant := declared.get("font-style", "")) not in INHERITING and "var(" not in slant:
        style = style._replace(italic=bool(ITALIC.search(slant)))
    return style


def _script(element: Element, declared: dict[str, str], size: float, outer_size: float) -> str:
    alignment = declared.get("vertical-align", "")
    if script := SCRIPTS.get(alignment) or SCRIPTS.get(declared.get("font-variant-position", "")):
        return script
    raised = _length(alignment, size)
    if declared.get("position") == "relative":
        raised += -_length(declared.get("top", ""), size) or _length(declared.get("bottom", ""), size)
    script = script_of_offset(raised * POINTS_PER_PIXEL) or EDGES.get(alignment, "") * (
        size <= SMALL_SHARE * outer_size
    )
    return script if script and len("".join(element.itertext()).strip()) <= MAX_MOVED_CHARACTERS else ""


def _size(font: str) -> str:
    """`font` may be all of the shorthand up to its line height."""
    for word in reversed(font.split()):
        if word in NAMED_SIZES:
            return f"{NAMED_SIZES[word]}px"
        if LENGTH.fullmatch(word := SHARES.get(word, word)):
            return word
    return ""


def _length(value: str, font_pixels: float) -> float:
    """In pixels."""
    if (found := LENGTH.fullmatch(value)) and found[2] in RELATIVE_UNITS:
        return font_pixels * float(found[1]) * RELATIVE_UNITS[found[2]]
    return pixels(value) or 0


def _symbol_font(element: Element, declared: dict[str, str], outer: str) -> str:
    families = declared.get("font-family") or (element.get("face", "") if element.tag == "font" else "")
    first = families.partition(",")[0].strip("\"' ").lower()
    return outer if first in INHERITING else first if first in SYMBOL_FONTS else ""
