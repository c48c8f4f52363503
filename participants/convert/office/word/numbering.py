"""Counts Word's numbered paragraphs, by the rules of ECMA-376, part 1, section 17.9."""

import re
from typing import NamedTuple

from docsaga.participants.convert.numerals import numeral
from docsaga.participants.convert.office.markup import Element, W, attribute, child_attribute, first, integer, is_on
from docsaga.participants.convert.office.word.runs import text_in
from docsaga.participants.convert.office.word.styles import VALUE, Styles

LEVELS = 9
LEVEL_NUMBER = re.compile(r"%([1-9])")
PATTERN_CHARACTERS = 255
# A legal numbering makes every number Arabic. These are so already, and keep their zeros.
ARABIC = re.compile(r"decimal|decimalZero|0+1,.*")


class Level(NamedTuple):
    number_format: str = "bullet"
    pattern: str = ""
    """Such as "Section %1.%2"."""
    start: int = 0
    restarts_under: int = LEVELS
    """It starts again after a paragraph of any level before this one, and before its own."""
    is_legal: bool = False
    in_capitals: bool = False
    style: str = ""
    """The paragraph style that is tied to it."""
    indent: str = ""
    language: str = ""


class Instance(NamedTuple):
    """A `w:num`. All instances of one definition count together."""

    definition: str
    levels: dict[int, Level]
    restarted: frozenset[int] = frozenset()
    """The levels that start anew where this instance first uses them."""


class Item(NamedTuple):
    marker: str
    """Empty for a bullet."""
    definition: str
    level: int
    indent: int


class Numbering:
    """The definitions of numbering.xml."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        self.styles = styles
        self._numbers = {} if root is None else {integer(n.get(f"{W}numId")): n for n in root.iterfind(f"{W}num")}
        definitions = [] if root is None else root.findall(f"{W}abstractNum")
        self._definitions = {definition.get(f"{W}abstractNumId", ""): definition for definition in definitions}
        self._instances: dict[int, Instance] = {}
        self._inherited: dict[str, int] = {}

    def place_of(self, paragraph: Element, style: str) -> tuple[int, int] | None:
        """The paragraph's instance and level, if it has any."""
        if style not in self._inherited:
            self._inherited[style] = integer(_setting(self.styles.chain(style), "numId"))
        number = integer(_setting([paragraph], "numId"), self._inherited[style])
        if number == 0:
            return None
        level = _setting([paragraph], "ilvl")
        return number, min(max(integer(level) if level else self._level_of(style, number), 0), LEVELS - 1)

    def instance(self, number: int) -> Instance:
        if number not in self._instances:
            self._instances[number] = self._read_instance(number)
        return self._instances[number]

    def _level_of(self, identifier: str, number: int) -> int:
        tied = {level.style: index for index, level in self.instance(number).levels.items() if level.style}
        for style in self.styles.chain(identifier):
            if (name := style.get(f"{W}styleId", "")) in tied:
                return tied[name]
            if level := _setting([style], "ilvl"):
                return integer(level)
        return 0

    def _read_instance(self, number: int) -> Instance:
        if (element := self._numbers.get(number)) is None:
            return Instance(f"missing {number}", {})
        identifier = self._definition_of(element)
        definition = self._definitions.get(identifier)
        own = [] if definition is None else definition.findall(f"{W}lvl")
        levels = {integer(level.get(f"{W}ilvl")): _read_level(level, Level("decimal")) for level in own}
        restarted = set()
        for override in element.iterfind(f"{W}lvlOverride"):
            index = integer(override.get(f"{W}ilvl"))
            if (level := override.find(f"{W}lvl")) is not None:
                levels[index] = _read_level(level, levels.get(index, Level("decimal")))
            if (start := override.find(f"{W}startOverride")) is not None and index in levels:
                levels[index] = levels[index]._replace(start=integer(start.get(VALUE)))
                restarted.add(index)
        return Instance(identifier, levels, frozenset(restarted))

    def _definition_of(self, instance: Element) -> str:
        """A definition may only name a list style, which leads to the real one."""
        identifier = attribute(instance, f"{W}abstractNumId", VALUE)
        definition = self._definitions.get(identifier)
        if definition is None or not (style := attribute(definition, f"{W}numStyleLink", VALUE)):
            return identifier
        if (linked := self._numbers.get(integer(_setting(self.styles.chain(style), "numId")))) is not None:
            return attribute(linked, f"{W}abstractNumId", VALUE)
        real = (key for key, other in self._definitions.items() if attribute(other, f"{W}styleLink", VALUE) == style)
        return next(real, identifier)


