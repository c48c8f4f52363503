"""Tells source code from prose that is only set in a monospaced font."""

import re
from collections.abc import Callable
from enum import Enum
from functools import cache

from docsaga.participants.convert.docling.postponed_imports import postponed_imports

MONOSPACED_SHARE = 0.9
"""Of a paragraph's characters. The rest may be a sign that the font lacks."""
CAPTION = re.compile(r"\s*(?:figure|table|listing)\s+\d", re.IGNORECASE)
OPERATOR = r"[{}<>=]"
CALL = r"""[a-z_]\((?:\)|(?=[^()]{0,200}[\d,._'"])[^()]{1,400}\))"""
"""Not "party(ies)"."""
BLOCK_OPENING = r"^\s{0,80}(?-i:def|class|if|elif|for|while|with|except|switch|function) .{1,400}:\s*$"
SYNTAX = re.compile(f"{OPERATOR}|{CALL}|{BLOCK_OPENING}", re.IGNORECASE | re.MULTILINE)


def looks_like_code(text: str, follows_code: bool) -> bool:
    """For a paragraph in a monospaced font."""
    if CAPTION.match(text):
        return False
    return (follows_code and text[:1].isspace()) or bool(SYNTAX.search(text)) or _has_known_language(text)


def _has_known_language(text: str) -> bool:
    return _language_detector()(text.strip()).name != "UNKNOWN"


@cache
def _language_detector() -> Callable[[str], Enum]:
    with postponed_imports():
        from docling.utils.code_language import detect_code_language

    return detect_code_language
