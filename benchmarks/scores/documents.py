"""Converts the documents of each folder, and lists those that fall short of the folder's expected.json.

That file is a list. Each entry names a `file`, and has any of:
  state        "completed" (the default), "failed" with its `error` code, or "skipped"
  must, never  texts that are, or are not, in the Markdown
  order        texts in the order in which they appear; "![" stands for a picture
  pictures     the least number of pictures that are stored; at_most_pictures is the most
  originals    the SHA-256 of each picture that is stored byte for byte
  or_warns     the SHA-256 of each picture that is stored, unless the document has a warning
  warns        true if the document has a warning
  reference    a Markdown file to compare with, and then the least `word_recall` and `pair_f1`,
               and the least numbers of its `headings` and `tables` that are found

It exits with 1 if any document falls short.
"""

import argparse
import difflib
import hashlib
import html
import re
import shutil
import sys
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import msgspec

from benchmarks.scores.conversions import Outcome, add_command_option, composed, labels_in, run
from benchmarks.scores.tables import TABLE

PICTURE_LINK = re.compile(r"(?<!\\)!\[(?:\\.|[^\]\\])*\]\((?:<([^>]*)>|([^)\s]*))[^)]*\)")
NOT_WORDS = re.compile(r"<!--.*?-->|!\[[^\]]*\]\([^)]*\)|</?(?:u|sup|sub|br|b|i)/?>|(?<=\])\([^)]*\)")
ESCAPE = re.compile(r"\\([^\w\s]|_)")
MIN_HEADING_SIMILARITY = 0.85
"""By difflib's ratio. It forgives a number before a heading."""
MIN_TABLE_F1 = 0.7
"""Over the cells. It forgives a few that are merged in another way."""


class Case(msgspec.Struct):
    file: str
    state: str = "completed"
    error: str = ""
    must: list[str] = []
    never: list[str] = []
    order: list[str] = []
    pictures: int = 0
    at_most_pictures: int | None = None
    originals: set[str] = set()
    or_warns: set[str] = set()
    warns: bool = False
    reference: str = ""
    word_recall: float = 0
    pair_f1: float = 0
    headings: int = 0
    tables: int = 0


def words(markdown: str) -> list[str]:
    text = html.unescape(NOT_WORDS.sub("", markdown))
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())


def overlap(wanted: Sequence[Hashable], found: Sequence[Hashable]) -> int:
    return (Counter(wanted) & Counter(found)).total()


def f1(wanted: Sequence[Hashable], found: Sequence[Hashable]) -> float:
    return 2 * overlap(wanted, found) / max(1, len(wanted) + len(found))


def headings(markdown: str) -> list[str]:
    return [" ".join(words(line)) for line in re.findall(r"^#+ (.*)", markdown, re.MULTILINE)]


def tables(markdown: str) -> list[list[str]]:
    """Each as the cells that are not empty."""
    return [[" ".join(cell) for cell in map(words, table.split("|")) if cell] for table in TABLE.findall(markdown)]


def likeness(reference: str, markdown: str) -> dict[str, float]:
    wanted, found = words(reference), words(markdown)
    found_headings, found_tables = headings(markdown), tables(markdown)
    near = (difflib.get_close_matches(each, found_headings, 1, MIN_HEADING_SIMILARITY) for each in headings(reference))
    return {
        "word_recall": overlap(wanted, found) / len(wanted) if wanted else 1.0,
        "pair_f1": f1(list(pairwise(wanted)), list(pairwise(found))),
        "headings": sum(map(bool, near)),
        "tables": sum(any(f1(each, other) >= MIN_TABLE_F1 for other in found_tables) for each in tables(reference)),
    }


def text_faults(case: Case, markdown: str, folder: Path) -> Iterator[str]:
    plain = html.unescape(ESCAPE.sub(r"\1", markdown))
    yield from (f"lacks {text!r}" for text in case.must if text not in plain)
    yield from (f"shows {text!r}" for text in case.never if text in plain)
    if not re.search(".*".join(map(re.escape, case.order)), plain, re.DOTALL):
        yield f"not in the order {case.order}"
    if case.reference:
        for name, score in likeness((folder / case.reference).read_text("utf-8"), markdown).items():
            if score < (least := getattr(case, name)):
                yield f"{name} {score:.3g} < {least}"


def picture_faults(case: Case, outcome: Outcome, page: Path) -> Iterator[str]:
    for bracketed, bare in PICTURE_LINK.findall(page.read_text("utf-8")):
        link = unquote(bracketed or bare)
        is_local = not link.startswith(("http://", "https://"))
        if is_local and (link.startswith(("/", "data:")) or not (page.parent / link).is_file()):
            yield f"dead or absolute link {link[:60]!r}"
    stored = [hashlib.sha256(picture.read_bytes()).hexdigest() for picture in outcome.pictures]
    if len(stored) < case.pictures or (case.at_most_pictures is not None and len(stored) > case.at_most_pictures):
        yield f"{len(stored)} pictures stored"
    if missing := case.originals.difference(stored):
        yield f"{len(missing)} pictures not stored byte for byte"
    if not outcome.has_warning and (case.warns or case.or_warns.difference(stored)):
        yield "something was left out with no warning"


def faults(case: Case, outcome: Outcome, folder: Path) -> Iterator[str]:
    if outcome.state != case.state:
        yield f"is {outcome.state} {outcome.error_code}".rstrip()
    elif outcome.state == "failed" and outcome.error_code != case.error:
        yield f"error is {outcome.error_code}, not {case.error}"
    elif outcome.state == "completed" and outcome.markdown:
        yield from text_faults(case, outcome.markdown.read_text("utf-8"), folder)
        yield from picture_faults(case, outcome, outcome.markdown)


def check(docsaga: Path, folder: Path) -> list[list[str]]:
    """The faults of each document, which are printed too."""
    cases = msgspec.json.decode(labels_in(folder, "expected.json"), type=list[Case])
    with tempfile.TemporaryDirectory() as scratch:
        # Copied into a folder, since a walk skips files that would be converted if they were named.
        (inbox := Path(scratch, "in")).mkdir()
        for case in cases:
            shutil.copyfile(folder / case.file, inbox / case.file)
        outcomes = run(docsaga, Path(scratch), [inbox])
        found = [list(faults(case, outcomes.get(composed(case.file), Outcome("skipped")), folder)) for case in cases]
    for case, each in zip(cases, found, strict=True):
        if each:
            print(f"{folder.name}/{case.file}: {'; '.join(each)}")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    add_command_option(parser)
    options = parser.parse_args()
    found = [each for folder in options.folders for each in check(options.docsaga, folder)]
    print(f"{found.count([])} of {len(found)} documents right")
    sys.exit(any(found))


if __name__ == "__main__":
    main()
