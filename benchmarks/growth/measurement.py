"""Times conversions in a process of their own, which has imported no generator."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings

Convert = Callable[[Path], int]
"""Returns the bytes of the pictures that it would store."""


class Figures(NamedTuple):
    cpu_seconds: float
    peak_megabytes: float
    picture_bytes: int


def measure(converter: Callable[[], Convert], warm_up: Path, *paths: Path) -> list[Figures]:
    """The paths go from small to large, since a process has only one peak."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure_here, converter, (warm_up, *paths)).result()[1:]


def _measure_here(converter: Callable[[], Convert], paths: tuple[Path, ...]) -> list[Figures]:
    convert, figures = converter(), []
    for path in paths:
        started, picture_bytes = time.process_time(), convert(path)
        figures.append(Figures(time.process_time() - started, _peak_megabytes(), picture_bytes))
    return figures


def docsaga_converter() -> Convert:
    converter = Converter(ConvertSettings(pdf_engine="basic"))

    def convert(path: Path) -> int:
        with path.open("rb") as source:
            conversion = converter.convert(source, path.name, lambda done, total: None)
        return sum(len(picture.content) for picture in conversion.pictures)

    return convert


def docling_converter() -> Convert:
    """Plain Docling has encoded every picture by the time it returns. Writing them out is not counted."""
    from docling.document_converter import DocumentConverter

    converter = DocumentConverter()

    def convert(path: Path) -> int:
        document = converter.convert(path).document
        document.export_to_markdown()
        return sum(len(str(picture.image.uri)) * 3 // 4 for picture in document.pictures if picture.image)

    return convert


def _peak_megabytes() -> float:
    """Linux's own figure. The one from getrusage starts at the parent's peak."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
