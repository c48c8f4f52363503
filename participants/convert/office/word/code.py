"""Tells source code from prose in a Word document: by its style, or by a monospaced font and its syntax."""

import re

from docsaga.participants.convert.fonts import MONOSPACED_FONT
from docsaga.participants.convert.office.word.runs import Run
from docsaga.participants.convert.office.word.styles import Styles
from docsaga.participants.convert.source_code import MONOSPACED_SHARE, looks_like_code

CODE_STYLE = re.compile(r"(?:source[ _]?)?code(?: ?block| ?listing)?|(?:html ?)?preformatted(?: ?text)?|verbatim")
CAPTION_STYLE = re.compile("caption|figure|table|label")


def is_code(runs: list[Run], style: str, styles: Styles, follows_code: bool) -> bool:
    """`style` is the paragraph's."""
    if any(CODE_STYLE.fullmatch(name) for name in styles.names(style)):
        return True
    if CAPTION_STYLE.search(styles.name(style)) or not _is_monospaced(runs, style, styles):
        return False
    return looks_like_code("".join(run.text for run in runs), follows_code)


def _is_monospaced(runs: list[Run], style: str, styles: Styles) -> bool:
    total = sum(len(run.text.strip()) for run in runs)
    others = 0
    for run in runs:
        if not MONOSPACED_FONT.search(styles.font(run.element, style)):
            others += len(run.text.strip())
        if others > (1 - MONOSPACED_SHARE) * total:
            return False
    return total > 0
