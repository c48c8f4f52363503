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


class Styles:
    def __init__(self, root: Element | None) -> None:
        styles = [] if root is None else root.findall(f"{W}style")
        self._styles = {style.get(f"{W}styleId", ""): style for style in styles}
        defaults = (s for s in styles if s.get(f"{W}default") in TRUE and s.get(f"{W}type", "paragraph") == "paragraph")
        self._default = next((style.get(f"{W}styleId", "") for style in defaults), "")
        defaults_path = f"{W}docDefaults/{W}rPrDefault/{W}rPr/{W}lang"
        self.language = "" if root is None else attribute(root, defaults_path, VALUE)
        self._chains: dict[str, list[Element]] = {}
        self._levels: dict[str, int | None] = {}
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

    def names(self, identifier: str) -> list[str]:
        """The names and the ids of a style and of those that it is based on, in lower case."""
        identifiers = [style.get(f"{W}styleId", "") for style in self.chain(identifier)]
        return [name for each in identifiers for name in (self.name(each), each.lower())]

    def font(self, run: Element, paragraph_style: str) -> str:
        """Empty for the font of the default style."""
        owners = (run, *(s for s in self.chain(paragraph_style) if s is not self._styles.get(self._default)))
        fonts = (child_attribute(owner, RUN_PROPERTIES, f"{W}rFonts", name=f"{W}ascii") for owner in owners)
        return next(filter(None, fonts), "")

    def emphasis(self, run: Element, paragraph_style: str) -> Style:
        """A run's own settings override its character style, and that its paragraph's style."""
        properties = child(run, RUN_PROPERTIES)
        key = (paragraph_style, "" if properties is None else child_attribute(properties, CHARACTER_STYLE, name=VALUE))
        if key not in self._emphases:
            inherited = PLAIN
            for style in (style for identifier in key for style in reversed(self.chain(identifier))):
                inherited = _overridden(inherited, child(style, RUN_PROPERTIES))
            self._emphases[key] = inherited
        return _overridden(self._emphases[key], properties)

    @cached_property
    def hidden(self) -> set[str]:
        """The styles that hide their text."""
        if all(hides_text(style) is None for style in self._styles.values()):
            return set()
        settings = {name: (hides_text(style) for style in self.chain(name)) for name in self._styles}
        return {name for name, found in settings.items() if next((each for each in found if each is not None), False)}

    @cached_property
    def tiny(self) -> set[str]:
        """The styles whose text may be too small to read."""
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


def _overridden(style: Style, properties: Element | None) -> Style:
    if properties is None or not (settings := list(properties.iterchildren(*EMPHASES))):
        return style
    # A single line may be switched off beside a double one that is on.
    switched_on = {EMPHASES[str(setting.tag)] for setting in settings if setting.get(VALUE) not in FALSE}
    changes: dict[str, Any] = {(name := EMPHASES[str(setting.tag)]): name in switched_on for setting in settings}
    return style._replace(**changes)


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
