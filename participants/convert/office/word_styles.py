"""A Word document's styles, and what a paragraph inherits from them."""

import re
from functools import cached_property

from docsaga.participants.convert.office.markup import FALSE, TRUE, Element, W, attribute, integer

VALUE = f"{W}val"
STYLE_DEPTH = 20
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

    def of(self, paragraph: Element) -> str:
        return attribute(paragraph, f"{W}pPr/{W}pStyle", VALUE) or self._default

    def chain(self, identifier: str) -> list[Element]:
        """A style, and then each that it is based on."""
        if identifier not in self._chains:
            chain = self._chains[identifier] = []
            style = self._styles.get(identifier)
            while style is not None and len(chain) < STYLE_DEPTH:
                chain.append(style)
                base = attribute(style, f"{W}basedOn", VALUE)
                style = self._styles.get(base) if base else None
        return self._chains[identifier]

    def name(self, identifier: str) -> str:
        style = self._styles.get(identifier)
        return ((style is not None and attribute(style, f"{W}name", VALUE)) or identifier).lower()

    @cached_property
    def hidden(self) -> set[str]:
        """The styles that hide their text."""
        if all(vanishes(style) is None for style in self._styles.values()):
            return set()
        settings = {name: (vanishes(style) for style in self.chain(name)) for name in self._styles}
        return {name for name, found in settings.items() if next((each for each in found if each is not None), False)}

    def heading_level(self, paragraph: Element) -> int | None:
        """1 for the document's title, 2 for the first outline level, and so on. None for body text."""
        identifier = self.of(paragraph)
        if identifier not in self._levels:
            self._levels[identifier] = self._style_level(identifier)
        own = paragraph.find(f"{W}pPr/{W}outlineLvl")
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


def vanishes(owner: Element, path: str = "") -> bool | None:
    """Whether a run or a style hides its text, or None if it does not say."""
    setting = owner.find(f"{path}{W}rPr/{W}vanish")
    return None if setting is None else setting.get(VALUE) not in FALSE


def _level(outline: Element) -> int | None:
    level = integer(outline.get(VALUE), BODY_TEXT)
    return level + 2 if 0 <= level < BODY_TEXT else None
