"""Takes out of a web page the text that its styles hide."""

import re
from typing import Any, NamedTuple

from tinycss2.color4 import parse_color

from docsaga.participants.convert.fonts import MAX_TINY_POINTS
from docsaga.participants.convert.office.markup import Element, integer
from docsaga.participants.convert.text.forms import FIELD_TAGS, is_drawn_by_label
from docsaga.participants.convert.text.lengths import LENGTH, NAMED_SIZES, POINTS_PER_PIXEL, font_size, pixels
from docsaga.participants.convert.text.style_sheets import EFFECTS, GENERATED, Styles

FAR_PIXELS = 999
"""Authors move text at least so far to get it off the screen."""
TINY_PIXELS = 1
TINY_FONT_PIXELS = MAX_TINY_POINTS / POINTS_PER_PIXEL
MAX_SPAN = 1000
EMPTY_CLIP = re.compile(r"rect\((?:\s*[01](?:px)?\s*,?){4}\)|inset\(\s*(?:50|100)%\s*\)")
LETTER = re.compile(r"[^\W_]")
USUAL_PIXELS = NAMED_SIZES["medium"]
INHERITING = (None, "inherit", "unset")
INLINE_TAGS = ("a", "b", "em", "font", "i", "span", "strong", "u")
CELL_TAGS = ("table", "tbody", "tr", "td", "th")
WHITE = (1.0, 1.0, 1.0)

Colour = tuple[float, ...] | None
"""Red, green and blue. None if it is not known."""


class _Inherited(NamedTuple):
    background: Colour
    colour: Colour = None
    is_invisible: bool = False
    font_pixels: float = USUAL_PIXELS
    is_indented_away: bool = False

    @property
    def hides_text(self) -> bool:
        blends_in = self.colour is not None and self.colour == self.background
        return self.is_invisible or self.font_pixels <= TINY_FONT_PIXELS or self.is_indented_away or blends_in


def mark_hidden(root: Element, styles: Styles) -> list[Element]:
    """Gives the `hidden` attribute to each element that is hidden whole, and removes other hidden text at once.

    Returns the elements from which it removed any.
    """
    has_script = next(root.iter("script"), None) is not None
    hidden: list[Element] = []
    emptied: list[Element] = []
    columns: list[Element] = []
    waiting = [(root, _Inherited(WHITE))]
    while waiting:
        element, outer = waiting.pop()
        style = styles.of(element)
        if has_script and element.tag in ("html", "body"):  # A page that hides all of itself waits for its script.
            style = {name: value for name, value in style.items() if name not in ("display", "visibility", "opacity")}
        if element.tag == "dialog" and element.get("open") is None:
            style = {"display": "none"} | style
        if style and is_drawn_by_label(element):
            style = {}
        if element.tag in ("col", "colgroup"):
            columns += [element] if style.get("visibility") == "collapse" else []
        elif style and _hides_all(style, str(element.tag)):
            hidden.append(element)
            continue
        # A size of 0 also closes the gaps between blocks, which then get theirs from a sheet or by being a table.
        if outer.font_pixels <= TINY_FONT_PIXELS and (element.tag == "table" or not styles.is_complete):
            outer = outer._replace(font_pixels=USUAL_PIXELS)
        inherited = _inherited(element, style, outer, styles.is_complete) if style or element.attrib else outer
        is_whole = inherited.is_invisible and (
            element.tag in ("img", "input", "select") or (GENERATED in style and not len(element))
        )
        is_unreadable = element.tag in FIELD_TAGS and _hides_value(element, style, outer, styles.is_complete)
        if is_whole or is_unreadable or (element.tag == "math" and inherited.hides_text):
            hidden.append(element)
        elif inherited.hides_text:
            emptied.append(element)
        waiting += ((child, inherited) for child in element)
    for element in (*hidden, *_cells_in(columns)):
        element.set("hidden", "")
    return [element for element in emptied if _remove_own_text(element)]


def _hides_all(style: dict[str, str], tag: str) -> bool:
    """Whether nothing inside the element can show."""
    if style.get("display") == "none" or style.get("content-visibility") == "hidden":
        return True
    if style.get("visibility") == "collapse" and tag in ("tr", "tbody", "thead", "tfoot"):
        return True
    fades_in = any(style.get(name, "none") != "none" for name in ("animation", "transition"))
    if _is_zero(style.get("opacity", "")) and not fades_in:
        return True
    position = style.get("position")
    if position in ("absolute", "fixed", "relative") and any(_is_far(style.get(side, "")) for side in ("left", "top")):
        return True
    is_placed = position in ("absolute", "fixed")
    if EMPTY_CLIP.fullmatch(style.get("clip-path", "")) or (is_placed and EMPTY_CLIP.fullmatch(style.get("clip", ""))):
        return True
    has_size = is_placed or style.get("display", "inline") != "inline" or tag not in (*INLINE_TAGS, *CELL_TAGS)
    is_shut = any(_is_tiny(style.get(name, "")) for name in ("height", "max-height", "width", "max-width"))
    is_padded = not all(map(_is_zero, style.get("padding", "0").split()))
    return has_size and is_shut and not is_padded and style.get("overflow") in ("hidden", "clip")


