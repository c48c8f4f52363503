"""Measures conversion: a photo deck against plain Docling, and how time and memory grow with the input.

usage: python benchmarks/growth.py [CASE...]

Each measurement has a process of its own, which first converts a small file of the same kind, so that imports are not
counted. Times are CPU seconds. Memory is the process's peak less its peak after that small file.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from io import BytesIO
from pathlib import Path

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings

SENTENCE = "The survey team measured the northern boundary again and recorded the result in the field book. "


def photo(seed: int, width: int, height: int) -> BytesIO:
    """Smooth colour with grain, which compresses much as a photograph does."""
    from PIL import Image

    generator = random.Random(seed)
    colour = Image.frombytes("RGB", (16, 12), generator.randbytes(16 * 12 * 3)).resize((width, height))
    grain = Image.frombytes("RGB", (width, height), generator.randbytes(width * height * 3))
    encoded = BytesIO()
    Image.blend(colour, grain, 0.08).save(encoded, "JPEG", quality=85)
    return encoded


def deck(path: Path, photos: list[BytesIO]) -> None:
    import pptx

    presentation = pptx.Presentation()
    for number, picture in enumerate(photos):
        slide = presentation.slides.add_slide(presentation.slide_layouts[5])
        slide.shapes.title.text = f"Slide {number}"
        slide.shapes.add_picture(picture, 0, 1_500_000, 6_000_000)
    presentation.save(str(path))


def sheet_rows(path: Path, count: int) -> None:
    import openpyxl

    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.append(["Order", "Customer", "Date", "Units", "Price", "Share", "Note"])
    for row in range(count):
        day = date(2020, 1, 1) + timedelta(days=row % 2000)
        sheet.append([row, f"Customer {row % 977}", day, row % 40, row * 0.37, row / count, f"Note {row}"])
        sheet.cell(row + 2, 5).number_format = "$#,##0.00"
    workbook.save(path)


def pdf(path: Path, count: int, with_pictures: bool) -> None:
    from reportlab.lib.utils import ImageReader
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(str(path))
    for page in range(count):
        canvas.setFont("Helvetica-Bold", 16)
        canvas.drawString(60, 780, f"Section {page}")
        canvas.setFont("Helvetica", 10)
        for line in range(10 if with_pictures else 45):
            canvas.drawString(60, 750 - 13 * line - 10 * (line // 5), SENTENCE)
        if with_pictures:
            canvas.drawImage(ImageReader(photo(page, 400, 300)), 60, 200)
        canvas.showPage()
    canvas.save()


def word_pages(path: Path, count: int) -> None:
    """A page is six paragraphs, a short list and a small table with a bold header."""
    import copy

    import docx

    document = docx.Document()
    document.add_heading("Section", 1)
    for _ in range(6):
        document.add_paragraph(SENTENCE * 4).add_run("Checked.").bold = True
    for _ in range(3):
        document.add_paragraph(SENTENCE, style="List Number")
    table = document.add_table(3, 4)
    for index, cell in enumerate(cell for row in table.rows for cell in row.cells):
        cell.paragraphs[0].add_run(f"Cell {index}").bold = index < 4
    *page, section = document.element.body
    for _ in range(count - 1):
        for element in page[1:]:
            section.addprevious(copy.deepcopy(element))
    document.save(str(path))


def word_pictures(path: Path, count: int) -> None:
    import docx

    document = docx.Document()
    for number in range(count):
        document.add_paragraph(f"Figure {number}").add_run().add_picture(photo(number, 400, 300))
    document.save(str(path))


GROWTH: dict[str, tuple[Callable[[Path, int], None], int]] = {
    "sheet-rows": (sheet_rows, 50_000),
    "pdf-pages": (lambda path, count: pdf(path, count, with_pictures=False), 100),
    "word-pages": (word_pages, 100),
    "pdf-pictures": (lambda path, count: pdf(path, count, with_pictures=True), 100),
    "word-pictures": (word_pictures, 100),
    "slide-pictures": (lambda path, count: deck(path, [photo(seed, 400, 300) for seed in range(count)]), 100),
}


def docsaga_converter() -> Callable[[Path], list[int]]:
    converter = Converter(ConvertSettings(pdf_engine="basic"))

    def convert(path: Path) -> list[int]:
        with path.open("rb") as source:
            conversion = converter.convert(source, path.name, lambda done, total: None)
        return [len(picture.content) for picture in conversion.pictures]

    return convert


def docling_converter() -> Callable[[Path], list[int]]:
    """Plain Docling has encoded every picture by the time it returns. Writing them out is not counted."""
    from docling.document_converter import DocumentConverter

    converter = DocumentConverter()

    def convert(path: Path) -> list[int]:
        document = converter.convert(path).document
        document.export_to_markdown()
        return [len(str(picture.image.uri)) * 3 // 4 for picture in document.pictures if picture.image]

    return convert


def peak_megabytes() -> float:
    """Linux's own figure. The one from getrusage starts at the parent's peak."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure_here(engine: str, small: Path, path: Path) -> None:
    convert = docling_converter() if engine == "docling" else docsaga_converter()
    convert(small)
    baseline, started = peak_megabytes(), time.process_time()
    sizes = convert(path)
    seconds, peak = time.process_time() - started, peak_megabytes()
    figures = {"seconds": seconds, "added": peak - baseline, "peak": peak, "pictures": len(sizes), "bytes": sum(sizes)}
    print(json.dumps(figures))


def measure(engine: str, small: Path, path: Path) -> dict[str, float]:
    command = [sys.executable, __file__, "--here", engine, str(small), str(path)]
    figures: dict[str, float] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return figures


def photo_deck(folder: Path) -> None:
    small, path = folder / "small.pptx", folder / "photo.pptx"
    deck(small, [photo(0, 40, 30)])
    deck(path, [photo(0, 4000, 3000)] * 5)
    results = {engine: measure(engine, small, path) for engine in ("docling", "docsaga")}
    for engine, found in results.items():
        stored = f"{found['pictures']} pictures of {found['bytes'] / 1e6:.1f} MB in all"
        print(f"photo-deck, {engine}: {found['seconds']:.3f} s, {stored}")
    print(f"photo-deck: {results['docling']['seconds'] / results['docsaga']['seconds']:.0f} times as fast")


def growth(case: str, folder: Path) -> None:
    make, count = GROWTH[case]
    make(folder / "small", 2)
    results = []
    for size in (count, 10 * count):
        make(folder / "input", size)
        results.append(found := measure("docsaga", folder / "small", folder / "input"))
        print(f"{case}, {size}: {found['seconds']:.2f} s, {found['added']:.0f} MB added, {found['peak']:.0f} MB peak")
    time_factor, memory_factor = (results[1][name] / results[0][name] for name in ("seconds", "peak"))
    print(f"{case}: 10 times the input takes {time_factor:.1f} times the time and {memory_factor:.1f} times the peak")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--here"]:
        measure_here(sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for name in sys.argv[1:] or ["photo-deck", *GROWTH]:
                photo_deck(Path(scratch)) if name == "photo-deck" else growth(name, Path(scratch))
