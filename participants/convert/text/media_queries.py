"""Says whether a CSS media query holds for the reader that docsaga assumes: one at a desktop screen."""

import operator
import re

from docsaga.participants.convert.text.lengths import pixels

WIDTH_PIXELS, HEIGHT_PIXELS = 1280, 800
MEDIA_TYPES = ("all", "screen")
MEASURES = {
    **dict.fromkeys(["width", "device-width"], WIDTH_PIXELS),
    **dict.fromkeys(["height", "device-height"], HEIGHT_PIXELS),
    **dict.fromkeys(["resolution", "device-pixel-ratio"], 1),
    "color": 8,
}
KEYWORDS = {
    "orientation": "landscape",
    "prefers-color-scheme": "light",
    "prefers-reduced-motion": "no-preference",
    **dict.fromkeys(["hover", "any-hover"], "hover"),
    **dict.fromkeys(["pointer", "any-pointer"], "fine"),
}
INNERMOST = re.compile(r"\(([^()]*)\)")
COMPARISON = re.compile(r"\s*([<>]=?|=)\s*")
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
MAX_NESTING = 8


def holds(queries: str) -> bool:
    """A feature that is not known here does not hold."""
    queries = queries.lower()
    for _ in range(MAX_NESTING):  # Each bracket is replaced by a media type that is as true as it.
        queries = INNERMOST.sub(lambda found: " all " if _feature(found[1].strip()) else " print ", queries)
    return not queries.strip() or any(map(_condition, queries.split(",")))


def _condition(text: str) -> bool:
    words = text.split()
    truths = [word in MEDIA_TYPES for word in words if word not in ("not", "only", "and", "or")]
    return bool(truths) and (any(truths) if "or" in words else all(truths)) != (words[0] == "not")


def _feature(text: str) -> bool:
    name, colon, value = (part.strip() for part in text.removeprefix("-webkit-").partition(":"))
    if name in KEYWORDS:
        return not colon or value == KEYWORDS[name]
    if colon:
        sign = {"min-": ">=", "max-": "<="}.get(name[:4], "=")
        text = f"{name if sign == '=' else name[4:]}{sign}{value}"
    if len(terms := COMPARISON.split(text)) == 1:
        return text in MEASURES or _condition(text)
    values = [MEASURES.get(term, pixels(term)) for term in terms[::2]]
    return all(
        one is not None and other is not None and COMPARISONS[sign](one, other)
        for one, sign, other in zip(values, terms[1::2], values[1:], strict=False)
    )
