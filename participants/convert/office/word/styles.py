"""A Word document's styles, and what a paragraph inherits from them."""

import re
from functools import cached_property
from typing import Any

from docsaga.participants.convert.fonts import is_tiny
from docsaga.participants.convert.model import PLAIN, Style
from docsaga.participants.convert.office.markup import (
    FALSE,
    TRUE,
    Element,
    W,
    attribute,
    child,
    child_attribute,
    first,
    integer,
    is_on,
    points_of,
)

VALUE = f"{W}val"
RUN_PROPERTIES, CHARACTER_STYLE = f"{W}rPr", f"{W}rStyle"
EMPHASES = {f"{W}b": "bold", f"{W}i": "italic", f"{W}strike": "struck", f"{W}dstrike": "struck"}
SIZES = (f"{W}sz", f"{W}szCs")
MAX_STYLE_DEPTH = 20
BODY_TEXT = 9
"""The outline level of a paragraph that is no heading."""
# A file has the English name of a built-in style, whatever the language of its Word.
BUILT_IN_HEADING = re.compile(r"heading ?([1-9])")
CODE_STYLE = re.compile(r"(?:source[ _]?)?code(?: ?block| ?listing)?|(?:html ?)?preformatted(?: ?text)?|verbatim")
CAPTION_STYLE = re.compile("caption|figure|table|label")


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._root = root
        styles = [] if root is None else root.findall(f"{W}style")
        self._styles = {style.get(f"{W}styleId", ""): style for style in styles}
        defaults = (s for s in styles if s.get(f"{W}default") in TRUE and s.get(f"{W}type", "paragraph") == "paragraph")
        self._default = next((style.get(f"{W}styleId", "") for style in defaults), "")
        defaults_path = f"{W}docDefaults/{W}rPrDefault/{W}rPr/{W}lang"
        self.language = "" if root is None else attribute(root, defaults_path, VALUE)
        self._chains: dict[str, list[Element]] = {}
        self._levels: dict[str, int | None] = {}
        self._says_code: dict[str, bool | None] = {}
        self._fonts: dict[str, str] = {}
        self._emphases: dict[tuple[str, str], Style] = {}

    def of(self, paragraph: Element) -> str:
        return child_attribute(paragraph, f"{W}pPr", f"{W}pStyle", name=VALUE) or self._default

    def chain(self, identifier: str) -> list[Element]:
        """A style, and then each that it is based on."""
        if identifier not in self._chains:
            chain = self._chains[identifier] = []
            style = self._styles.get(identifier)
            while style is not None and len(chain) < MAX_STYLE_DEPTH:
                chain.append(style)
                base = attribute(style, f"{W}basedOn", VALUE)
                style = self._styles.get(base) if base else None
        return self._chains[identifier]

    def name(self, identifier: str) -> str:
        style = self._styles.get(identifier)
        return ((style is not None and attribute(style, f"{W}name", VALUE)) or identifier).lower()

    def says_code(self, identifier: str) -> bool | None:
        """Whether a paragraph of this style is source code, or None if the style does not tell."""
        if identifier not in self._says_code:
            bases = [style.get(f"{W}styleId", "") for style in self.chain(identifier)]
            is_code = any(CODE_STYLE.fullmatch(name) for each in bases for name in (self.name(each), each.lower()))
            self._says_code[identifier] = is_code or (False if CAPTION_STYLE.search(self.name(identifier)) else None)
        return self._says_code[identifier]

    def font(self, run: Element, paragraph_style: str) -> str:
        """Empty for the font of the default style."""
        if paragraph_style not in self._fonts:
            owners = (style for style in self.chain(paragraph_style) if style is not self._styles.get(self._default))
            self._fonts[paragraph_style] = next(filter(None, map(_font, owners)), "")
        return _font(run) or self._fonts[paragraph_style]

    def emphasis(self, run: Element, paragraph_style: str) -> Style:
        """A run's own settings override its character style, and that its paragraph's style."""
        character_style, own = _emphasis_settings(run)
        if (key := (paragraph_style, character_style)) not in self._emphases:
            inherited = PLAIN
            for style in (style for identifier in key for style in reversed(self.chain(identifier))):
                inherited = inherited._replace(**_emphasis_settings(style)[1])
            self._emphases[key] = inherited
        return self._emphases[key]._replace(**own) if own else self._emphases[key]

    @cached_property
    def hidden(self) -> set[str]:
        """The styles that hide their text."""
        if self._root is None or first(self._root, f"{W}vanish") is None:
            return set()
        settings = {name: (hides_text(style) for style in self.chain(name)) for name in self._styles}
        return {name for name, found in settings.items() if next((each for each in found if each is not None), False)}

    @cached_property
    def tiny(self) -> set[str]:
        """The styles whose text may be too small to read."""
        stated = set() if self._root is None else {size.get(VALUE) for size in self._root.iter(SIZES)}
        if not any(is_tiny(points_of(size, 2)) for size in stated):
            return set()
        return {name for name in self._styles if any(is_tiny(_points(self.chain(name), size)) for size in SIZES)}

    def has_tiny_text(self, run: Element, paragraph_style: str) -> bool:
        """Arabic, Hebrew and their like have a size of their own."""
        character_style = child_attribute(run, RUN_PROPERTIES, CHARACTER_STYLE, name=VALUE)
        is_complex = any(is_on(run, f"{RUN_PROPERTIES}/{W}{name}") for name in ("rtl", "cs"))
        return is_tiny(_points([run, *self.chain(character_style), *self.chain(paragraph_style)], SIZES[is_complex]))

    def heading_level(self, paragraph: Element, identifier: str) -> int | None:
        """1 for the document's title, 2 for the first outline level, and so on. None for body text."""
        if identifier not in self._levels:
            self._levels[identifier] = self._style_level(identifier)
        own = child(paragraph, f"{W}pPr", f"{W}outlineLvl")
        return self._levels[identifier] if own is None or self._levels[identifier] == 1 else _level(own)

    def _style_level(self, identifier: str) -> int | None:
        if self.name(identifier) == "title":
            return 1
        for style in self.chain(identifier):
            if (outline := style.find(f"{W}pPr/{W}outlineLvl")) is not None:
                return _level(outline)
            # Word gives its own heading styles their level, whether the file states it or not.
            if built_in := BUILT_IN_HEADING.fullmatch(self.name(style.get(f"{W}styleId", ""))):
                return int(built_in[1]) + 1
        return None


