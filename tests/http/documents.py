"""Files that are made for one test."""

import io
import struct
import zipfile

import docx
import pptx
from PIL import Image

EMF = struct.pack("<10i", 1, 88, 0, 0, 99, 99, 0, 0, 2540, 2540) + b" EMF" + bytes(44)


def word_file(paragraphs=(), pictures=()):
    """Each picture is the bytes of a file, in any format."""
    document, stand_ins = docx.Document(), {}
    for text in paragraphs:
        document.add_paragraph(text)
    for index, picture in enumerate(pictures):
        stand_ins[png(index)] = picture
        document.add_picture(io.BytesIO(png(index)))
    document.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(finished := io.BytesIO(), "w") as target:
        for name in source.namelist():
            content = source.read(name)
            target.writestr(name, stand_ins.get(content, content))
    return finished.getvalue()


def slides(title):
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = title
    deck.save(finished := io.BytesIO())
    return finished.getvalue()


def png(number):
    Image.new("RGB", (40, 30), (number % 256, number // 256, 160)).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()
