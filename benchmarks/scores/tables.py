"""Scores the tables that are found in the PDFs of a folder against the folder's tables.json.

That file has, by each PDF's name without ".pdf", the readings that are accepted. A reading is a list of tables, a table
a list of rows, and a row a list of texts.

The measure is that of the ICDAR 2013 table competition. Each cell that is not empty is related to its nearest such
neighbour to the right and below, and the precision and recall of those relations are averaged over the documents.
Markdown has no spans, so a spanning cell counts in every cell that it covers, and equal neighbours are not related.
That makes the figures close to the published ones, but not the same.
"""

import argparse
import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import msgspec

from benchmarks.scores.conversions import add_source_options, labels_in, markdown_of

Grid = list[list[str]]

TABLE = re.compile(r"(?:^\|.*\n?){2,}", re.MULTILINE)
MARKUP = re.compile(r"!\[[^\]]*\]\([^)]*\)|</?[a-z]+ ?/?>|(?<=\])\([^)]*\)")
WORST_SHOWN = 12


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def cells_of(row: str) -> list[str]:
    return re.split(r"(?<!\\)\|", row.strip())[1:-1]


def grids_in(markdown: str) -> Iterator[Grid]:
    for table in TABLE.findall(markdown):
        yield [cells_of(row) for row in table.splitlines() if not re.fullmatch(r"[|\s:-]+", row.strip())]


def _plain(cell: str) -> str:
    text = unicodedata.normalize("NFKC", html.unescape(MARKUP.sub("", cell)))
    return "".join(re.findall(r"[^\W_]", text)).lower()


def relations(grids: Iterable[Grid]) -> Counter[tuple[str, str, str]]:
    found: Counter[tuple[str, str, str]] = Counter()
    for grid in grids:
        rows = [list(map(_plain, row)) for row in grid]
        columns = [[row[at] for row in rows if at < len(row)] for at in range(max(map(len, rows), default=0))]
        for direction, lines in (("right", rows), ("below", columns)):
            for line in lines:
                found.update((one, other, direction) for one, other in pairwise(filter(None, line)) if one != other)
    return found


def score(readings: list[list[Grid]], markdown: str) -> Score:
    """On the best of a document's readings."""
    found, scores = relations(grids_in(markdown)), []
    for wanted in map(relations, readings):
        right, given, true = (found & wanted).total(), found.total(), wanted.total()
        scores.append(Score(right / max(1, given), right / max(1, true), 2 * right / max(1, given + true)))
    return max(scores, key=lambda each: each.f1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    add_source_options(parser)
    options = parser.parse_args()
    truth = msgspec.json.decode(labels_in(options.folder, "tables.json"), type=dict[str, list[list[Grid]]])
    pages = markdown_of([options.folder / f"{name}.pdf" for name in truth], options)
    scores = {name: score(truth[name], markdown) for name, markdown in zip(truth, pages, strict=True)}
    for name in sorted(scores, key=lambda name: scores[name].f1)[:WORST_SHOWN]:
        print(f"{name}: precision {scores[name].precision:.2f}, recall {scores[name].recall:.2f}")
    precision, recall = (
        fmean(each.precision for each in scores.values()),
        fmean(each.recall for each in scores.values()),
    )
    f1 = 2 * precision * recall / (precision + recall or 1)
    print(f"{len(scores)} documents: precision {precision:.3f}, recall {recall:.3f}, F1 {f1:.3f}")


if __name__ == "__main__":
    main()
