"""usage: convert_folder.py LIBRARY FOLDER [WARM_UP_FILE]

Converts a folder with one library, in a process for each core, and writes the Markdown to the current folder.
Prints each file's outcome as JSON. With a warm-up file, their seconds leave out the imports.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

Convert = Callable[[Path], str]


class Outcome(NamedTuple):
    seconds: float
    path: str
    is_converted: bool


def anydoc() -> Convert:
    from anydoc import to_markdown

    return lambda path: to_markdown(path, ocr="reject")


def docling_rs() -> Convert:
    from docling_rs import DocumentConverter

    converter = DocumentConverter()
    return lambda path: converter.convert(path).document.export_to_markdown()


def docsaga() -> Convert:
    """The converter alone."""
    from docsaga.participants.convert.converter import Converter
    from docsaga.participants.convert.settings import ConvertSettings

    converter = Converter(ConvertSettings(pdf_engine="basic"))

    def convert(path: Path) -> str:
        with path.open("rb") as source:
            return converter.convert(source, path.name, lambda done, total: None).markdown

    return convert


def liteparse() -> Convert:
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True)
    return lambda path: parser.parse(path).text


def tesseract() -> Convert:
    """For a PDF of one scanned page. It reads the page's picture in English, on one core."""
    from pypdfium2 import PdfDocument

    def convert(path: Path) -> str:
        picture = bytes(next(PdfDocument(path)[0].get_objects()).get_data(decode_simple=True))
        environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
        return subprocess.check_output(["tesseract", "-", "-"], input=picture, env=environment).decode()

    return convert


LIBRARIES = {
    "anydoc": anydoc,
    "docling-rs": docling_rs,
    "docsaga": docsaga,
    "liteparse": liteparse,
    "tesseract": tesseract,
}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def warm_up(*paths: str) -> None:
    for path in paths:
        convert(Path(path))


def convert_file(number: int, path: Path) -> Outcome:
    started = time.perf_counter()
    try:
        Path(f"{number}.md").write_text(convert(path), errors="replace")
    except Exception:
        return Outcome(time.perf_counter() - started, str(path), False)
    return Outcome(time.perf_counter() - started, str(path), True)


if __name__ == "__main__":
    library, folder, *warm_up_files = sys.argv[1:]
    # The processes are forks, so the library is imported only once.
    convert = LIBRARIES[library]()
    with get_context("fork").Pool(os.cpu_count(), warm_up, warm_up_files) as pool:
        outcomes = pool.starmap(convert_file, enumerate(files_in(Path(folder))), chunksize=1)
    print(json.dumps(outcomes))
