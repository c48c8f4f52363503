"""Tells source code from prose in a Word document: by its style, or by a monospaced font and its syntax."""

import re

from docsaga.participants.convert.fonts import MONOSPACED_FONT
from docsaga.participants.convert.office.word.runs import Run
from docsaga.participants.convert.office.word.styles import Styles

CODE_STYLE = re.compile(r"(?:source[ _]?)?code(?: ?block| ?listing)?|(?:html ?)?preformatted(?: ?text)?|verbatim")
CAPTION_STYLE = re.compile("caption|figure|table|label")
CAPTION = re.compile(r"\s*(?:figure|table|listing)\s+\d", re.IGNORECASE)
MONOSPACED_SHARE = 0.9
OPERATOR = r"[{}<>=]"
CALL = r"""[a-z_]\((?:\)|(?=[^()]{0,200}[\d,._'"])[^()]{1,400}\))"""
"""Not "party(ies)"."""
BLOCK_OPENING = r"^\s{0,80}(?-i:def|class|if|elif|for|while|with|except|switch|function) .{1,400}:\s*$"
SYNTAX = re.compile(f"{OPERATOR}|{CALL}|{BLOCK_OPENING}", re.IGNORECASE | re.MULTILINE)


def is_code(runs: list[Run], style: str, styles: Styles, follows_code: bool) -> bool:
    """`style` is the paragraph's."""
    if any(CODE_STYLE.fullmatch(name) for name in styles.names(style)):
        return True
    if CAPTION_STYLE.search(styles.name(style)) or not _is_monospaced(runs, style, styles):
        return False
    text = "".join(run.text for run in runs)
    if CAPTION.match(text):
        return False
    return (follows_code and text[0].isspace()) or bool(SYNTAX.search(text)) or _has_known_language(text)


def _is_monospaced(runs: list[Run], style: str, styles: Styles) -> bool:
    total = sum(len(run.text.strip()) for run in runs)
    others = 0
    for run in runs:
        if not MONOSPACED_FONT.search(styles.font(run.element, style)):
            others += len(run.text.strip())
        if others > (1 - MONOSPACED_SHARE) * total:
            return False
    return total > 0


def _has_known_language(text: str) -> bool:
    from docling.utils.code_language import detect_code_language
    from docling_core.types.doc import CodeLanguageLabel

    return detect_code_language(text.strip()) != CodeLanguageLabel.UNKNOWN