def _font(owner: Element) -> str:
    return child_attribute(owner, RUN_PROPERTIES, f"{W}rFonts", name=f"{W}ascii")


def _emphasis_settings(owner: Element) -> tuple[str, dict[str, Any]]:
    """The character style of a run or a style, and the emphases that it switches on or off."""
    character_style = ""
    switches: dict[str, Any] = {}
    if (properties := child(owner, RUN_PROPERTIES)) is not None:
        for setting in properties.iterchildren(CHARACTER_STYLE, *EMPHASES):
            if (name := EMPHASES.get(str(setting.tag))) is None:
                character_style = character_style or setting.get(VALUE, "")
            else:  # A single line may be switched off beside a double one that is on.
                switches[name] = switches.get(name) or setting.get(VALUE) not in FALSE
    return character_style, switches


def _points(owners: list[Element], size: str) -> float:
    """The first of the runs and styles that has that size decides it."""
    return points_of(next(filter(None, (child_attribute(o, RUN_PROPERTIES, size, name=VALUE) for o in owners)), ""), 2)


def hides_text(owner: Element, *path: str) -> bool | None:
    """Whether a run or a style hides its text, or None if it does not say."""
    setting = child(owner, *path, RUN_PROPERTIES, f"{W}vanish")
    return None if setting is None else setting.get(VALUE) not in FALSE


def _level(outline: Element) -> int | None:
    level = integer(outline.get(VALUE), BODY_TEXT)
    return level + 2 if 0 <= level < BODY_TEXT else None
