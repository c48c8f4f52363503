"""The difference between two texts, by lines and then by words. Its time grows about as their length does."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_CONTEXT_LINES = 2
_MAX_PAIRS = 40_000
"""difflib is left only with stretches whose lengths multiply to this, since it takes quadratic time."""
_RUN_LENGTHS = (1, 4, 16)
_MAX_BLOCK_LINES = 8
"""Where lines cannot be paired off, each is compared with all that took its place, if those are no more than this."""
_FEW_WORDS, _ALIKE_SHARE = 2, 1 / 3
"""A line that keeps fewer of its words is another line, and marks would only point at chance likenesses."""
_WORD = re.compile(r"[\u2e80-\u9fff]|\d+(?:[.,]\d+)*|[^\W\u2e80-\u9fff]+|\S")
"""A number is one word, and so is each Chinese or Japanese character, since those have no spaces between them."""

Match = tuple[int, int]
"""The places of an item in the old sequence and in the new."""


class Line(NamedTuple):
    kind: Literal["same", "added", "removed", "gap"]
    text: str = ""
    other: str = ""
    """What it replaces, or is replaced by."""

    def pieces(self) -> list[tuple[str, bool]]:
        """Its text, and whether each piece has changed. None is marked in a line that shares little with the other."""
        words = list(_WORD.finditer(self.text)) if self.other else []
        kept = {place for place, _ in matches([each[0] for each in words], _WORD.findall(self.other))}
        is_alike = len(kept) >= max(min(_FEW_WORDS, len(words) - 1), _ALIKE_SHARE * len(words))
        pieces, start = [], 0
        for place, word in enumerate(words if is_alike else ()):
            if place not in kept and (place == 0 or place - 1 in kept):
                pieces.append((self.text[start : word.start()], False))
                start = word.start()
            if place not in kept and (place + 1 == len(words) or place + 1 in kept):
                pieces.append((self.text[start : word.end()], True))
                start = word.end()
        return [*pieces, (self.text[start:], False)]


def changed_lines(old: str, new: str) -> list[Line]:
    """With some of the lines around them. Blank lines are left out."""
    before, after = ([line for line in text.split("\n") if line.strip()] for text in (old, new))
    lines: list[Line] = []
    shown = start = other_start = 0
    for end, other_end in (*matches(before, after), (len(before), len(after))):
        removed, added = before[start:end], after[other_start:other_end]
        if removed or added:
            lines += _context(before[shown:start], _CONTEXT_LINES if lines else 0, _CONTEXT_LINES)
            lines += (*_side("removed", removed, added), *_side("added", added, removed))
            shown = end
        start, other_start = end + 1, other_end + 1
    return [*lines, *_context(before[shown:], _CONTEXT_LINES, 0)] if lines else []


def _context(same: list[str], first: int, last: int) -> list[Line]:
    if len(same) <= first + last:
        return [Line("same", text) for text in same]
    return [*_context(same[:first], first, 0), Line("gap"), *_context(same[len(same) - last :], 0, last)]


def _side(kind: Literal["added", "removed"], own: list[str], others: list[str]) -> Iterator[Line]:
    together = "\n".join(others) if len(others) <= _MAX_BLOCK_LINES else ""
    return (Line(kind, text, others[place] if len(own) == len(others) else together) for place, text in enumerate(own))


def matches(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """A patience diff: it pairs the items that are unique, and then goes on with the stretches between those."""
    found: list[Match] = []
    stretches = [(range(len(old)), range(len(new)))]
    while stretches:
        here, there = stretches.pop()
        for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
            while here and there and old[here[end]] == new[there[end]]:
                found.append((here[end], there[end]))
                here, there = here[rest], there[rest]
        one, other = old[here.start : here.stop], new[there.start : there.stop]
        if one and other and len(one) * len(other) <= _MAX_PAIRS:
            blocks = SequenceMatcher(None, one, other, autojunk=False).get_matching_blocks()
            found += ((here[a + step], there[b + step]) for a, b, size in blocks for step in range(size))
        elif anchors := [(here[a], there[b]) for a, b in _anchors(one, other)]:
            found += anchors
            starts, ends = [(here.start - 1, there.start - 1), *anchors], [*anchors, (here.stop, there.stop)]
            between = ((range(a + 1, c), range(b + 1, d)) for (a, b), (c, d) in zip(starts, ends, strict=True))
            stretches += (each for each in between if all(each))
    return sorted(found)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """Items that each side has once. Where those are few, as in a table of like rows, it takes runs of items."""
    if set(old).isdisjoint(new):
        return []
    best: list[Match] = []
    for width in _RUN_LENGTHS:
        one, other = (
            [(item, hash(tuple(side[at : at + width]))) for at, item in enumerate(side)] for side in (old, new)
        )
        unique = {key for key, count in Counter(one).items() if count == 1}
        unique &= {key for key, count in Counter(other).items() if count == 1}
        best = max(best, _longest_run(_pairs(one, other, unique)), key=len)
        if 2 * len(best) > min(len(old), len(new)):
            break
    return best or _longest_run(_pairs(old, new, set(old)))


def _pairs(old: Sequence[Hashable], new: Sequence[Hashable], chosen: Container[Hashable]) -> list[Match]:
    """Equal items pair off in their order."""
    places = defaultdict[Hashable, list[int]](list)
    for place in reversed(range(len(new))):
        places[new[place]].append(place)
    return [(place, places[item].pop()) for place, item in enumerate(old) if item in chosen and places[item]]


def _longest_run(pairs: list[Match]) -> list[Match]:
    """The most of them that are in order on both sides."""
    tails: list[int] = []
    lengths = []
    for _, place in pairs:
        lengths.append(length := bisect_left(tails, place))
        tails[length : length + 1] = [place]
    run: list[Match] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(run) - 1:
            run.append(pair)
    return run[::-1]
