"""Groups the lines of one zone into paragraphs, list items and code."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.boxes import bounding_box
from docsaga.participants.convert.pdf.inline import LineJoiner
from docsaga.participants.convert.pdf.page_content import HeadingCandidate, PageBlock
from docsaga.participants.convert.pdf.right_to_left import RIGHT_TO_LEFT, in_reading_order
from docsaga.participants.convert.pdf.words import BULLET, NUMBERING, Phrase, Word, lines_of, would_have_fitted
from docsaga.participants.convert.pdf.zones import is_prose

SENTENCE_END = re.compile(r"[.!?:;。！？؟][\"'”’)\]]*[⁰¹²³⁴-⁹]*$")
ATTACHED_BULLET = re.compile("[•◦▪■●\uf000-\uf0ff](?=\\w)")
CODE_SIGNS = re.compile(r"[{}<>=;_\\]|\w\(")
TITLE_CHARACTERS = 150
TITLE_LINES = 3


def paragraphs_of(words: list[Word], joiner: LineJoiner, is_typewritten: bool) -> Iterator[PageBlock]:
    """On a typewritten page, monospaced type is no sign of code."""
    lines = [Phrase(line) for line in lines_of(words)]
    if not lines:
        return
    width = bounding_box(line.box for line in lines).width
    indents: list[float] = []
    for group in _groups(lines):
        if _is_code(group, is_typewritten):
            yield _code(group)
            continue
        for paragraph, breaks in _paragraphs(group, width):
            yield _piece(paragraph, breaks, joiner, indents)


def _groups(lines: list[Phrase]) -> Iterator[list[Phrase]]:
    """Splits at a gap that is wider than the usual one, and at a change of type."""
    steps = [(below.box.bottom - above.box.bottom) / below.size for above, below in pairwise(lines)]
    wrapped: dict[int, list[float]] = {}
    for (above, below), step in zip(pairwise(lines), steps, strict=True):
        if above.length > 3 and not _ends_sentence(above) and not below.text[0].isupper() and step < 2.6:
            wrapped.setdefault(round(below.size), []).append(step)
    usual = {size: sorted(found)[len(found) // 2] for size, found in wrapped.items()}
    group = [lines[0]]
    for index, (line, step) in enumerate(zip(lines[1:], steps, strict=True)):
        above = group[-1]
        limit = usual.get(round(line.size), min(1.4, *steps[max(0, index - 1) : index + 2]))
        runs_on = line.text[0].islower() and not _ends_sentence(above) and above.length > 3
        if (
            step > max(limit, 1) + (0.5 if runs_on else 0.22)
            or abs(line.size - above.size) > (0.2 if runs_on else 0.07) * above.size
            or (not runs_on and (above.bold != line.bold or _is_monospaced(above) != _is_monospaced(line)))
            or above.box.intersection(line.box).width < -3 * line.size
        ):
            yield group
            group = []
        group.append(line)
    yield group


def _paragraphs(group: list[Phrase], zone_width: float) -> Iterator[tuple[list[Phrase], set[int]]]:
    """Each paragraph's lines, and which of them follow a line that was ended on purpose, as in an address."""
    box, em = bounding_box(line.box for line in group), group[0].size
    wraps = is_prose(group) or box.width > max(0.6 * zone_width, 12 * em)
    lines, breaks = [group[0]], set[int]()
    for above, line in pairwise(group):
        backwards = bool(RIGHT_TO_LEFT.search(above.text))
        room = above.box.right - box.left if backwards else box.right - above.box.left
        is_short = not wraps or would_have_fitted(line.words[-backwards], above.box, room - em)
        ended = _ends_sentence(above)
        indent = above.box.right - line.box.right if backwards else line.box.left - above.box.left
        in_item = _marker(lines[0]) is not None
        marker = _marker(line)
        starts_item = marker is not None and (is_short or ended or in_item or not (marker or line.text[0] in "-–—o*"))
        hangs = in_item and len(lines) == 1
        if starts_item or (
            ended and (is_short or (indent > 0.8 * em and not hangs) or (in_item and indent < -0.8 * em))
        ):
            yield lines, breaks
            lines, breaks = [], set()
        elif (is_short and not line.text[0].islower()) or _has_columns(above):
            breaks.add(len(lines))
        lines.append(line)
    yield lines, breaks


