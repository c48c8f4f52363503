"""The safety net under Docling, which passes over a table or a list item that it cannot read and reports success."""

import re
from collections import Counter
from collections.abc import Iterable

from docsaga.participants.convert.markers import MARKER

WORD = re.compile(rf"{MARKER.pattern.replace('(', '(?:')}|[^\W_]+")


def lost_paragraphs(given: list[str], written: Iterable[str]) -> list[str]:
    """Those of the given paragraphs whose words are all missing from what was written, or that hold a lost marker."""
    unmatched = Counter(map(str.strip, given))
    unmatched.subtract(map(str.strip, written))
    changed = list((+unmatched).elements())
    missing = Counter(WORD.findall(" ".join(changed))) - Counter(WORD.findall(" ".join((-unmatched).elements())))
    lost = []
    for paragraph in changed:
        words = Counter(WORD.findall(paragraph))
        lost_marker = any(MARKER.match(word) and missing[word] for word in words)
        if words and (lost_marker or all(missing[word] >= count for word, count in words.items())):
            missing.subtract(words)
            lost.append(paragraph)
    return lost
