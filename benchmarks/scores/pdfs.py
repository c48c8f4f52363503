"""Scores the order, paragraphs, headings, lists and tables of the PDFs of a folder against the folder's truth.json.

That file has, by each PDF's name, either `blocks` or `tests`. A block is [kind, text], where the kind is a structure
tag of PDF (H1, P, LI, Note, Caption...), "over_page" for a sentence that goes on over a page, or "row" with a list of
cells. `"slides": true` says that their order means nothing. Tests have the form of olmOCR-Bench's.

Texts are compared by their letters, so markup, hyphens, list numbers, note marks and links make no difference, and
running headers may be kept or dropped. Each figure is the mean over the documents that have such a test. The overall
figure is the mean of the categories that are not in brackets.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from benchmarks.scores.blocks import Block, is_same, letters, letters_and_digits, parse, words
from benchmarks.scores.conversions import add_source_options, labels_in, markdown_of
from benchmarks.scores.tables import Grid, cells_of

OVERALL = (
    *("words", "order", "paragraphs", "headings"),
    *("heading levels", "no false headings", "list items", "table cells"),
)
CAPTION = re.compile(r"(Figure|Table) \w+[.:]")
MIN_PROSE_WORDS = 20
"""A shorter block may be a heading, whatever its tag. A longer one is none."""
MIN_ITEM_WORDS = 4
MIN_FALSE_HEADING_LETTERS = 12
"""Fewer occur in some sentence by chance."""
MIN_CELL_PAIRS = 4
OPENING = slice(2, 32)
"""The letters by which a block is found. The first two may be a label or a drop cap."""
ENDING = slice(-3, None)
"""The letters by which blocks are indexed."""
LABEL_LETTERS = 4
MIN_UNLISTED_SCORE = 0.95


class Entry(msgspec.Struct):
    blocks: list[tuple[str, str | list[str]]] = []
    slides: bool = False
    tests: list[dict[str, Any]] | None = None


class Check(NamedTuple):
    category: str
    score: float
    subject: str = ""


class Truth:
    def __init__(self, entry: Entry) -> None:
        self.texts = [(kind, text) for kind, text in entry.blocks if isinstance(text, str)]
        self.rows = [cells for _, cells in entry.blocks if isinstance(cells, list)]
        # Notes and captions may go anywhere.
        self.fixed = [text for kind, text in self.texts if kind not in ("Note", "Caption") and not CAPTION.match(text)]
        # Tags give a slide's shapes in the order in which they were drawn.
        self.ordered = [] if entry.slides else self.fixed


def against_blocks(truth: Truth, blocks: list[Block], rows: Grid) -> Iterator[Check]:
    everything = " ".join(block.text for block in blocks)
    wanted = Counter(words(" ".join([*(text for _, text in truth.texts), *(c for row in truth.rows for c in row)])))
    yield Check("words", (wanted & Counter(words(everything))).total() / max(1, wanted.total()))
    yield from _order(truth, letters(everything))
    yield from _kinds(truth, blocks, letters(everything))
    yield from _false_headings(truth, blocks)
    if len(pairs := _neighbours(truth.rows)) >= MIN_CELL_PAIRS:
        missing = pairs - _neighbours(rows)
        yield Check("table cells", (len(pairs) - len(missing)) / len(pairs), str(sorted(missing)[:3]))


def _order(truth: Truth, whole: str) -> Iterator[Check]:
    openings = [(letters(text)[OPENING], text) for text in truth.ordered]
    counts = Counter(opening for opening, _ in openings)
    places = [
        (whole.find(opening), text)
        for opening, text in openings
        if len(opening) == OPENING.stop - OPENING.start and counts[opening] == 1 and whole.count(opening) <= 1
    ]
    yield from (Check("order", 0 <= earlier < later, text) for (earlier, _), (later, text) in pairwise(places))


def _kinds(truth: Truth, blocks: list[Block], whole: str) -> Iterator[Check]:
    by_ending: dict[str, list[Block]] = defaultdict(list)
    for block in blocks:
        by_ending[letters(block.text)[ENDING]].append(block)
    levels: list[tuple[int, int, str]] = []
    for kind, text in truth.texts:
        same = [block for block in by_ending[letters(text)[ENDING]] if is_same(text, block.text)]
        length = len(words(text))
        if kind == "over_page":
            yield Check("(sentence over a page)", letters(text)[LABEL_LETTERS:] in whole, text)
        elif re.fullmatch(r"H\d", kind) and 0 < length < MIN_PROSE_WORDS and text in truth.fixed:
            level = next((block.level for block in same if block.level), 0)
            yield Check("headings", bool(level), text)
            levels += [(int(kind[1]), level, text)] if level else []
        # Markdown has no item 1.1, and an item 1. may be a heading.
        elif kind == "LI" and length >= MIN_ITEM_WORDS and not re.match(r"\d+\.\d", text):
            yield Check("list items", any(block.kind in ("item", "heading") for block in same), text)
        elif kind == "P" and length >= MIN_PROSE_WORDS:
            yield Check("paragraphs", bool(same), text)
    for (true_before, found_before, _), (true, found, text) in pairwise(levels):
        yield Check("heading levels", _sign(true - true_before) == _sign(found - found_before), text)


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


def _false_headings(truth: Truth, blocks: list[Block]) -> Iterator[Check]:
    """Authors often tag a heading as a paragraph, so only a piece of a sentence or of a table counts as false."""
    titles = [letters(text) for _, text in truth.texts if len(words(text)) < MIN_PROSE_WORDS]
    sentences = [letters(text) for _, text in truth.texts if len(words(text)) >= MIN_PROSE_WORDS]
    prose = "|".join([*sentences, *(letters("".join(row)) for row in truth.rows if sum(map(bool, row)) > 1)])
    for block in blocks:
        if block.level and len(found := letters(block.text)) >= MIN_FALSE_HEADING_LETTERS:
            yield Check("no false headings", found not in prose or any(found in title for title in titles), block.text)


def _neighbours(rows: Grid) -> set[tuple[str, str]]:
    filled = (filter(None, map(letters_and_digits, row)) for row in rows)
    return {(left, right) for row in filled for left, right in pairwise(row) if left != right}


def against_tests(tests: Iterable[dict[str, Any]], blocks: list[Block], rows: Grid) -> Iterator[Check]:
    whole = letters_and_digits(" ".join(block.text for block in blocks))
    grid = [list(map(letters_and_digits, row)) for row in rows]
    for test in tests:
        if test["type"] == "present":
            is_right = letters_and_digits(test["text"]) in whole
        elif test["type"] == "order":
            before, after = letters_and_digits(test["before"]), letters_and_digits(test["after"])
            is_right = 0 <= whole.find(before) < whole.rfind(after)
        else:
            wanted = letters_and_digits(test["cell"])
            places = ((top, left) for top, row in enumerate(grid) for left, cell in enumerate(row) if cell == wanted)
            is_right = any(_has_surroundings(test, grid, top, left) for top, left in places)
        yield Check("(olmOCR's tests)", is_right, test["id"])


def _has_surroundings(test: dict[str, Any], grid: Grid, top: int, left: int) -> bool:
    row, column = grid[top], [each[left] if left < len(each) else "" for each in grid]
    near = {
        "up": column[:top][-1:],
        "down": column[top + 1 : top + 2],
        "left": row[:left][-1:],
        "right": row[left + 1 : left + 2],
        "top_heading": column[:top],
        "left_heading": row[:left],
    }
    return all(any(letters_and_digits(test[side]) in cell for cell in near[side]) for side in near if test.get(side))


def checks(entry: Entry, markdown: str) -> Iterator[Check]:
    blocks = parse(markdown)
    rows = [cells_of(block.text) for block in blocks if block.kind == "row"]
    return (
        against_blocks(Truth(entry), blocks, rows) if entry.tests is None else against_tests(entry.tests, blocks, rows)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-v", "--verbose", action="store_true", help="list each miss")
    add_source_options(parser)
    options = parser.parse_args()
    truth = msgspec.json.decode(labels_in(options.folder, "truth.json"), type=dict[str, Entry])
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, markdown in zip(truth, markdown_of([options.folder / name for name in truth], options), strict=True):
        for category, score, subject in checks(truth[name], markdown):
            scores[category][name].append(score)
            if options.verbose and score < MIN_UNLISTED_SCORE:
                print(f"  {category}: {name}: {score:.2f} {subject[:160]}")
    means = {category: fmean(map(fmean, by_document.values())) for category, by_document in scores.items()}
    for category in (*OVERALL, *sorted(means.keys() - OVERALL)):
        counts = f"{len(scores[category])} documents, {sum(map(len, scores[category].values()))} tests"
        print(f"{category:24} {means.get(category, 0):.3f}  ({counts})")
    print(f"{'overall':24} {fmean(means.get(category, 0) for category in OVERALL):.3f}")


if __name__ == "__main__":
    main()
