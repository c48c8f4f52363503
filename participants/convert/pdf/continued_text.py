"""Joins a paragraph that goes on in the next column, under a box, or on the next page.

What stood between its parts, such as a footnote or a running header, keeps its page: it comes before the paragraph if
it is on the first page, and after it if it is on the second.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from msgspec import structs

from docsaga.participants.convert import model
from docsaga.participants.convert.pdf.inline import across_lines
from docsaga.participants.convert.pdf.page_content import FULL_PAGE_SHARE, PageBlock, PageContent, is_in_margin
from docsaga.participants.convert.pdf.running_headers import RunningHeaders
from docsaga.participants.convert.pdf.words import BLANK_EMS, CAPTION, INDENT_EMS, SENTENCE_END, SMALLER

BETWEEN_SENTENCES = re.compile(r"(?<!\b[^\W\d_])(?<!\b[A-Z][a-z])[.!?][\"'”’)\]]*[⁰¹²³⁴-⁹]*(?: (?![a-z\d])|$)|[。！？]")
"""Not after an initial, or a title such as "Mr."."""
SENTENCE_CHARACTERS = 600
"""At most so many of a page's first characters come before its marker, in a text without full stops."""
FIRST_WORD = re.compile(r"\S{1,80}(?:\s|$)")
MAX_BETWEEN = 40
"""Blocks between the parts of a paragraph: a page's footnotes, or a figure's labels."""
END_CHARACTERS = 80
"""Of a paragraph, which is enough to see how it ends."""


@dataclass
class _Entry:
    page: PageContent
    piece: PageBlock
    is_running: bool

    @cached_property
    def text(self) -> str:
        block = self.piece.block
        return model.plain(block.text) if isinstance(block, model.Paragraph | model.ListItem) else ""


def with_sentences_joined(pages: list[PageContent], running: RunningHeaders) -> list[PageContent]:
    entries: list[_Entry] = []
    for page in pages:
        for piece in page.pieces:
            entry = _Entry(page, piece, running.contains(page, piece))
            if (start := _beginning(entries, entry)) is None:
                entries.append(entry)
            elif entries[start].page is page:
                entries[start] = _joined(entries[start], entry, entry.piece.block, last_page=None)
            else:
                _join_over_page(entries, start, entry)
    pieces: dict[int, list[PageBlock]] = {page.number: [] for page in pages}
    for entry in entries:
        pieces[entry.page.number].append(entry.piece)
    return [structs.replace(page, pieces=pieces[page.number]) for page in pages]


def _beginning(entries: list[_Entry], entry: _Entry) -> int | None:
    """The index of the paragraph or item that this one goes on with."""
    setting = entry.piece.setting
    if not setting or not isinstance(entry.piece.block, model.Paragraph) or entry.is_running or setting.is_note:
        return None
    is_next = True
    for index in range(len(entries) - 1, max(-1, len(entries) - MAX_BETWEEN), -1):
        other = entries[index]
        turned = entry.page.number - (other.piece.block.last_page or other.page.number)
        if turned > 1 or other.piece.is_formula:
            return None
        is_under = not (turned or other.is_running) and _is_right_under(other.piece, entry.piece)
        if is_under and (not setting.opens_zone or _goes_on(other, entry, is_close=True)):
            return index if setting.opens_zone else None
        if _is_aside(other, entry):
            continue
        is_turned = turned or entry.piece.box.top < other.piece.box.bottom - setting.size
        if is_next and is_turned and _goes_on(other, entry, is_close=False):
            return index
        if turned or not setting.opens_zone:
            return None
        is_next = False  # Only the text right above it can still be its beginning, with a box read between them.
    return None


def _is_right_under(above: PageBlock, below: PageBlock) -> bool:
    if not above.setting or above.box.intersection(below.box).width <= 0:
        return False
    return -above.setting.size / 2 < below.box.top - above.box.bottom < BLANK_EMS * above.setting.size