class Counters:
    """How far each list has counted. The body has its own, and so have the footnotes, and each header."""

    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering
        self._values: dict[str, dict[int, int]] = {}
        self._used: set[tuple[int, int]] = set()

    def count(self, paragraph: Element, style: str) -> Item | None:
        """Takes every paragraph in order. None if it has neither a number nor a bullet."""
        if (place := self._numbering.place_of(paragraph, style)) is None:
            return None
        if paragraph.find(f"{W}pPr/{W}sectPr") is not None and not text_in(paragraph).strip():
            return None  # Word does not number a bare section break.
        number, index = place
        instance = self._numbering.instance(number)
        level = instance.levels.get(index, Level())
        values = self._advance(number, index)
        if level.number_format == "bullet":  # A word, such as "Note:", can be a bullet.
            marker = level.pattern.strip() if sum(map(str.isalnum, level.pattern)) > 1 else ""
        elif not (marker := _marker(instance, level, values, self._numbering.styles.language)):
            return None
        indents = [_indent(paragraph), level.indent, *map(_indent, self._numbering.styles.chain(style))]
        return Item(marker, instance.definition, index, integer(next(filter(None, indents), "")))

    def _advance(self, number: int, index: int) -> dict[int, int]:
        instance = self._numbering.instance(number)
        values = self._values.setdefault(instance.definition, {})
        for each in range(index + 1):
            if (
                each in instance.restarted
                and (number, each) not in self._used
                and (each == index or each not in values)
            ):
                self._used.add((number, each))
                values.pop(each, None)
            if each not in values:  # A level that was skipped counts as used: after a first "1.1" comes "2".
                values[each] = instance.levels.get(each, Level()).start
            elif each == index:
                values[each] += 1
        for deeper in range(index + 1, LEVELS):
            if index < instance.levels.get(deeper, Level()).restarts_under:
                values.pop(deeper, None)
        return values


def _marker(instance: Instance, level: Level, values: dict[int, int], default_language: str) -> str:
    language = (level.language or default_language or "en").partition("-")[0].lower()

    def shown(match: re.Match[str]) -> str:
        index = int(match[1]) - 1
        source = instance.levels.get(index, Level())
        is_forced = level.is_legal and source.number_format != "none" and not ARABIC.fullmatch(source.number_format)
        return numeral(values.get(index, source.start), "decimal" if is_forced else source.number_format, language)

    marker = " ".join(LEVEL_NUMBER.sub(shown, level.pattern).split())
    return marker.upper() if level.in_capitals else marker


def _read_level(element: Element, base: Level) -> Level:
    # Of a custom format and its fallback, the custom one comes first.
    kind, pattern = first(element, f"{W}numFmt"), element.find(f"{W}lvlText")
    text = base.pattern if pattern is None else pattern.get(VALUE, "")[:PATTERN_CHARACTERS]
    return Level(
        number_format=base.number_format if kind is None else kind.get(f"{W}format") or kind.get(VALUE, "decimal"),
        pattern="" if is_on(element, f"{W}rPr/{W}vanish") else text,
        start=integer(attribute(element, f"{W}start", VALUE), base.start),
        restarts_under=integer(attribute(element, f"{W}lvlRestart", VALUE), LEVELS),
        is_legal=is_on(element, f"{W}isLgl"),
        in_capitals=is_on(element, f"{W}rPr/{W}caps"),
        style=attribute(element, f"{W}pStyle", VALUE) or base.style,
        indent=_indent(element) or base.indent,
        language=attribute(element, f"{W}rPr/{W}lang", VALUE),
    )


def _setting(owners: list[Element], name: str) -> str:
    for owner in owners:
        if value := child_attribute(owner, f"{W}pPr", f"{W}numPr", W + name, name=VALUE):
            return value
    return ""


def _indent(owner: Element) -> str:
    indent = owner.find(f"{W}pPr/{W}ind")
    return "" if indent is None else indent.get(f"{W}left") or indent.get(f"{W}start", "")
