"""How the text of a web page is formatted, by its elements and by their styles."""

import re
from itertools import islice
from typing import NamedTuple

from docsaga.participants.convert.fonts import MONOSPACED_FONT, is_symbol_font
from docsaga.participants.convert.model import Style
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.structure import script_of_offset
from docsaga.participants.convert.text.lengths import NAMED_SIZES, POINTS_PER_PIXEL, font_size, length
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
FORMATTING_TAGS = frozenset({*TAG_STYLES, *HEADINGS, "th", "tt"})
SCRIPTS = {"super": "sup", "sub": "sub"}
EDGES = {"top": "sup", "text-top": "sup", "bottom": "sub", "text-bottom": "sub"}
"""Only small letters are raised or lowered by being set at the edge of their line."""
SMALL_SHARE = 0.85
"""Of the size of the letters around them."""
MAX_MOVED_CHARACTERS = 12
"""Of an exponent or an index. A longer text that is moved is a label which is being aligned."""
MAX_DROP_CAP_CHARACTERS = 2
"""A letter, and a quotation mark before it."""
DROP_CAP_SHARE = 1.5
SPLIT_PRICE = re.compile(r"\D{0,4}\d[\d.,]*(?:\0[.,]\0?|[.,]\0)\d\d\D{0,4}")
MAX_PRICE_PIECES = 4
"""Those three, and the currency."""
MIN_BOLD_WEIGHT = 600
BOLD, ITALIC = re.compile(r"\bbold"), re.compile(r"italic|oblique")
INHERITING = ("", "inherit", "unset")
ROW_DISPLAYS = ("flex", "inline-flex", "grid", "inline-grid")
LINE_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row", "flow-root")


class Format(NamedTuple):
    style: Style = Style()
    symbol_font: str = ""
    is_monospaced: bool = False
    keeps_lines: bool = False
    """Whether a line break in the source is one on the page."""


class Formatting(NamedTuple):
    formats: dict[Element, Format]
    """Of each element whose text is formatted otherwise than its parent's."""
    separators: dict[Element, str]
    """What stands around an element that would run into its neighbours, were it not for its style."""
    floats: set[Element]
    """The boxes of paragraphs that text flows around."""


class _Surroundings(NamedTuple):
    format: Format = Format()
    font_pixels: float = NAMED_SIZES["medium"]
    is_heading: bool = False
    is_row: bool = False
    """Whether each child is a box of its own."""


def formatting(root: Element, styles: Styles) -> Formatting:
    found = Formatting({}, {}, set())
    unstyled: dict[tuple[object, _Surroundings], _Surroundings] = {}
    waiting = [(root, _Surroundings())]
    while waiting:
        element, outer = waiting.pop()
        inner = outer
        if (declared := styles.of(element)) or outer.is_row or element.tag == "font":
            inner = _apply(element, declared, outer, found)
        elif element.tag in FORMATTING_TAGS:
            if (key := (element.tag, outer)) not in unstyled:
                unstyled[key] = _apply(element, declared, outer, found)
            if (inner := unstyled[key]).format != outer.format:
                found.formats[element] = inner.format
        waiting += [(child, inner) for child in element]
    return found


def _apply(element: Element, declared: dict[str, str], outer: _Surroundings, found: Formatting) -> _Surroundings:
    """Notes in `found` what is particular to the element, and returns what its children inherit."""
    tag, display = str(element.tag), declared.get("display", "")
    size = font_size(declared.get("font-size", ""), outer.font_pixels) or outer.font_pixels
    floats = declared.get("float") in ("left", "right")
    is_inline, is_heading = tag in INLINE_TAGS, outer.is_heading or tag in HEADINGS or tag == "th"
    # A drop cap is only the first letter of its word.
    if is_inline and (floats or size >= DROP_CAP_SHARE * outer.font_pixels):
        is_inline = len(text := _text(element)) > MAX_DROP_CAP_CHARACTERS or any(map(str.isdigit, text))
    if floats and next(element.iterdescendants("p"), None) is not None:
        found.floats.add(element)
    elif is_inline and tag not in ("sub", "sup") and (outer.is_row or floats or display == "table-cell"):
        found.separators[element] = " "
    elif is_inline and display in LINE_DISPLAYS:
        found.separators[element] = "\n"
    style = outer.format.style._replace(**TAG_STYLES.get(tag, {}))  # type: ignore[arg-type]
    if is_inline and not style.script:
        style = style._replace(script=_script(element, declared, size, outer.font_pixels))
    # A heading is set apart already, and the style of a box is the page's design.
    if (is_inline or tag == "p") and not is_heading:
        style = _emphasised(style, declared)
    if "line-through" in declared.get("text-decoration", ""):
        style = style._replace(struck=True)
    own = _with_font(outer.format._replace(style=style), element, declared)
    if (space := declared.get("white-space", "")) not in INHERITING:
        own = own._replace(keeps_lines=space.startswith(("pre", "break-spaces")))
    if own != outer.format:
        found.formats[element] = own
    return _Surroundings(own, size, is_heading, display in ROW_DISPLAYS and not _is_one_number(element))


def _text(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _is_one_number(row: Element) -> bool:
    """Shops set a price's whole part, its decimal sign and its cents in boxes of their own."""
    pieces = list(islice(filter(None, map(str.strip, row.itertext())), MAX_PRICE_PIECES + 1))
    return len(pieces) <= MAX_PRICE_PIECES and bool(SPLIT_PRICE.fullmatch("\0".join(pieces)))


def _stands_apart(element: Element) -> bool:
    """Whether it touches no other text, as a badge does not and an exponent does."""
    previous, parent = element.getprevious(), element.getparent()
    before = (parent is not None and parent.text) or " " if previous is None else previous.tail or "x"
    after = element.tail or (" " if element.getnext() is None else "x")
    return before[-1].isspace() and after[0].isspace()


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
    raised = length(alignment, size)
    if declared.get("position") == "relative":
        raised += -length(declared.get("top", ""), size) or length(declared.get("bottom", ""), size)
    script = script_of_offset(raised * POINTS_PER_PIXEL)
    if not script and alignment in EDGES and size <= SMALL_SHARE * outer_size and not _stands_apart(element):
        script = EDGES[alignment]
    return script if script and size <= outer_size and len(_text(element)) <= MAX_MOVED_CHARACTERS else ""


def _with_font(outer: Format, element: Element, declared: dict[str, str]) -> Format:
    families = declared.get("font-family") or {"font": element.get("face", ""), "tt": "monospace"}.get(
        str(element.tag), ""
    )
    if (font := families.partition(",")[0].strip("\"' ").lower()) in INHERITING:
        return outer
    return outer._replace(
        symbol_font=font if is_symbol_font(font) else "", is_monospaced=bool(MONOSPACED_FONT.search(font))
    )
