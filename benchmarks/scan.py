"""usage: python -m benchmarks.scan FILE [PAGES]

Writes a dense scan of 300 pages, or as many as are given.
Each page is a 200 dpi JPEG of about 650 words, and starts with "Sheet N of the survey".
"""

import random
import sys
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

import pypdfium2
from PIL import Image
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

VOCABULARY = (
    "the survey team measured northern boundary again and recorded result in field book orchard lies on slope above "
    "river catches morning sun for most of year its oldest trees were planted to shelter younger rows from wind"
)
DOTS_PER_INCH = 200
LINES, LINE_CHARACTERS = 46, 85


def scanned_page(number: int, lines: int) -> BytesIO:
    generator, words = random.Random(number), VOCABULARY.split()
    canvas = Canvas(typed := BytesIO(), pagesize=A4)
    canvas.setFont("Times-Roman", 12)
    canvas.drawString(72, 780, f"Sheet {number} of the survey")
    for row in range(lines):
        line = generator.choice(words)
        while len(line) < LINE_CHARACTERS:
            line += f" {generator.choice(words)}"
        canvas.drawString(72, 750 - 15 * row, line)
    canvas.save()
    picture = pypdfium2.PdfDocument(typed.getvalue())[0].render(scale=DOTS_PER_INCH / 72, grayscale=True).to_pil()
    askew = picture.rotate(generator.uniform(-0.5, 0.5), Image.Resampling.BICUBIC, fillcolor=255)
    askew.save(encoded := BytesIO(), "JPEG", quality=70)
    return encoded


def scan(numbers: Iterable[int], lines: int = LINES) -> bytes:
    canvas = Canvas(content := BytesIO(), pagesize=A4, invariant=True)
    for number in numbers:
        canvas.drawImage(ImageReader(scanned_page(number, lines)), 0, 0, *A4)
        canvas.showPage()
    canvas.save()
    return content.getvalue()


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(scan(range(1, 1 + (int(sys.argv[2]) if sys.argv[2:] else 300))))
