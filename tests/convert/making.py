"""Builds small documents, and reads the Markdown back as a renderer would."""

import re
import zipfile
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile

import pytest
from lxml import html
from markdown_it import MarkdownIt
from PIL import Image
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Paragraph

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import RefusedError

FILES = Path(__file__).parent / "files"
EXAMPLES = Path(__file__).parents[2] / "examples" / "documents"
OPEN_XML = "http://schemas.openxmlformats.org"
NAMESPACES = " ".join(
    f'xmlns:{prefix}="{uri}"'
    for prefix, uri in {
        "a": f"{OPEN_XML}/drawingml/2006/main",
        "a14": "http://schemas.microsoft.com/office/drawing/2010/main",
        "c": f"{OPEN_XML}/drawingml/2006/chart",
        "dgm": f"{OPEN_XML}/drawingml/2006/diagram",
        "m": f"{OPEN_XML}/officeDocument/2006/math",
        "mc": f"{OPEN_XML}/markup-compatibility/2006",
        "o": "urn:schemas-microsoft-com:office:office",
        "p": f"{OPEN_XML}/presentationml/2006/main",
        "r": f"{OPEN_XML}/officeDocument/2006/relationships",
        "v": "urn:schemas-microsoft-com:vml",
        "w": f"{OPEN_XML}/wordprocessingml/2006/main",
        "wp": f"{OPEN_XML}/drawingml/2006/wordprocessingDrawing",
        "xdr": f"{OPEN_XML}/drawingml/2006/spreadsheetDrawing",
    }.items()
)
MARKUP_LOOKALIKES = [
    "<script>alert(1)</script> and <img src=x>",
    "# not a heading",
    "1. not a list",
    "- not a bullet",
    "> not a quotation",
    "[not](http://a.invalid) a ![picture](x.png)",
    "2*3*4, __init__, `ticks`, ~~tildes~~ and a\\b",
    "a | b &amp; c",
]


def convert(content, progress=lambda done, total: None, name="input", **settings):
    with SpooledTemporaryFile() as source:
        source.write(content)
        return Converter(ConvertSettings(**{"pdf_engine": "basic", **settings})).convert(source, name, progress)


def convert_unmarked(content, **options):
    """For tests that are not about pages."""
    conversion = convert(content, **options)
    return conversion._replace(markdown=re.sub(r"(?m)^<!-- page \d+ -->\n\n", "", conversion.markdown))


def refusal(content, **settings):
    with pytest.raises(RefusedError) as raised:
        convert(content, **settings)
    assert not raised.value.acted
    return raised.value


def codes(conversion):
    return [warning.code for warning in conversion.warnings]


def stored(conversion):
    return [picture.content for picture in conversion.pictures]


def rendered(markdown):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    return html.fragment_fromstring(page, create_parent="div")


def texts(markdown, *tags):
    return [element.text_content().strip() for element in rendered(markdown).iter(*tags)]


def image(colour="red", kind="PNG", size=(40, 30), mode="RGB"):
    encoded = BytesIO()
    Image.new("RGB", size, colour).convert(mode).save(encoded, kind)
    return encoded.getvalue()


def saved(document):
    stream = BytesIO()
    document.save(stream)
    return stream.getvalue()


def pack(parts):
    stream = BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return stream.getvalue()


def unpack(content):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def xml(tag, content="", attributes=""):
    return f"<{tag} {NAMESPACES} {attributes}>{content}</{tag}>"


def relationships(**links):
    """Each link is `identifier=(kind, target)`. A target with a colon in it is external."""
    entries = "".join(
        f'<Relationship Id="{identifier}" Type="{OPEN_XML}/officeDocument/2006/relationships/{kind}" '
        f'Target="{target}" TargetMode="{"External" if ":" in target else "Internal"}"/>'
        for identifier, (kind, target) in links.items()
    )
    return f'<Relationships xmlns="{OPEN_XML}/package/2006/relationships">{entries}</Relationships>'


def package(main, main_type, content, links, parts):
    folder, name = main.split("/")
    declaration = f'<Override PartName="/{main}" ContentType="application/vnd.openxmlformats-officedocument.{main_type}'
    return pack(
        {
            "[Content_Types].xml": f'<Types>{declaration}.main+xml"/></Types>',
            "_rels/.rels": relationships(main=("officeDocument", main)),
            main: content,
            f"{folder}/_rels/{name}.rels": relationships(**links),
            **{f"{folder}/{name}": part for name, part in (parts or {}).items()},
        }
    )


def word(body, parts=None, **links):
    return package(
        "word/document.xml", "wordprocessingml.document", xml("w:document", f"<w:body>{body}</w:body>"), links, parts
    )


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*pieces):
    return "<w:p>" + "".join(piece if piece.startswith("<") else run(piece) for piece in pieces) + "</w:p>"


def table(*rows):
    cells = ["".join(f"<w:tc>{c if c.startswith('<') else paragraph(c)}</w:tc>" for c in row) for row in rows]
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def drawing(content='<a:blip r:embed="picture"/>', alt="", placement="inline"):
    frame = f'<wp:docPr id="1" name="" descr="{alt}"/><a:graphic><a:graphicData>{content}</a:graphicData></a:graphic>'
    return f"<w:r><w:drawing><wp:{placement}>{frame}</wp:{placement}></w:drawing></w:r>"


def with_picture(content, name="picture.png", alt=""):
    return word(paragraph(drawing(alt=alt)), {name: content}, picture=("image", name))


def pdf(*pages, **options):
    """Each page is a function that draws on a ReportLab canvas."""
    stream = BytesIO()
    canvas = Canvas(stream, invariant=True, **options)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def typed(*lines, top=700, step=40):
    def draw(canvas):
        for number, line in enumerate(lines):
            canvas.drawString(72, top - step * number, line)

    return draw


def lines_at(canvas, left, top, lines, font="Helvetica", size=10, step=12):
    """`top` is the first baseline."""
    canvas.setFont(font, size)
    for number, line in enumerate(lines):
        canvas.drawString(left, top - step * number, line)


def prose_at(canvas, left, top, width, text, **style):
    """Draws a wrapped paragraph, and returns where it ends."""
    flowing = Paragraph(text, ParagraphStyle("text", **{"fontSize": 10, "leading": 12, **style}))
    flowing.drawOn(canvas, left, bottom := top - flowing.wrapOn(canvas, width, 1000)[1])
    return bottom
