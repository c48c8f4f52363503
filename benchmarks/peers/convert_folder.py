"""usage: convert_folder.py LIBRARY FOLDER [WARM_UP_FILE]

Converts a folder with one library, in a process for each core, and writes the Markdown to the current folder.
Prints how many files converted, and the sum of their seconds. That sum leaves out the warm-up file, and so the imports.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

Convert = Callable[[Path], str]


def anydoc() -> Convert:
    from anydoc import to_markdown

    return lambda path: to_markdown(path, ocr="reject")


def docling_rs() -> Convert:
    from docling_rs import DocumentConverter

    converter = DocumentConverter()
    return lambda path: converter.convert(path).document.export_to_markdown()


def docsaga(package: str) -> Convert:
    """The converter alone."""
    settings = import_module(f"{package}.settings").ConvertSettings(pdf_engine="basic")
    converter = import_module(f"{package}.converter").Converter(settings)

    def convert(path: Path) -> str:
        with path.open("rb") as source:
            return converter.convert(source, path.name, lambda done, total: None).markdown

    return convert


def liteparse() -> Convert:
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
    return lambda path: parser.parse(path).text


LIBRARIES = {
    "anydoc": anydoc,
    "docling-rs": docling_rs,
    "docsaga": partial(docsaga, "docsaga.participants.convert"),
    "docsaga-0.1.0": partial(docsaga, "participants.convert"),
    "liteparse": liteparse,
}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def warm_up(*paths: str) -> None:
    for path in paths:
        convert(Path(path))


def convert_file(number: int, path: Path) -> tuple[bool, float]:
    started = time.perf_counter()
    try:
        Path(f"{number}.md").write_text(convert(path), errors="replace")
    except Exception:
        return False, time.perf_counter() - started
    return True, time.perf_counter() - started


if __name__ == "__main__":
    library, folder, *warm_up_files = sys.argv[1:]
    # The processes are forks, so the library is imported only once.
    convert = LIBRARIES[library]()
    with get_context("fork").Pool(os.cpu_count(), warm_up, warm_up_files) as pool:
        outcomes = pool.starmap(convert_file, enumerate(files_in(Path(folder))), chunksize=1)
    print(*map(sum, zip(*outcomes, strict=True)))