def _ends_sentence(line: Phrase) -> bool:
    text = in_reading_order(line.words, line.text) if RIGHT_TO_LEFT.search(line.text) else line.words[-1].text
    return bool(SENTENCE_END.search(text))


def _has_columns(line: Phrase) -> bool:
    return any(after.box.left - before.box.right > 3 * line.size for before, after in pairwise(line.words[1:]))


def _marker(line: Phrase) -> str | None:
    """The number that makes this line a list's item, an empty string for a bullet, or None."""
    first = line.words[0].text
    if len(first) == 1 and len(line.words) > 1 and line.words[0].font.dingbats and not line.words[1].font.dingbats:
        return ""
    if ATTACHED_BULLET.match(first) or (len(line.words) > 1 and BULLET.fullmatch(first)):
        is_word = first in "o*" and line.words[1].box.left - line.words[0].box.right < 0.5 * line.size
        return None if is_word else ""
    is_initial = first[0].isupper() and len(first) == 2 and first[1] == "."
    if len(line.words) > 1 and NUMBERING.fullmatch(first) and not RIGHT_TO_LEFT.search(line.text):
        return None if is_initial and line.words[1].box.left - line.words[0].box.right < 0.5 * line.size else first
    return None


def _piece(lines: list[Phrase], breaks: set[int], joiner: LineJoiner, indents: list[float]) -> PageBlock:
    """`indents` are those of the list's open items, and are kept up to date here."""
    box, words, marker = bounding_box(line.box for line in lines), [line.words for line in lines], _marker(lines[0])
    title = None
    if marker != "" and len(lines) <= TITLE_LINES and sum(len(line.text) for line in lines) <= TITLE_CHARACTERS:
        size = max(lines[0].words, key=lambda word: len(word.text)).size
        title = HeadingCandidate(
            joiner.text(words, emphasis=False), round(size * 2) / 2, all(line.bold for line in lines)
        )
    if marker is None:
        indents.clear()
        return PageBlock(model.Paragraph(joiner.text(words, breaks)), box, title)
    first, *rest = words[0]
    if ATTACHED_BULLET.match(first.text):
        rest.insert(0, Word(first.text[1:], first.box, first.size, first.font, address=first.address))
    while indents and indents[-1] > first.box.left - 0.9 * lines[0].size:
        indents.pop()
    indents.append(first.box.left)
    return PageBlock(model.ListItem(joiner.text([rest, *words[1:]], breaks), marker, len(indents) - 1), box, title)


def _is_monospaced(line: Phrase) -> bool:
    return line.words[0].font.monospaced and all(w.font.monospaced and w.text.isascii() for w in line.words)


def _is_code(group: list[Phrase], is_typewritten: bool) -> bool:
    if not all(map(_is_monospaced, group)) or any(word.address for line in group for word in line.words):
        return False
    has_signs = 2 * sum(bool(CODE_SIGNS.search(line.text)) for line in group) >= len(group)
    return has_signs and len(group) > 2 if is_typewritten or is_prose(group) else True


def _code(group: list[Phrase]) -> PageBlock:
    box = bounding_box(line.box for line in group)
    widths = Counter(round(word.box.width / len(word.text), 1) for line in group for word in line.words)
    advance = max(widths.most_common(1)[0][0], 1)
    rows = []
    for line in group:
        row = ""
        for word in line.words:
            row = (f"{row} " if row else "").ljust(round((word.box.left - box.left) / advance)) + word.text
        rows.append(row)
    return PageBlock(model.Code("\n".join(rows)), box)
