"""Writes a dense scan, and measures OCR on it.

usage: python -m benchmarks.scan FILE [PAGES]     write a scan of 300 pages, or as many as are given
       python -m benchmarks.scan                  CPU seconds for a page, with the OCR engine that this machine has

Each page is a 200 dpi JPEG of about 650 words, and starts with "Sheet N of the survey".
"""

import os
import random
import sys
from io import BytesIO
from pathlib import Path

import pypdfium2
from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings

VOCABULARY = (
    "the survey team measured northern boundary again and recorded result in field book orchard lies on slope above "
    "river catches morning sun for most of year its oldest trees were planted to shelter younger rows from wind"
)
DOTS_PER_INCH = 200
LINES, LINE_CHARACTERS = 46, 85
MEASURED_PAGES = 3


def scanned_page(number: int) -> BytesIO:
    generator, words = random.Random(number), VOCABULARY.split()
    canvas = Canvas(typed := BytesIO(), pagesize=A4)
    canvas.setFont("Times-Roman", 12)
    canvas.drawString(72, 780, f"Sheet {number} of the survey")
    for row in range(LINES):
        line = generator.choice(words)
        while len(line) < LINE_CHARACTERS:
            line += f" {generator.choice(words)}"
        canvas.drawString(72, 750 - 15 * row, line)
    canvas.save()
    picture = pypdfium2.PdfDocument(typed.getvalue())[0].render(scale=DOTS_PER_INCH / 72, grayscale=True).to_pil()
    askew = picture.rotate(generator.uniform(-0.5, 0.5), Image.Resampling.BICUBIC, fillcolor=255)
    askew.save(encoded := BytesIO(), "JPEG", quality=70)
    return encoded


def scan(pages: int) -> bytes:
    canvas = Canvas(content := BytesIO(), pagesize=A4, invariant=True)
    for number in range(1, pages + 1):
        canvas.drawImage(ImageReader(scanned_page(number)), 0, 0, *A4)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def measure() -> None:
    converter = Converter(ConvertSettings(pdf_engine="basic"))
    converter.convert(BytesIO(scan(1)), "scan.pdf", lambda done, total: None)  # So that imports are not counted.
    source = BytesIO(scan(MEASURED_PAGES))
    started = sum(os.times()[:4])
    conversion = converter.convert(source, "scan.pdf", lambda done, total: None)
    print(f"{conversion.engine}: {(sum(os.times()[:4]) - started) / MEASURED_PAGES:.2f} CPU seconds a page")


if __name__ == "__main__":
    if sys.argv[1:]:
        Path(sys.argv[1]).write_bytes(scan(int(sys.argv[2]) if sys.argv[2:] else 300))
    else:
        measure()
