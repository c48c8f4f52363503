"""Groups the lines of one zone into paragraphs, list items and code."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.bookmarks import Bookmarks, mark_bookmarked_lines
from docsaga.participants.convert.pdf.boxes import Box, bounding_box
from docsaga.participants.convert.pdf.inline import LineJoiner
from docsaga.participants.convert.pdf.lines import lines_of, phrases_of
from docsaga.participants.convert.pdf.page_content import HeadingCandidate, PageBlock, Setting, rounded_size
from docsaga.participants.convert.pdf.right_to_left import from_the_start, in_reading_order
from docsaga.participants.convert.pdf.running_headers import PAGE_WORD
from docsaga.participants.convert.pdf.words import (
    BACKWARD_NUMBERING,
    BULLET,
    CELL_GAP_EMS,
    CHECK_BOXES,
    LEVEL_EMS,
    MAX_STRETCH_EMS,
    NUMBERING,
    PHRASE_WORDS,
    RIGHT_TO_LEFT,
    SECTION_NUMBER,
    SENTENCE_END,
    SENTENCE_WORDS,
    SERIES,
    SMALLER,
    TITLE_LINES,
    WIDE_SPACE_EMS,
    Element,
    Phrase,
    Word,
    is_marker,
    phrase_of,
    would_have_fitted,
)
from docsaga.participants.convert.pdf.zones import BLANK_LINE_EMS, COLUMN_EMS, Zone, is_prose

ATTACHED_BULLET = re.compile("[•◦▪■●\uf000-\uf0ff](?=\\w)")
ATTACHED_NUMBER = re.compile(r"\d{1,2}\.(?:\d{1,2}\.?)*(?=[A-Z][a-z]{3})|\d{1,2}(?=(?:[A-Z][a-z]{3}|The|See))")
NOTE = re.compile("[¹²³⁴-⁹]")
CODE_SIGNS = re.compile(r"[{}<>=;_\\]|\w\(")
ADDRESS = re.compile(r"\S+@\S+|\w+://\S+|[\w-]+(?:\.[a-z-]{2,})+")
"""Of mail or of a site. It starts with a small letter, but goes on with no sentence."""
TITLE_CHARACTERS = 200
"""No heading is longer, whatever its type or its tag."""
SINGLE_SPACING_EMS, DOUBLE_SPACING_EMS = 1.4, 2.6
"""From one baseline to the next, at most."""
PARAGRAPH_SPACE_EMS = 0.22
"""The least that sets two paragraphs apart. Rounding and tall letters move a line by less."""
TALL_LINE_EMS = 0.5
"""An exponent or a fraction pushes a line down by at most this."""
SIZE_TOLERANCES = (0.07, 0.2)
"""The share by which the lines of a paragraph differ in size, and by which they may where a sentence goes on."""
FILLED_SHARE = 0.6
"""Lines that take so much of their zone's width may have been broken by its edge."""
WIDE_LINE_EMS = 24
"""No line of an address or a list of names is as long."""
NESTING_EMS = 0.9
"""An item under another is set in by more. Numbers that are flush right differ by less."""
MIN_CODE_LINES = 3
"""Where all type is monospaced, fewer lines with brackets in them are as likely prose."""


