"""Measures how the time and memory of a conversion grow with its input, and a photo deck against plain Docling.

Each input is converted at two sizes, after a small one, so that imports are not counted. It exits with 1 if ten
times the input takes over twenty times as long.
"""

import argparse
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.fidelity import saving
from benchmarks.growth.inputs import INPUTS, photo
from benchmarks.growth.measurement import docling_converter, docsaga_converter, measure
from benchmarks.growth.slides import photo_deck

GENERATORS = ("word", "sheets", "slides", "pdfs", "texts")
OTHER_FORMATS = {"docx": ("doc", "odt", "rtf"), "xlsx": ("xls", "ods"), "pptx": ("ppt", "odp")}
PHOTO_DECK = "photo-deck"
WARM_UP_COUNT, FACTOR = 4, 10
MAX_TIME_FACTOR = 20
"""A larger input misses the processor's caches more often. Work that is quadratic gives up to a hundred."""


def compare_photo_deck(folder: Path) -> None:
    (small := folder / "small.pptx").write_bytes(photo_deck([photo(0)]))
    (large := folder / "photo.pptx").write_bytes(photo_deck([photo(0, 4000, 3000)] * 5))
    for name, converter in (("Docling", docling_converter), ("docsaga", docsaga_converter)):
        (found,) = measure(converter, small, large)
        print(f"One photo on five slides, {name}: {found.cpu_seconds:.3f} s, {found.picture_bytes / 1e6:.1f} MB stored")


def grows_evenly(name: str, folder: Path, with_other_formats: bool) -> bool:
    """Prints a row for each format. Files that the folder has already are not made again."""
    generate, extension, count = INPUTS[name]
    sizes = WARM_UP_COUNT, count, FACTOR * count
    originals = [folder / saving.ORIGINAL / f"{name}-{size}.{extension}" for size in sizes]
    for size, path in zip(sizes, originals, strict=True):
        if not path.exists():
            saving.write_original(path, generate(size), ())
    factors = []
    for saved_as in (saving.ORIGINAL, *(OTHER_FORMATS.get(extension, ()) if with_other_formats else ())):
        saving.save(originals, saved_as)
        paths = [saving.path_in(each, saved_as) for each in originals]
        small, large = measure(docsaga_converter, *paths)
        factors.append(large.cpu_seconds / small.cpu_seconds)
        print(
            f"| {name}, {paths[0].suffix} | {count:,} and {FACTOR * count:,} "
            f"| {small.cpu_seconds:.2f} and {large.cpu_seconds:.2f} | {factors[-1]:.1f} "
            f"| {small.peak_megabytes:.0f} and {large.peak_megabytes:.0f} |",
            flush=True,
        )
    return max(factors) <= MAX_TIME_FACTOR


def main() -> None:
    for module in GENERATORS:
        import_module(f"benchmarks.growth.{module}")
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("inputs", nargs="*", help=f"only these, of {', '.join(INPUTS)} and {PHOTO_DECK}")
    parser.add_argument("--other-formats", action="store_true", help="also as LibreOffice saves each office file")
    parser.add_argument("--folder", type=Path, help="where the files are kept for the next time")
    options = parser.parse_args()
    names = options.inputs or [*INPUTS, PHOTO_DECK]
    if unknown := set(names) - {*INPUTS, PHOTO_DECK}:
        parser.error(f"there is no input {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        print("| Input | Sizes | CPU seconds | Factor | Peak, MB |\n|---|---|---|---|---|")
        results = [grows_evenly(name, folder, options.other_formats) for name in names if name in INPUTS]
        if PHOTO_DECK in names:
            compare_photo_deck(Path(scratch))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