def _hides_value(field: Element, style: dict[str, str], outer: _Inherited, is_complete: bool) -> bool:
    """A field inherits neither the size nor the colour of its letters, is white inside, and clips its text."""
    if field.get("type", "").lower() in ("checkbox", "radio"):
        return False
    behind = outer.background if style.get("background") in ("none", "transparent") else WHITE
    is_shut = any(_is_tiny(style.get(name, "")) for name in ("width", "max-width"))
    is_stretched = "min-width" in style or "flex" in style
    return (is_shut and not is_stretched) or _inherited(field, style, _Inherited(behind), is_complete).hides_text


def _inherited(element: Element, style: dict[str, str], outer: _Inherited, is_complete: bool) -> _Inherited:
    background, colour, is_invisible, _, is_indented_away = outer
    if (visibility := style.get("visibility")) not in INHERITING:
        is_invisible = visibility in ("hidden", "collapse")
    size = style.get("font-size", "medium" if element.tag == "font" and element.get("size") else "")
    font_pixels = _font_pixels(size, outer.font_pixels)
    if (indent := style.get("text-indent")) not in INHERITING:
        is_indented_away = _is_far(indent or "")
    is_link = element.tag == "a" and element.get("href") is not None
    if (ink := style.get("color", element.get("color") or element.get("text"))) not in INHERITING or is_link:
        colour = _colour(ink or "")
    if (fill := style.get("background", element.get("bgcolor"))) not in (None, "none", "transparent"):
        background = _colour(fill or "")
    # What is moved may lie over anything, and a picture or a shadow sets text off.
    is_moved = style.get("position", "static") != "static" or "-" in style.get("margin", "")
    is_set_off = any(style.get(name, "none") != "none" for name in EFFECTS)
    if is_moved or is_set_off or element.get("background") or not is_complete:
        background = None
    if ink == "transparent" and background is not None:
        colour = background
    return _Inherited(background, colour, is_invisible, font_pixels, is_indented_away)


def _font_pixels(size: str, outer: float) -> float:
    """Only whether it is tiny matters. `size` may be all of a `font` up to its line height."""
    if size in ("", *INHERITING):
        return outer
    # `rem` refers to the root, which may have any size, and browsers ignore a size without a unit.
    own = font_size(size, outer)
    return USUAL_PIXELS if own is None or (own and (size.endswith("rem") or size[-1].isdigit())) else own


def _colour(value: str) -> Colour:
    colour: Any = parse_color(value)
    is_plain = getattr(colour, "space", "") == "srgb" and colour.alpha == 1
    return tuple(colour.coordinates) if is_plain else None


def _is_zero(value: str) -> bool:
    return bool((found := LENGTH.fullmatch(value)) and not float(found[1]))


def _is_tiny(length: str) -> bool:
    return _is_zero(length) or 0 < (pixels(length) or 0) <= TINY_PIXELS


def _is_far(length: str) -> bool:
    return (pixels(length) or 0) <= -FAR_PIXELS


def _remove_own_text(element: Element) -> bool:
    """Its children may show again."""
    if element.tag in ("script", "style", "title"):
        return False
    had_text = any(LETTER.search(text or "") for text in (element.text, *(child.tail for child in element)))
    element.text = element.text and " "
    for child in element:
        child.tail = child.tail and " "
    return had_text


def _cells_in(columns: list[Element]) -> list[Element]:
    """The cells that lie wholly in collapsed columns."""
    cells: list[Element] = []
    collapsed = set(columns)
    for table in dict.fromkeys(table for each in columns for table in list(each.iterancestors("table"))[:1]):
        is_collapsed: list[bool] = []
        for column in table.xpath("col | colgroup/col | colgroup[not(col)]"):
            is_collapsed += [bool({column, column.getparent()} & collapsed)] * _span(column, "span")
        free_from_row: dict[int, int] = {}
        for top, row in enumerate(table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")):
            left = 0
            for cell in row.iterchildren("td", "th"):
                while free_from_row.get(left, 0) > top:
                    left += 1
                right = left + _span(cell, "colspan")
                cells += [cell] if right <= len(is_collapsed) and all(is_collapsed[left:right]) else []
                free_from_row |= dict.fromkeys(range(left, right), top + _span(cell, "rowspan"))
                left = right
    return cells


def _span(element: Element, attribute: str) -> int:
    return min(max(1, integer(element.get(attribute), 1)), MAX_SPAN)
