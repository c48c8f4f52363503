"""Reads a binary Excel workbook. office-oxide gives its cells, and the package tells what else it holds."""

import posixpath
from io import BytesIO

from docsaga.participants.convert.legacy import oxide
from docsaga.participants.convert.legacy.oxide_sheets import sheet_blocks
from docsaga.participants.convert.model import Image, Paragraph
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office.markup import A, first
from docsaga.participants.convert.office.package import ROOT, Package
from docsaga.participants.convert.readers import Context, Reading, engine_name


def read_xlsb(content: bytes, context: Context) -> Reading:
    package = Package(BytesIO(content), context.settings)
    sheets = oxide.sections_of(content, "xlsx")
    blocks = list(sheet_blocks(content, sheets, context))
    parts = package.related(package.part_of(ROOT, "officeDocument"), "worksheet", "chartsheet")
    drawings = [drawing for part in parts for drawing in package.related(part, "drawing")]
    pictures = list(dict.fromkeys(picture for drawing in drawings for picture in package.related(drawing, "image")))
    trees = map(package.parse, drawings)
    has_hidden = any(sheet.get("hidden") for sheet in sheets)
    not_read = {
        "comments": any(package.related(part, "comments", "threadedComment") for part in parts),
        "links": any(link.kind == "hyperlink" for part in parts for link in package.relationships(part).values()),
        "charts": any(package.related(drawing, "chart", "chartEx") for drawing in drawings),
        "text boxes": any(tree is not None and first(tree, f"{A}t") is not None for tree in trees),
        "pictures, which may be on a hidden sheet": bool(pictures) and has_hidden,
    }
    for what in filter(not_read.get, not_read):
        context.notices.add(Loss.CONTENT_NOT_READ, what)
    if any(package.related(part, "oleObject", "package") for part in parts):
        context.notices.add(Loss.EMBEDDED_FILE)
    for part in [] if has_hidden else pictures:
        if picture := package.read(part):
            blocks.append(Paragraph(Image(context.pictures.keep(picture, "", posixpath.splitext(part)[1][1:]))))
        else:
            context.notices.add(Loss.PART_MISSING)
    return blocks, engine_name("office-oxide")