class ParagraphFinder:
    """For the zones of one page."""

    def __init__(self, joiner: LineJoiner, is_typewritten: bool, bookmarks: Bookmarks) -> None:
        """On a typewritten page, monospaced type is no sign of code."""
        self._joiner, self._is_typewritten, self._bookmarks = joiner, is_typewritten, bookmarks
        self._indents: list[float] = []
        """Those of the list's open items."""
        self._items: set[Element] = set()
        """The tagged items that have begun."""

    def pieces(self, zone: Zone) -> Iterator[tuple[int, PageBlock]]:
        """Each with the rank of its first word in the tags."""
        if not (lines := _lines(zone.phrases)):
            return
        if self._bookmarks:
            mark_bookmarked_lines(lines, self._bookmarks)
        bounds = bounding_box(line.box for line in lines)
        self._indents = []
        for group in _groups(lines, bounds, zone.is_beside):
            if self.is_code(group):
                yield group[0].words[0].rank, _code(group)
                continue
            box = bounding_box(line.box for line in group)
            for paragraph, breaks in _paragraphs(group, box, bounds.width):
                edges = box if len(group) > TITLE_LINES else bounds
                setting = _setting(paragraph, edges, zone, paragraph[0] is lines[0])
                yield paragraph[0].words[-1].rank, self._piece(paragraph, breaks, setting)

    def is_code(self, lines: list[Phrase]) -> bool:
        if not all(map(_is_monospaced, lines)) or any(word.address for line in lines for word in line.words):
            return False
        has_signs = 2 * sum(bool(CODE_SIGNS.search(line.text)) for line in lines) >= len(lines)
        return has_signs and len(lines) >= MIN_CODE_LINES if self._is_typewritten or is_prose(lines) else True

    def _piece(self, lines: list[Phrase], breaks: set[int], setting: Setting) -> PageBlock:
        box, words, marker = bounding_box(line.box for line in lines), [line.words for line in lines], _marker(lines[0])
        title = None if marker == "" else self._title(lines, marker)
        (first, *rest), element = from_the_start(lines[0]), _element(lines[0])
        item = element if element and element.role == "item" and element not in self._items else None
        self._items.update([item] if item else [])
        if marker is None and (item is None or SECTION_NUMBER.fullmatch(first.text)):
            self._indents.clear()
            piece = PageBlock(model.Paragraph(self._joiner.text(words, breaks)), box, title, setting=setting)
            return self._with_cells(piece, phrases_of(words[0])) if len(lines) == 1 else piece
        if marker is None or first.text in CHECK_BOXES:
            rest = words[0]
        elif ATTACHED_BULLET.match(first.text):
            glyphs = [glyph for glyph in first.glyphs if glyph.text != first.text[0]]
            rest.insert(0, replace(first, text=first.text[1:], scripts=(), glyphs=glyphs))
        starts_on_right = first is not words[0][0]
        indent = -lines[0].box.right if starts_on_right else first.box.left
        while self._indents and self._indents[-1] > indent - NESTING_EMS * lines[0].size:
            self._indents.pop()
        self._indents.append(indent)
        # Word tags a list within a list as one of its own, so the indent counts too.
        depth = max(len(self._indents) - 1, item.level if item else 0)
        text = self._joiner.text([rest, *words[1:]], breaks)
        return PageBlock(model.ListItem(text, marker or "", depth), box, title if marker else None, setting=setting)

    def _with_cells(self, piece: PageBlock, phrases: list[Phrase]) -> PageBlock:
        if len(phrases) < SERIES and not any(phrase.is_numeric for phrase in phrases[1:]):
            return piece
        cells = tuple(self._joiner.text([phrase.words], emphasis=False) for phrase in phrases)
        columns = tuple((phrase.box.left, phrase.box.right) for phrase in phrases)
        return structs.replace(piece, cells=cells, columns=columns)

    def _title(self, lines: list[Phrase], marker: str | None) -> HeadingCandidate | None:
        if len(lines) > TITLE_LINES or sum(len(line.text) for line in lines) > TITLE_CHARACTERS:
            return None
        words, element = [word for line in lines for word in line.words], _element(lines[0])
        if words[-1].text[-1] == "." and len(words) > PHRASE_WORDS and not _is_declared_heading(lines[0]):
            return None
        # Its number is often in plainer type.
        worded = Phrase(words[1:] if len(words) > 1 and (marker or SECTION_NUMBER.fullmatch(words[0].text)) else words)
        return HeadingCandidate(
            self._joiner.text([line.words for line in lines], emphasis=False),
            rounded_size(max(lines[0].words, key=lambda word: len(word.text)).size),
            worded.bold,
            worded.italic,
            all(word.underlined and not word.address for word in worded.words),
            any(map(_has_columns, lines)),
            element.role if element else "",
            element.level if element else 0,
        )


def _lines(phrases: list[Phrase]) -> list[Phrase]:
    """Most lines are one phrase already."""
    whole = {phrase.words[0]: phrase for phrase in phrases}
    return [
        phrase_of(line, whole)
        for line in map(_with_number_apart, lines_of([word for phrase in phrases for word in phrase.words]))
    ]


def _with_number_apart(line: list[Word]) -> list[Word]:
    """A long number leaves no room for the tab after it, as in "1.10Scope". A footnote's may have none."""
    first = line[0]
    if not (found := ATTACHED_NUMBER.match(first.text)):
        return line
    x = first.box.left + first.box.width * found.end() / len(first.text)
    number = replace(first, text=found[0], box=first.box._replace(right=x), scripts=())
    return [
        number,
        replace(first, text=first.text[found.end() :], box=first.box._replace(left=x), scripts=()),
        *line[1:],
    ]


