"""Turns the symbols of a Word document into Unicode, and marks its superscripts and subscripts."""

import re
from copy import copy
from functools import cache

from docsaga.participants.convert.model import SCRIPTS, Style, styled
from docsaga.participants.convert.office.markup import Element, W, child, replace
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.runs import new_text
from docsaga.participants.convert.office.word.styles import RUN_PROPERTIES, VALUE, Styles
from docsaga.participants.convert.symbols import SYMBOL_FONTS, in_unicode

CHARACTER_CODE = re.compile(r"(?:00|F0)?[2-9A-F][0-9A-F]|(?!00|D[89A-F]|FF)[0-9A-F]{4}", re.IGNORECASE)
"""One that XML can hold as text."""


def apply_character_styles(story: Element, styles: Styles) -> None:
    """Copies into each run the font and the script that its character style gives it, unless it has its own."""

    @cache
    def inherited(identifier: str, tag: str, attribute: str) -> Element | None:
        settings = (child(style, RUN_PROPERTIES, tag) for style in styles.chain(identifier))
        return next((setting for setting in settings if setting is not None and setting.get(attribute)), None)

    for use in list(story.iter(f"{W}rStyle")):
        for tag, attribute in ((f"{W}rFonts", f"{W}ascii"), (f"{W}vertAlign", VALUE)):
            setting = inherited(use.get(VALUE, ""), tag, attribute)
            if setting is not None and not any(own.get(attribute) for own in use.itersiblings(tag)):
                use.addnext(copy(setting))


def spell_out_symbols(story: Element) -> None:
    for hyphen in list(story.iter(f"{W}noBreakHyphen")):
        replace(hyphen, [new_text("-")])
    for fonts in list(story.iter(f"{W}rFonts")):
        if (font := fonts.get(f"{W}ascii", "")).lower() in SYMBOL_FONTS:
            for text in _texts_with(fonts):
                text.text = in_unicode(text.text or "", font)
            replace(fonts)
    for symbol in list(story.iter(f"{W}sym")):
        if CHARACTER_CODE.fullmatch(code := symbol.get(f"{W}char", "")):
            replace(symbol, [new_text(in_unicode(chr(int(code, 16)), symbol.get(f"{W}font", "")))])


def mark_scripts(context: PackageContext, story: Element) -> None:
    for alignment in list(story.iter(f"{W}vertAlign")):
        if script := SCRIPTS.get(alignment.get(f"{W}val", "")):
            for text in _texts_with(alignment):
                if text.text and not text.text.isspace():
                    text.text = context.placeholders.put(styled(text.text, Style(script=script)))
            replace(alignment)


def _texts_with(setting: Element) -> list[Element]:
    return list(next(setting.iterancestors()).itersiblings(f"{W}t"))