def _is_aside(other: _Entry, entry: _Entry) -> bool:
    """Whether a sentence may pass it: a header or a footer, a note, a table, a picture or a caption."""
    setting, own = other.piece.setting, entry.piece.setting
    if other.is_running or not (setting and own):
        return other.is_running or not isinstance(other.piece.block, model.Heading | model.Code)
    is_marginal = not setting.is_prose and is_in_margin(other.piece.box, other.page.height)
    return setting.is_note or setting.size < SMALLER * own.size or is_marginal or bool(CAPTION.match(other.text))


def _goes_on(first: _Entry, second: _Entry, is_close: bool) -> bool:
    """Whether the first ends because its line was full, and the second is no new paragraph."""
    before, after = first.piece.setting, second.piece.setting
    if not (before and after and first.text and second.text) or CAPTION.match(second.text):
        return False
    if not SMALLER < before.size / after.size < 1 / SMALLER or not before.is_prose:
        return False
    spare = before.room - after.first_word
    if second.text[0].islower():
        return spare < INDENT_EMS * before.size
    is_cut_off = second.page is first.page or first.piece.box.bottom > FULL_PAGE_SHARE * first.page.height
    is_sentence = after.is_prose or bool(SENTENCE_END.search(second.text))
    is_apart = after.is_indented or (not is_close and (before.is_beside or after.is_beside))
    ended = SENTENCE_END.search(first.text[-END_CHARACTERS:]) and not is_close
    return spare < before.size and is_cut_off and is_sentence and not is_apart and not ended


def _joined(first: _Entry, second: _Entry, rest: model.Block, last_page: int | None) -> _Entry:
    """The block takes the place and the ending of its last part, from where it may go on again."""
    block = first.piece.block
    assert isinstance(block, model.Paragraph | model.ListItem)
    assert isinstance(rest, model.Paragraph)
    end = first.text[-END_CHARACTERS:].rpartition(" ")[2]
    kept, space = across_lines(end, second.text.partition(" ")[0], lambda: f"{first.text} {second.text}".lower())
    head = model.cut(block.text, len(first.text) - len(end) + len(kept))[0]
    block = structs.replace(block, text=model.joined([head, space, rest.text]), last_page=last_page or block.last_page)
    assert second.piece.setting
    setting = structs.replace(second.piece.setting, is_prose=True)
    return _Entry(first.page, PageBlock(block, second.piece.box, setting=setting), is_running=False)


def _join_over_page(entries: list[_Entry], start: int, entry: _Entry) -> None:
    """The sentence is finished on the first page. The rest of the paragraph is a block of the second."""
    first, block = entries[start], entry.piece.block
    assert isinstance(block, model.Paragraph)
    found = BETWEEN_SENTENCES.search(entry.text)
    length = found.end() if found else len(entry.text)
    if length > SENTENCE_CHARACTERS or first.piece.block.last_page:
        length = word.end() if (word := FIRST_WORD.match(entry.text)) else 1
    head = model.cut(block.text, len(entry.text[:length].rstrip()))[0]
    rest = model.cut(block.text, length)[1]
    between = entries[start + 1 :]
    del entries[start:]
    own = [other for other in between if other.page is first.page]
    # They must part neither an item from the one that it is under, nor the rest of a paragraph from its start.
    at, own_block = len(entries), first.piece.block
    while at and entries[at - 1].page is first.page and isinstance(own_block, model.ListItem) and own_block.depth:
        at -= 1
        own_block = entries[at].piece.block
    if (isinstance(own_block, model.Paragraph) and own_block.continues) or first.page.number < entry.page.number - 1:
        own = []
    entries[at:at] = own
    entries.append(_joined(first, entry, model.Paragraph(head), entry.page.number))
    if not model.is_blank(rest):
        entries.append(
            _Entry(entry.page, structs.replace(entry.piece, block=model.Paragraph(rest, continues=True)), False)
        )
    entries += [other for other in between if not any(other is moved for moved in own)]