def _element(line: Phrase) -> Element | None:
    return line.words[-1].element


def _is_declared_heading(line: Phrase) -> bool:
    return (element := _element(line)) is not None and element.role in ("heading", "bookmark")


def _groups(lines: list[Phrase], bounds: Box, is_beside: bool) -> Iterator[list[Phrase]]:
    """Splits at a gap that is wider than the usual one, at a change of type, and where the tags do."""
    steps = [(below.box.bottom - above.box.bottom) / below.size for above, below in pairwise(lines)]
    wrapped: dict[int, list[float]] = {}
    for (above, below), step in zip(pairwise(lines), steps, strict=True):
        is_small = below.text[0].isalpha() and not below.text[0].isupper() and not _ends_backward_list(above, below)
        if is_small and step < DOUBLE_SPACING_EMS and _is_unfinished(above, bounds) and _marker(below) is None:
            wrapped.setdefault(round(below.size), []).append(step)
    usual = {size: sorted(found)[len(found) // 2] for size, found in wrapped.items()}
    group = [lines[0]]
    for index, (line, step) in enumerate(zip(lines[1:], steps, strict=True)):
        above = group[-1]
        limit = usual.get(round(line.size)) or min(SINGLE_SPACING_EMS, *steps[max(0, index - 1) : index + 2])
        runs_on = line.text[0].islower() and _is_unfinished(above, bounds)
        is_spaced = step > max(limit, 1) + (TALL_LINE_EMS if runs_on else PARAGRAPH_SPACE_EMS)
        if is_spaced and _is_unfinished(above, bounds) and (_is_tall(above) or _is_tall(line)):
            is_spaced = (
                step > max(limit, 1) + TALL_LINE_EMS + PARAGRAPH_SPACE_EMS
                or above.box.width < FILLED_SHARE * bounds.width
            )
        if _is_margin_line(above, line, lines):
            parts = True
        elif _is_declared_heading(above) or _is_declared_heading(line):
            parts = _element(above) is not _element(line) or (is_spaced and step > DOUBLE_SPACING_EMS)
        elif is_beside and _is_label_over(above, line, group, lines[index + 1 : index + 1 + TITLE_LINES]):
            parts = False
        else:
            parts = (
                is_spaced
                or abs(line.size - above.size) > SIZE_TOLERANCES[runs_on] * above.size
                or (not runs_on and (_changes_type(group, line, bounds) or _are_tagged_apart(above, line)))
                or above.box.intersection(line.box).width < -MAX_STRETCH_EMS * line.size
            )
        if parts:
            yield group
            group = []
        group.append(line)
    yield group


def _ends_backward_list(above: Phrase, line: Phrase) -> bool:
    """Hebrew and Arabic have no capitals, so only its indent shows that a line is not the rest of an item."""
    is_set_in = line.box.right < above.box.right - LEVEL_EMS * line.size
    return _is_backwards(line) and not is_set_in and _marker(above) is not None


def _is_unfinished(line: Phrase, bounds: Box) -> bool:
    """Whether it stops in the middle of a sentence, as a salutation before its comma does not."""
    is_salutation = (
        line.text[-1] == "," and line.box.width < min(bounds.width, WIDE_LINE_EMS * line.size) * FILLED_SHARE
    )
    return line.length >= PHRASE_WORDS and not _ends_sentence(line) and not is_salutation


def _is_margin_line(above: Phrase, line: Phrase, lines: list[Phrase]) -> bool:
    """Whether one of them is a header or a footer that stands as close to the text as its own lines do."""
    if above is not lines[0] and line is not lines[-1]:
        return False
    if (above.words[0].rank < 0) != (line.words[0].rank < 0) and (above.words[-1].rank < 0) != (
        line.words[-1].rank < 0
    ):
        return True  # Tags leave them out.
    if line is lines[-1] and PAGE_WORD.match(line.text) and line.length <= PHRASE_WORDS and not line.ends_sentence:
        return True
    is_short = above.box.width < FILLED_SHARE * line.box.width and line.box.width > WIDE_LINE_EMS * line.size
    return above is lines[0] and is_short and _marker(above) is None and above.text[-1] not in ":,"


def _is_tall(line: Phrase) -> bool:
    return any(word.is_tall for word in line.words)


def _is_label_over(above: Phrase, line: Phrase, group: list[Phrase], rest: list[Phrase]) -> bool:
    """Whether a line is the caption of the value or the address under it, in bold or smaller type."""
    is_close = line.box.top - above.box.bottom < BLANK_LINE_EMS * max(line.size, above.size)
    is_caption = above.size < SMALLER * line.size or (above.bold and not line.bold and line.size > SMALLER * above.size)
    is_caption |= line.words[0].is_value and not above.words[-1].is_value
    return len(group) == 1 and is_close and is_caption and not is_prose(rest) and _marker(line) is None


def _changes_type(group: list[Phrase], line: Phrase, bounds: Box) -> bool:
    above = group[-1]
    if above.bold != line.bold or _is_monospaced(above) != _is_monospaced(line):
        return True
    # Italics and capitals are common within sentences too, so only a short first line is set apart by them.
    return (
        len(group) == 1
        and any(kind(above) and not kind(line) for kind in (_is_italic, _is_capitals, _is_underlined))
        and line.box.width > FILLED_SHARE * bounds.width > above.box.width
        and line.length > above.length
    )


def _is_italic(line: Phrase) -> bool:
    return line.italic


def _is_capitals(line: Phrase) -> bool:
    return line.text.isupper()


def _is_underlined(line: Phrase) -> bool:
    return line.words[-1].underlined and not line.words[-1].address


def _are_tagged_apart(above: Phrase, line: Phrase) -> bool:
    one, other = _element(above), _element(line)
    if one is other or one is None or other is None or one.role == other.role == "other":
        return False
    # Some programs tag each line as a paragraph, and so do people who type an address.
    return one.role != other.role or one.role == "item" or _ends_sentence(above)


def _paragraphs(group: list[Phrase], box: Box, zone_width: float) -> Iterator[tuple[list[Phrase], set[int]]]:
    """Each paragraph's lines, and which of them follow a line that was ended on purpose, as in an address."""
    if len(group) == 1 or (_is_declared_heading(group[0]) and len(group) <= TITLE_LINES):
        yield group, set()
        return
    em, is_wrapped = group[0].size, is_prose(group)
    may_wrap = is_wrapped or box.width > max(FILLED_SHARE * zone_width, COLUMN_EMS * em)
    lines, breaks, in_item = [group[0]], set[int](), _marker(group[0]) is not None
    for above, line in pairwise(group):
        backwards = _is_backwards(above)
        room = above.box.right - box.left if backwards else box.right - above.box.left
        wraps = is_wrapped or (may_wrap and _is_running_text(above))
        is_label = len(lines) == 1 and above.bold > line.bold and not continues_sentence(line)
        is_short = not wraps or is_label or would_have_fitted(line.words[-backwards], above.box, room - em)
        if _starts_paragraph(lines, line, in_item, is_short):
            yield lines, breaks
            lines, breaks, in_item = [], set(), _marker(line) is not None
        elif _has_columns(above) or (
            not continues_sentence(line) and (is_short or (not is_wrapped and (_has_tab(above) or _has_tab(line))))
        ):
            breaks.add(len(lines))
        lines.append(line)
    yield lines, breaks


def _starts_paragraph(lines: list[Phrase], line: Phrase, in_item: bool, is_short: bool) -> bool:
    """`lines` are the paragraph so far, and `is_short` says whether its last line was ended on purpose."""
    above, em, marker = lines[-1], line.size, _marker(line)
    ended = _ends_sentence(above)
    # A dash or a number may start a line in the middle of a sentence.
    is_bullet = marker == "" and from_the_start(line)[0].text[0] not in "-–—o*"
    if marker is not None and (is_short or ended or in_item or is_bullet):
        return True
    if (is_short or ended or above.bold) and _has_section_number(line):
        return True
    if in_item and is_short and line.text[0].isupper() and line.box.left < lines[0].box.left + LEVEL_EMS * em:
        return True
    if NOTE.match(line.text) and NOTE.match(lines[0].text):
        return True
    if not ended:
        return False
    indent = (above.box.right - line.box.right if _is_backwards(above) else line.box.left - above.box.left) / em
    if (indent > CELL_GAP_EMS and not (in_item and len(lines) == 1)) or (in_item and indent < -CELL_GAP_EMS):
        return True
    element = _element(line)
    return is_short and (element is None or element is not _element(above) or element.role == "other")


def continues_sentence(line: Phrase) -> bool:
    return line.text[0].islower() and not ADDRESS.fullmatch(line.text)


def _is_backwards(line: Phrase) -> bool:
    return not line.text.isascii() and RIGHT_TO_LEFT.search(line.text) is not None


def _is_running_text(line: Phrase) -> bool:
    """Whether it has the small words of a sentence, or is too long for a name or a street."""
    small = sum(word.text[0].isalpha() and not word.text[0].isupper() for word in line.words)
    return small > 1 or line.box.width > WIDE_LINE_EMS * line.size or line.length > len(line.words)


def _has_section_number(line: Phrase) -> bool:
    return (
        len(line.words) > 1 and line.words[1].text[0].isupper() and bool(SECTION_NUMBER.fullmatch(line.words[0].text))
    )


def _ends_sentence(line: Phrase) -> bool:
    if not _is_backwards(line):
        return line.ends_sentence
    return bool(SENTENCE_END.search(in_reading_order(line.words, line.text)))


def _has_columns(line: Phrase) -> bool:
    """Whether it has a tab in it, other than that after a number or a bullet."""
    widest = MAX_STRETCH_EMS * line.size
    return any(after.box[0] - before.box[2] > widest for before, after in pairwise(line.words[1:]))


def _has_tab(line: Phrase) -> bool:
    """Whether it is a label and a value, or the like."""
    return len(phrases_of(line.words[is_marker(line.words[0].text) :] or line.words)) > 1


def _marker(line: Phrase) -> str | None:
    """The number that makes this line a list's item, an empty string for a bullet or a check box, or None."""
    first, *others = from_the_start(line)
    if ATTACHED_BULLET.match(first.text):
        return ""
    if not others:
        return None
    if first.text in CHECK_BOXES:  # Several on a line are the answers to one question.
        return None if any(word.text in CHECK_BOXES for word in others) else ""
    if len(first.text) == 1 and first.font.dingbats and not others[0].font.dingbats:
        return ""
    has_tab = -others[0].box.intersection(first.box).width >= WIDE_SPACE_EMS * line.size
    if BULLET.fullmatch(first.text):
        return None if first.text in "o*" and not has_tab else ""
    if first is not line.words[0] and BACKWARD_NUMBERING.fullmatch(first.text) and first.text[-1] in ".)":
        return first.text
    if not NUMBERING.fullmatch(first.text):
        return None
    is_initial = first.text[0].isupper() and first.text[1:] == "."
    return None if is_initial and not has_tab else first.text


def _setting(lines: list[Phrase], edges: Box, zone: Zone, opens_zone: bool) -> Setting:
    first, last = lines[0], lines[-1]
    backwards = _is_backwards(last)
    second = lines[1].box if len(lines) > 1 else edges
    indent = second.right - first.box.right if backwards else first.box.left - second.left
    element = _element(first)
    return Setting(
        size=last.size,
        room=last.box.left - edges.left if backwards else edges.right - last.box.right,
        first_word=min(first.words[-backwards].box.width, COLUMN_EMS * first.size / 2),
        is_indented=indent > CELL_GAP_EMS * first.size,
        is_prose=sum(line.length for line in lines) >= SENTENCE_WORDS and any(map(_is_running_text, lines)),
        is_note=bool(NOTE.match(first.text)) or bool(element and element.role == "note"),
        opens_zone=opens_zone,
        is_beside=zone.is_beside,
    )


def _is_monospaced(line: Phrase) -> bool:
    return line.words[0].font.monospaced and all(w.font.monospaced and w.text.isascii() for w in line.words)


def _code(group: list[Phrase]) -> PageBlock:
    box = bounding_box(line.box for line in group)
    words: list[Word] = [word for line in group for word in line.words]
    widths = Counter(round(word.box.width / len(word.text), 1) for word in words)
    advance = max(widths.most_common(1)[0][0], 1)
    rows = []
    for line in group:
        row = ""
        for word in line.words:
            row = (f"{row} " if row else "").ljust(round((word.box.left - box.left) / advance)) + word.text
        rows.append(row)
    return PageBlock(model.Code("\n".join(rows)), box)
