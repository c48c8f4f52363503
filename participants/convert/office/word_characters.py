"""Symbols, superscripts and subscripts, which Docling loses in headings and links, so that 10³ reads as 103."""

import re

from docsaga.participants.convert.model import Style, styled
from docsaga.participants.convert.office.markup import FALSE, SCRIPTS, Element, W, replace
from docsaga.participants.convert.office.preparation import Preparation
from docsaga.participants.convert.office.symbols import SYMBOL_FONTS, in_unicode
from docsaga.participants.convert.office.word_runs import new_text

CHARACTER_CODE = re.compile(r"(?:00|F0)?[2-9A-F][0-9A-F]|(?!00|D[89A-F]|FF)[0-9A-F]{4}", re.IGNORECASE)
"""One that XML can hold as text."""


def spell_out_symbols(story: Element) -> None:
    for fonts in list(story.iter(f"{W}rFonts")):
        if (font := fonts.get(f"{W}ascii", "")).lower() in SYMBOL_FONTS:
            for text in _texts_with(fonts):
                text.text = in_unicode(text.text or "", font)
            replace(fonts)
    for symbol in list(story.iter(f"{W}sym")):
        if CHARACTER_CODE.fullmatch(code := symbol.get(f"{W}char", "")):
            replace(symbol, [new_text(in_unicode(chr(int(code, 16)), symbol.get(f"{W}font", "")))])


def mark_scripts(work: Preparation, story: Element) -> None:
    for alignment in list(story.iter(f"{W}vertAlign")):
        if script := SCRIPTS.get(alignment.get(f"{W}val", "")):
            for text in _texts_with(alignment):
                if text.text and not text.text.isspace():
                    text.text = work.placeholders.put(styled(text.text, Style(script=script)))
            replace(alignment)


def unify_strikes(story: Element) -> None:
    """Docling knows a single line through text, but not a double one."""
    for double in list(story.iter(f"{W}dstrike")):
        if double.get(f"{W}val") not in FALSE:
            for single in list(next(double.iterancestors()).iterfind(f"{W}strike")):
                replace(single)
            double.tag = f"{W}strike"


def _texts_with(setting: Element) -> list[Element]:
    return list(next(setting.iterancestors()).itersiblings(f"{W}t"))


def remove_looks_of_end_marks(story: Element) -> None:
    """Docling would make a whole paragraph bold if its end mark is."""
    for look in story.findall(f".//{W}pPr/{W}rPr"):
        replace(look)
