"""Checks that the same content gives the same Markdown in every format.

It generates a text, a workbook and a presentation for each seed, saves them in other formats, converts them all, and
compares each result with what each feature must give. It exits with 1 if a difference is not among the known limits.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.fidelity import saving, sheets, slides, texts
from benchmarks.fidelity.comparison import Difference, differences
from benchmarks.fidelity.features import Generated
from benchmarks.fidelity.limits import LIMITS, Limit
from benchmarks.measures import PROJECT
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.result import Conversion
from docsaga.participants.convert.settings import ConvertSettings


class Kind(NamedTuple):
    generate: Callable[[int], Generated]
    extension: str
    formats: tuple[str, ...]


KINDS = {
    "text": Kind(texts.generate, "docx", ("original", "docx", "doc", "odt", "rtf", "html", "epub", "pdf", "printed")),
    "sheets": Kind(sheets.generate, "xlsx", ("original", "xlsx", "xls", "ods", "html", "pdf")),
    "slides": Kind(slides.generate, "pptx", ("original", "pptx", "ppt", "odp", "pdf")),
}


class Result(NamedTuple):
    kind: str
    saved_as: str
    path: Path
    document: Generated
    conversion: Conversion


def results(folder: Path, seeds: range, only: list[str]) -> Iterator[Result]:
    converter = Converter(ConvertSettings(pdf_engine="basic"))
    for name, kind in KINDS.items():
        documents = {
            folder / saving.ORIGINAL / f"{name}-{seed}.{kind.extension}": kind.generate(seed) for seed in seeds
        }
        for original, document in documents.items():
            saving.write_original(original, document.content, kind.formats)
        for saved_as in (each for each in kind.formats if not only or each in only):
            if saved_as == saving.PRINTED:
                saving.save(list(documents), "html")
            saving.save(list(documents), saved_as)
            for original, document in documents.items():
                path = saving.path_in(original, saved_as)
                with path.open("rb") as source:
                    conversion = converter.convert(source, path.name, lambda done, total: None)
                path.with_suffix(".md").write_text(conversion.markdown, "utf-8")
                yield Result(name, saved_as, path, document, conversion)


def limit_of(result: Result, difference: Difference) -> Limit | None:
    warnings = {"", *(warning.code for warning in result.conversion.warnings)}
    for limit in LIMITS:
        applies = limit.covers(result.kind, result.saved_as, difference.feature)
        if applies and limit.warning in warnings and (limit.shows_hidden or not difference.is_leak):
            return limit
    return None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fidelity", description=__doc__)
    parser.add_argument("formats", nargs="*", help="only these, such as rtf, or printed for Chromium's PDF")
    parser.add_argument("--seeds", type=int, default=3, help="how many documents of each kind (default: 3)")
    parser.add_argument("--folder", type=Path, default=PROJECT / "out/fidelity", help="where the files are kept")
    options = parser.parse_args()
    if unknown := set(options.formats) - {each for kind in KINDS.values() for each in kind.formats}:
        parser.error(f"nothing is saved as {', '.join(sorted(unknown))}")
    met: dict[Limit, dict[str, set[str]]] = {}
    counts: Counter[str] = Counter()
    for result in results(options.folder.resolve(), range(1, options.seeds + 1), options.formats):
        counts["all"] += len(result.document.features)
        for difference in differences(result.document, result.conversion):
            if limit := limit_of(result, difference):
                met.setdefault(limit, {}).setdefault(result.saved_as, set()).add(difference.feature)
            else:
                print(f"{result.path}: {difference.feature}: {difference.fault}\n    got {difference.excerpt!r}")
            counts["known" if limit else "new"] += 1
    print("\nKnown limits:")
    for limit, found in met.items():
        print(f"- {limit.reason}{f' (warning: {limit.warning})' if limit.warning else ''}")
        for saved_as, features in found.items():
            print(f"    {limit.kind}, {saved_as}: {', '.join(sorted(features))}")
    same = counts["all"] - counts["known"] - counts["new"]
    print(f"\n{counts['all']} comparisons: {same} the same, {counts['known']} known limits, {counts['new']} others")
    sys.exit(bool(counts["new"]))


if __name__ == "__main__":
    main()
