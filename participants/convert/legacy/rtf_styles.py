"""The fonts and the styles of an RTF file, and what they do to its text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from docsaga.participants.convert.fonts import in_unicode, is_tiny
from docsaga.participants.convert.legacy.rtf_groups import Group, Word, escaped

CHARACTER = re.compile(rb"\\u(-?\d{1,5}) ?(?:\\'..|\?)?|\\'([0-9a-fA-F]{2})|\\([\\{}])|\\[a-z]+|\\.|([!-~])")
HEADING_STYLE = re.compile(rb"(?:heading ([1-9])|title)[;,]", re.IGNORECASE)
STYLE_KINDS = (b"s", b"cs", b"ds", b"ts")
"""Of paragraphs, characters, sections and tables."""
UNFORMATTED = {b"v": 0, b"fs": 24}
"""The control words that can hide text, each with its value after `plain`."""
MAX_BASES = 20
"""Word lets a style have nine. This ends a circle of them."""

Values = dict[bytes, int]
StyleKey = tuple[bytes, int]
"""A style's kind and its number."""


class _Formatting(NamedTuple):
    paragraph: Values
    character: Values
    direct: Values
    written: Values
    """What the control words in the text say so far, with those that were added."""


def font_names(table: Group) -> dict[int | None, str]:
    """By their numbers. An entry may be a group or not."""
    names: dict[int | None, str] = {}
    number = None
    for entry in table.items:
        for item in entry.items if isinstance(entry, Group) and entry.name not in (b"falt", b"panose") else (entry,):
            if isinstance(item, Word) and item.name == b"f":
                number = item.value
            elif isinstance(item, bytes) and (name := item.decode("latin-1").strip("; \r\n")):
                names.setdefault(number, name)
    return names


def translated(text: bytes, font: str) -> bytes:
    """Text in a symbol font, as Unicode."""

    def sign(match: re.Match[bytes]) -> bytes:
        unicode, hexadecimal, literal = match[1], match[2], match[3] or match[4]
        if not (unicode or hexadecimal or literal):
            return match[0]
        saved = chr(int(unicode) % 0x10000 if unicode else int(hexadecimal, 16) if hexadecimal else literal[0])
        shown = in_unicode(saved, font)
        return match[0] if shown == saved else escaped(shown)

    return CHARACTER.sub(sign, text)


def heading_levels(style_sheet: Group) -> Iterator[tuple[int | None, int]]:
    """By the number of the style. That of the title is 0."""
    for style in (item for item in style_sheet.items if isinstance(item, Group)):
        if (name := HEADING_STYLE.match(style.text())) and b"s" in (words := style.values()):
            yield words[b"s"], int(name[1] or 0)


def apply_hiding_styles(root: Group) -> bool:
    """Repeats in the text what its styles say to hide it, as Word does when it saves. False if no style hides any."""
    styles = _style_values(root.first(b"stylesheet"))
    if not any(map(_hides, styles.values())):
        return False
    _apply(root, styles, _Formatting(styles.get((b"s", 0), {}), {}, {}, UNFORMATTED))
    return True


def _style_values(style_sheet: Group) -> dict[StyleKey, Values]:
    """With what each style takes from those that it is based on."""
    entries: dict[StyleKey, Values] = {}
    for style in (item for item in style_sheet.items if isinstance(item, Group)):
        words = {name: 1 if value is None else value for name, value in style.values().items()}
        kind = next((kind for kind in STYLE_KINDS if kind in words), b"s")
        entries[kind, words.get(kind, 0)] = words
    styles: dict[StyleKey, Values] = {}
    for kind, number in entries:
        values: Values = {}
        base = number
        for _ in range(MAX_BASES):
            words = entries.get((kind, base), {})
            values = {name: words[name] for name in UNFORMATTED if name in words} | values
            base = words.get(b"sbasedon", -1)
        styles[kind, number] = values
    return styles


def _apply(group: Group, styles: dict[StyleKey, Values], state: _Formatting) -> None:
    items: list[Group | Word | bytes] = []
    for item in group.items:
        if isinstance(item, Word) and item.name != b"chftn":
            state = _after(item, styles, state)
        elif (wanted := UNFORMATTED | state.paragraph | state.character | state.direct) != state.written:
            items += (Word(name, value, rb"\%b%d " % (name, value)) for name, value in wanted.items())
            state = state._replace(written=wanted)
        if isinstance(item, Group) and item.name != b"stylesheet":
            _apply(item, styles, state)
        items.append(item)
    group.items = items


def _after(word: Word, styles: dict[StyleKey, Values], state: _Formatting) -> _Formatting:
    if word.name in UNFORMATTED:
        own = {word.name: 1 if word.value is None else word.value}
        return state._replace(direct=state.direct | own, written=state.written | own)
    if word.name == b"plain":
        return _Formatting(state.paragraph, {}, {}, UNFORMATTED)
    if word.name == b"pard":
        return state._replace(paragraph=styles.get((b"s", 0), {}))
    if word.name in (b"s", b"cs"):
        values = styles.get((word.name, word.value or 0), {})
        direct = {name: value for name, value in state.direct.items() if not _hides(values) or name not in values}
        state = state._replace(direct=direct)
        return state._replace(paragraph=values) if word.name == b"s" else state._replace(character=values)
    return state


def _hides(values: Values) -> bool:
    return bool(values.get(b"v")) or is_tiny(values.get(b"fs", 0) / 2)
