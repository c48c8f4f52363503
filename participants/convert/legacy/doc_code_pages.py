"""Decodes the text of a Word 6 or 95 file by its fonts, where office-oxide goes by the file's language alone.

Each character outside ASCII is overwritten with one byte that stands for it, and is put back in what the parser gives.
"""

import codecs
from collections.abc import Iterator
from itertools import groupby

from docsaga.participants.convert.code_pages import BY_FONT_CHARSET, of_language
from docsaga.participants.convert.input_errors import InputError
from docsaga.participants.convert.legacy.compound_files import with_streams
from docsaga.participants.convert.legacy.doc_formatting import FONT, LANGUAGE, Character, FormattedText, Properties
from docsaga.participants.convert.legacy.doc_hidden_text import FILLER, PARAGRAPH

WESTERN, MACINTOSH = 1252, 10000
DOUBLE_BYTE = (932, 936, 949, 950)
SYMBOL_CHARSET, MACINTOSH_CHARSET = 2, 77
FILE_LANGUAGE, FILE_CHARSET = slice(6, 8), slice(0x14, 0x16)
"""Places in the file's header."""
US_ENGLISH, MADE_ON_MACINTOSH = b"\x09\x04", b"\0\x01"
SPACE_AND_HYPHEN = "\xa0\xad"
STAND_INS = [each for each in bytes(range(128, 256)).decode("cp1252", "ignore") if each not in SPACE_AND_HYPHEN]
"""What the parser gives for the bytes that it passes on as they are."""


def recoded(content: bytes) -> tuple[bytes, dict[int, str]]:
    """The file for office-oxide, and the table that translates its text."""
    file = FormattedText(content)
    if not file.is_word_6:
        return content, {}
    pages = _CodePages(file)
    if pages.are_western():
        return content, {}
    found = list(_outside_ascii(file, pages))
    # A character keeps its own byte if it can, since the parser takes a line in capitals for a heading.
    stand_ins = {each: each for each in SPACE_AND_HYPHEN}
    free = dict.fromkeys(STAND_INS)
    edited = bytearray(file.document)
    edited[FILE_LANGUAGE] = US_ENGLISH
    for letter, positions in found:
        if letter not in stand_ins:
            if not free:
                raise _undecodable()
            own = file.document[positions[0] : positions[0] + 1].decode("cp1252", "ignore")
            stand_ins[letter] = own if own in free else next(iter(free))
            del free[stand_ins[letter]]
        for position, byte in zip(positions, stand_ins[letter].ljust(len(positions), FILLER), strict=True):
            edited[position : position + 1] = byte.encode("cp1252")
    table = {ord(stand_in): letter for letter, stand_in in stand_ins.items()}
    return with_streams(content, {"WordDocument": bytes(edited)}), table


class _CodePages:
    def __init__(self, file: FormattedText) -> None:
        self._file, self._charsets = file, dict(enumerate(file.font_charsets()))
        self._language = int.from_bytes(file.document[FILE_LANGUAGE], "little")
        self._usual = MACINTOSH if file.document[FILE_CHARSET] == MADE_ON_MACINTOSH else WESTERN
        self._of_fonts = {BY_FONT_CHARSET.get(charset, WESTERN) for charset in self._charsets.values()}

    def are_western(self) -> bool:
        fonts = ({FONT: number} for number in self._charsets)
        return all(self.of(each) == WESTERN for each in ({}, *fonts, *self._file.all_properties()))

    def of(self, character: Properties) -> int:
        """The language decides only if no font has its charset, as in files from before Windows 95."""
        charset = self._charsets.get(character.get(FONT, 0), 0)
        if charset in (SYMBOL_CHARSET, MACINTOSH_CHARSET):
            return WESTERN if charset == SYMBOL_CHARSET else MACINTOSH
        if charset and charset in BY_FONT_CHARSET:
            return BY_FONT_CHARSET[charset]
        # Text was often left marked as English, whatever its language.
        own = character.get(LANGUAGE, 0)
        page = of_language(own) or of_language(self._language)
        return page if page and page != WESTERN and page not in self._of_fonts else self._usual


def _outside_ascii(file: FormattedText, pages: _CodePages) -> Iterator[tuple[str, list[int]]]:
    """Each character, with the positions of its bytes."""
    text, characters = file.text()
    for paragraph in PARAGRAPH.finditer(text):
        if not paragraph[0].isascii():
            style, _ = file.paragraph(characters[paragraph.end() - 1])
            paged = ((pages.of(file.character(each, style)), each) for each in characters[slice(*paragraph.span())])
            for page, run in groupby(paged, lambda pair: pair[0]):
                yield from _decoded(file.document, [character for _, character in run], page)


def _decoded(document: bytes, run: list[Character], page: int) -> Iterator[tuple[str, list[int]]]:
    decoder = codecs.getincrementaldecoder("mac_roman" if page == MACINTOSH else f"cp{page}")("replace")
    positions: list[int] = []
    for position, size, _ in run:
        if size > 1:  # The East Asian editions may save each character as a number of 16 bits.
            raise _undecodable()
        positions.append(position)
        if letters := decoder.decode(document[position : position + 1], final=position == run[-1].position):
            if page in DOUBLE_BYTE and "\ufffd" in letters:
                raise _undecodable()
            if not letters.isascii():
                yield letters, positions
            positions = []


def _undecodable() -> InputError:
    reason = "is a Word 6 or 95 file in an East Asian script or in several scripts, which cannot be decoded."
    return InputError("unsupported", f"{reason} Save it as .docx and submit that.")
