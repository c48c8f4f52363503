"""Turns the symbols of a Word document into Unicode, and marks its superscripts and subscripts."""

import re
from collections import defaultdict
from copy import copy
from functools import cache

from docsaga.participants.convert.fonts import in_unicode, is_symbol_font
from docsaga.participants.convert.model import SCRIPTS, Style, styled
from docsaga.participants.convert.office.markup import Element, W, child, points_of, replace
from docsaga.participants.convert.office.package_context import PackageContext
from docsaga.participants.convert.office.word.runs import new_text
from docsaga.participants.convert.office.word.story import Story
from docsaga.participants.convert.office.word.styles import RUN_PROPERTIES, VALUE, Styles
from docsaga.participants.convert.placeholders import has_placeholder
from docsaga.participants.convert.structure import is_line_moved, script_of_offset

CHARACTER_CODE = re.compile(r"(?:00|F0)?[2-9A-F][0-9A-F]|(?!00|D[89A-F]|FF)[0-9A-F]{4}", re.IGNORECASE)
"""One that XML can hold as text."""


def apply_character_styles(story: Story, styles: Styles) -> None:
    """Copies into each run the font and the script that its character style gives it, unless it has its own."""

    @cache
    def inherited(identifier: str, tag: str, attribute: str) -> Element | None:
        settings = (child(style, RUN_PROPERTIES, tag) for style in styles.chain(identifier))
        return next((setting for setting in settings if setting is not None and setting.get(attribute)), None)

    for use in list(story.iter(f"{W}rStyle")):
        for tag, attribute in ((f"{W}rFonts", f"{W}ascii"), (f"{W}vertAlign", VALUE), (f"{W}position", VALUE)):
            setting = inherited(use.get(VALUE, ""), tag, attribute)
            if setting is not None and not any(own.get(attribute) for own in use.itersiblings(tag)):
                use.addnext(copy(setting))
                story.note_added(tag)


def spell_out_symbols(story: Story) -> None:
    for hyphen in list(story.iter(f"{W}noBreakHyphen")):
        replace(hyphen, [new_text("-")])
    for fonts in list(story.iter(f"{W}rFonts")):
        if is_symbol_font(font := fonts.get(f"{W}ascii", "")):
            for text in _texts_with(fonts):
                text.text = in_unicode(text.text or "", font)
            replace(fonts)
    for symbol in list(story.iter(f"{W}sym")):
        if CHARACTER_CODE.fullmatch(code := symbol.get(f"{W}char", "")):
            replace(symbol, [new_text(in_unicode(chr(int(code, 16)), symbol.get(f"{W}font", "")))])


def mark_scripts(context: PackageContext, story: Story) -> None:
    scripts = {setting: SCRIPTS.get(setting.get(VALUE, ""), "") for setting in story.iter(f"{W}vertAlign")}
    for setting, script in (scripts | _offsets(story)).items():
        if script:
            for text in _texts_with(setting):
                if text.text and not text.text.isspace() and not has_placeholder(text.text):
                    text.text = context.placeholders.put(styled(text.text, Style(script=script)))
            replace(setting)


def _offsets(story: Story) -> dict[Element, str]:
    """Text that is moved up or down from the rest of its paragraph."""
    by_paragraph: dict[Element, dict[Element, str]] = defaultdict(dict)
    for setting in story.iter(f"{W}position"):
        if script := script_of_offset(points_of(setting.get(VALUE), 2)):
            by_paragraph[next(setting.iterancestors(f"{W}p"), story.root)][setting] = script
    found: dict[Element, str] = {}
    for paragraph, settings in by_paragraph.items():
        moved = sum(len((text.text or "").strip()) for setting in settings for text in _texts_with(setting))
        if not is_line_moved(moved, sum(len((text.text or "").strip()) for text in paragraph.iter(f"{W}t"))):
            found |= settings
    return found


def _texts_with(setting: Element) -> list[Element]:
    return list(next(setting.iterancestors()).itersiblings(f"{W}t"))
