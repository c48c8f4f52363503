"""Word documents that are large in one way each."""

import zipfile
from io import BytesIO

import docx

from benchmarks.growth.inputs import SENTENCE, packed, photo, repeated, saved, sized
from docsaga.participants.convert.office.markup import R, W

NAMESPACES = f'xmlns:w="{W[1:-1]}" xmlns:r="{R[1:-1]}"'
PART_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.{}+xml"


def _document(body: str, **contents: str) -> bytes:
    """python-docx's empty document with this body. Each keyword names a part, and gives what is added to it."""
    with zipfile.ZipFile(BytesIO(saved(docx.Document()))) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist() if not name.endswith(".jpeg")}

    def append(part: str, content: str) -> None:
        start, _, end = parts[part].rpartition("</")
        parts[part] = f"{start}{content}</{end}"

    parts["word/document.xml"] = f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>"
    for kind, content in contents.items():
        if (name := f"word/{kind}.xml") not in parts:
            parts[name] = f"<w:{kind} {NAMESPACES}></w:{kind}>"
            append("[Content_Types].xml", f'<Override PartName="/{name}" ContentType="{PART_TYPE.format(kind)}"/>')
            append(
                "word/_rels/document.xml.rels", f'<Relationship Id="{kind}" Type="{R[1:-1]}/{kind}" Target="/{name}"/>'
            )
        append(name, content)
    return packed(parts)


def _run(text: str, properties: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def _paragraph(runs: str = _run(SENTENCE), properties: str = "") -> str:
    return f"<w:p><w:pPr>{properties}</w:pPr>{runs}</w:p>"


def _table(rows: str, columns: int) -> str:
    grid = '<w:gridCol w:w="1000"/>' * columns
    return f"<w:tbl><w:tblGrid>{grid}</w:tblGrid>{rows}</w:tbl>{_paragraph()}"


def _cell(properties: str = "", text: str = "Cell {n}") -> str:
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{_paragraph(_run(text))}</w:tc>"


@sized(100, "docx")
def word_pages(count: int) -> bytes:
    """A page is six paragraphs, a short list and a small table."""
    prose = _paragraph(_run(SENTENCE * 4) + _run("Checked.", "<w:b/>"))
    item = _paragraph(properties='<w:pStyle w:val="ListNumber"/>')
    return _document(repeated(prose * 6 + item * 3 + _table(f"<w:tr>{_cell() * 4}</w:tr>" * 3, 4), count))


@sized(100, "docx")
def word_pictures(count: int) -> bytes:
    document = docx.Document()
    for number in range(count):
        document.add_paragraph(f"Figure {number}").add_run().add_picture(photo(number))
    return saved(document)


@sized(500, "docx")
def word_merged_rows(count: int) -> bytes:
    starts, goes_on, wide = (
        _cell('<w:vMerge w:val="restart"/>'),
        _cell("<w:vMerge/>", ""),
        _cell('<w:gridSpan w:val="2"/>'),
    )
    pair = f"<w:tr>{starts}{wide}</w:tr><w:tr>{goes_on}{_cell() * 2}</w:tr>"
    return _document(_table(repeated(pair, count // 2), 3))


@sized(500, "docx")
def word_lists(count: int) -> bytes:
    """Each is nine levels deep, and starts anew."""
    level = '<w:lvl w:ilvl="{0}"><w:start w:val="1"/><w:numFmt w:val="decimal"/><w:lvlText w:val="%{1}."/></w:lvl>'
    levels = "".join(level.format(depth, depth + 1) for depth in range(9))
    numbering = repeated(f'<w:abstractNum w:abstractNumId="10{{n}}">{levels}</w:abstractNum>', count // 9 + 1)
    numbering += repeated('<w:num w:numId="10{n}"><w:abstractNumId w:val="10{n}"/></w:num>', count // 9 + 1)
    place = '<w:numPr><w:ilvl w:val="{}"/><w:numId w:val="10{{n}}"/></w:numPr>'
    items = "".join(_paragraph(properties=place.format(depth)) for depth in range(9))
    return _document(repeated(items, count // 9 + 1), numbering=numbering)


@sized(400, "docx")
def word_styles(count: int) -> bytes:
    style = '<w:style w:styleId="s{n}"><w:name w:val="s{n}"/><w:basedOn w:val="Quote"/><w:rPr><w:b/></w:rPr></w:style>'
    return _document(repeated(_paragraph(properties='<w:pStyle w:val="s{n}"/>'), count), styles=repeated(style, count))


def _with_notes(count: int, kind: str) -> bytes:
    body = _paragraph(f'{_run(SENTENCE)}<w:r><w:{kind}Reference w:id="{{n}}"/></w:r>')
    notes = repeated(f'<w:{kind} w:id="{{n}}">{_paragraph()}</w:{kind}>', count)
    return _document(repeated(body, count), **{f"{kind}s": notes})


@sized(500, "docx")
def word_footnotes(count: int) -> bytes:
    return _with_notes(count, "footnote")


@sized(300, "docx")
def word_comments(count: int) -> bytes:
    return _with_notes(count, "comment")


@sized(500, "docx")
def word_changes(count: int) -> bytes:
    """With hidden text too."""
    deleted = '<w:del w:id="1{n}" w:author="Ada"><w:r><w:delText>old</w:delText></w:r></w:del>'
    inserted = f'<w:ins w:id="2{{n}}" w:author="Ada">{_run("new")}</w:ins>'
    return _document(repeated(_paragraph(_run(SENTENCE) + deleted + inserted + _run("hidden", "<w:vanish/>")), count))


@sized(500, "docx")
def word_links(count: int) -> bytes:
    """Fields, all in one paragraph, among runs of other formats."""
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    code = '<w:r><w:instrText>HYPERLINK "https://example.org/{n}"</w:instrText></w:r>'
    link = mark("begin") + code + mark("separate") + _run("page {n}") + mark("end")
    others = _run(" and ", "<w:i/>") + _run("2 ", '<w:vertAlign w:val="superscript"/>')
    return _document(_paragraph(repeated(link + others, count)))
