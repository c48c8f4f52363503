"""Real, distinct files, each with what its conversion must show. Office files are stamped from templates."""

import io
import math
import zipfile
from functools import cache
from typing import NamedTuple

import docx
import openpyxl
import pptx
from openpyxl.drawing.image import Image as SheetPicture
from PIL import Image

from tests.documents import picture

PRIVATE_WORDS = "Confidential words"
UNDELIVERABLE, UNREVISABLE, POISONOUS = "undeliverable", "unrevisable", "poisonous"
"""One cloud refuses its Markdown; or that of any revision but the first; or its command kills every worker."""

_FAILS_FROM = {"empty": 1, "corrupt": 1, "taken": 1, UNDELIVERABLE: 1, POISONOUS: 1, UNREVISABLE: 2}
_PLACEHOLDER = "PLACEHOLDER"


class File(NamedTuple):
    content: bytes
    text: str
    pictures: tuple[bytes, ...]
    fails_from: float
    """The first revision that can never complete."""

    def is_in(self, content):
        return self.text.encode() in content or content in self.pictures or (content == self.content != b"")


def make_file(chance, extension, kind):
    text = f"{PRIVATE_WORDS} of this {kind} file are {chance.getrandbits(64):016x}"
    pictures = () if extension == "pdf" else tuple(noise(chance) for _ in range(chance.choice((1, 1, 1, 1, 2, 3))))
    content = _pdf(text) if extension == "pdf" else _stamp(extension, text, pictures)
    content = {"empty": b"", "corrupt": content[: len(content) // 2]}.get(kind, content)
    return File(content, text, pictures, _FAILS_FROM.get(kind, math.inf))


def noise(chance):
    content = io.BytesIO()
    Image.frombytes("RGB", (8, 8), chance.randbytes(192)).save(content, "PNG")
    return content.getvalue()


def _stamp(extension, text, pictures):
    replacements = {picture(number): content for number, content in enumerate(pictures)}
    stamped = io.BytesIO()
    with zipfile.ZipFile(stamped, "w") as package:
        for name, part in _template(extension, len(pictures)).items():
            part = replacements.get(part) or part.replace(_PLACEHOLDER.encode(), text.encode())
            package.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)
    return stamped.getvalue()


@cache
def _template(extension, pictures):
    make = {"docx": _word, "xlsx": _workbook, "pptx": _deck}[extension]
    saved = io.BytesIO()
    make([io.BytesIO(picture(number)) for number in range(pictures)]).save(saved)
    with zipfile.ZipFile(saved) as package:
        return {name: package.read(name) for name in package.namelist()}


def _word(pictures):
    document = docx.Document()
    # The library's hundreds of unused styles would be most of the work of converting it.
    for style in list(document.styles):
        if style.name != "Normal":
            style.delete()
    for key, relation in list(document.part.rels.items()):
        if relation.reltype.endswith("stylesWithEffects"):
            del document.part.rels[key]
    document.add_paragraph(_PLACEHOLDER)
    for each in pictures:
        document.add_picture(each)
    return document


def _workbook(pictures):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Note", "Amount"])
    workbook.active.append([_PLACEHOLDER, 12])
    for number, each in enumerate(pictures):
        workbook.active.add_image(SheetPicture(each), f"A{4 + number}")
    return workbook


def _deck(pictures):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    for layout in list(deck.slide_layouts):
        if not layout.used_by_slides:
            deck.slide_layouts.remove(layout)
    slide.shapes.title.text = _PLACEHOLDER
    for number, each in enumerate(pictures):
        slide.shapes.add_picture(each, 0, 2_000_000 + 500_000 * number)
    return deck


def _pdf(text):
    drawing = f"BT /F 11 Tf 72 700 Td ({text}) Tj ET"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F {font}>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    ]
    body, index = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{body}{index}trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()
