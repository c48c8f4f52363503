"""Real, distinct documents from a seed, each with what its client will ask. Office files are stamped from templates."""

import io
import random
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
UNDELIVERABLE = "undeliverable"
"""Ends the id of a document whose Markdown one cloud refuses for good."""

_PLACEHOLDER = "PLACEHOLDER"
_KINDS = {"docx": 44, "xlsx": 22, "pptx": 22, "pdf": 4, "empty": 1, "corrupt": 3, UNDELIVERABLE: 4}
_STORIES = {
    ("submit",): 60,
    ("submit", "reconvert"): 7,
    ("submit", "reconvert", "delete"): 3,
    ("submit", "cancel"): 7,
    ("submit", "cancel", "retry"): 8,
    ("submit", "delete"): 8,
    ("submit", "cancel", "retry", "delete"): 3,
    ("submit", "delete", "submit"): 4,
}


class Document(NamedTuple):
    id: str
    name: str
    content: bytes
    text: str
    pictures: list[bytes]
    doomed: bool
    """It can never complete."""
    story: list[tuple[str, float]]
    """Each action, and the pause between the last answer and it."""


def documents(seed, count):
    chance = random.Random(f"documents {seed}")
    kinds, stories = _draw(chance, _KINDS, count), _draw(chance, _STORIES, count)
    return [_document(chance, number, *pair) for number, pair in enumerate(zip(kinds, stories, strict=True))]


def _draw(chance, weights, count):
    """Each at least once, so that a short run lacks nothing."""
    drawn = [*weights, *chance.choices(list(weights), list(weights.values()), k=count)][:count]
    return chance.sample(drawn, count)


def _document(chance, number, kind, actions):
    text = f"{PRIVATE_WORDS} of document {number:05} are {chance.getrandbits(64):016x}"
    extension = kind if kind in ("xlsx", "pptx", "pdf") else "docx"
    pictures = [] if kind == "pdf" else [_noise(chance) for _ in range(chance.choice((1, 1, 1, 1, 2, 3)))]
    content = _pdf(text) if kind == "pdf" else _stamp(extension, text, pictures)
    content = {"empty": b"", "corrupt": content[: len(content) // 2]}.get(kind, content)
    story = [(action, chance.choice((0, 0.3, 1, 3)) * (3 if action == "retry" else 1)) for action in actions]
    doomed = kind in ("empty", "corrupt", UNDELIVERABLE)
    # Names repeat, as they do in life.
    return Document(f"d{number:05}-{kind}", f"report {number % 7}.{extension}", content, text, pictures, doomed, story)


def _noise(chance):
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
