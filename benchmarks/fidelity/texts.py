"""A Word document with every feature that the manual promises for one."""

import re
from collections.abc import Callable
from html import escape
from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.shared import Inches
from docx.table import Table
from docx.text.paragraph import Paragraph
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from benchmarks.fidelity.features import (
    ESCAPED_LOOKALIKE,
    LOOKALIKE,
    Expected,
    Generated,
    Words,
    add_features,
    exactly,
    picture,
    shown_picture,
    table,
)
from docsaga.participants.convert.office import markup

PREFIXES = {name.lower(): getattr(markup, name) for name in ("W", "R", "M", "A", "C", "WP", "V")} | {"o": markup.OFFICE}
NAMESPACES = " ".join(f'xmlns:{prefix}="{name[1:-1]}"' for prefix, name in PREFIXES.items())
PART_TYPE = "application/vnd.openxmlformats-officedocument.{}+xml"
DIAGRAM_DRAWING = "http://schemas.microsoft.com/office/drawing/2008/diagram"
DRAWING_RELATIONSHIP = "http://schemas.microsoft.com/office/2007/relationships/diagramDrawing"
DRAWING_TYPE = "application/vnd.ms-office.drawingml.diagramDrawing+xml"
DIAGRAM_PARTS = (
    ("dm", "diagramData", "diagramData", "dataModel"),
    ("lo", "diagramLayout", "diagramLayout", "layoutDef"),
    ("qs", "diagramQuickStyle", "diagramStyle", "styleDef"),
    ("cs", "diagramColors", "diagramColors", "colorsDef"),
)
"""The attribute that refers to each, its relationship, its content type and its root."""
CHANGE = 'w:author="Ada" w:date="2021-03-04T09:30:00Z"'
FLOATING = (
    '<wp:anchor distT="0" distB="0" distL="0" distR="0" simplePos="0" relativeHeight="1" behindDoc="0" locked="0" '
    'layoutInCell="1" allowOverlap="0"><wp:simplePos x="0" y="0"/><wp:positionH relativeFrom="column"><wp:posOffset>0'
    '</wp:posOffset></wp:positionH><wp:positionV relativeFrom="paragraph"><wp:posOffset>250000</wp:posOffset>'
    '</wp:positionV><wp:extent cx="914400" cy="609600"/><wp:wrapTopAndBottom/><wp:docPr id="800" name="Floating"/>{}'
    "</wp:anchor>"
)


class Text:
    """python-docx, and the markup for which it has no method."""

    def __init__(self) -> None:
        self.document = docx.Document()
        self._list_count = 100

    def add(self, *pieces: str, properties: str = "", style: str | None = None) -> Paragraph:
        """A piece is markup, or else plain text."""
        paragraph = self.document.add_paragraph(style=style)
        paragraph._p.get_or_add_pPr().extend(_elements(properties))
        paragraph._p.extend(_elements("".join(each if each.startswith("<") else run(each) for each in pieces)))
        return paragraph

    def table(self, rows: list[list[str]]) -> Table:
        added: Table = self.document.add_table(len(rows), len(rows[0]), "Table Grid")
        for row, texts in zip(added.rows, rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
        return added

    def part(self, name: str, kind: str, content_type: str, content: bytes) -> str:
        """Returns the id of the relationship to it."""
        part = Part(PackURI(f"/word/{name}"), content_type, content, self.document.part.package)
        return self.document.part.relate_to(part, kind if ":" in kind else f"{markup.R[1:-1]}/{kind}")

    def new_list(self, *levels: tuple[str, str]) -> Callable[[int], str]:
        """Takes each level's number format and label. What it returns gives the properties of an item."""
        self._list_count = number = self._list_count + 1
        definitions = "".join(
            f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{label}"/>'
            f'<w:pPr><w:ind w:left="{720 * (level + 1)}" w:hanging="360"/></w:pPr></w:lvl>'
            for level, (kind, label) in enumerate(levels)
        )
        numbering = self.document.part.numbering_part.element
        numbering[:0] = _elements(f'<w:abstractNum w:abstractNumId="{number}">{definitions}</w:abstractNum>')
        numbering.extend(_elements(f'<w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'))
        return lambda level: f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>'


def _elements(content: str) -> list[Any]:
    return list(parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))


def run(text: str, properties: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def field(instruction: str, definition: str = "", result: str = "") -> str:
    mark = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    code = f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
    form = definition and f'<w:ffData><w:name w:val=""/><w:enabled/>{definition}</w:ffData>'
    return mark("begin", form) + code + (result and mark("separate", "") + run(result)) + mark("end", "")


def _inline(text: Text, words: Words, saved: str, shown: str, never: tuple[str, ...] = ()) -> Expected:
    """Something in the middle of a line."""
    before, after = words.phrase(), words.one()
    text.add(f"{before} ", saved, f" {after}.")
    return exactly(f"{before} {shown} {after}.".replace("  ", " "), never=never)


def _formatted(text: Text, words: Words, properties: str, shown: str) -> Expected:
    word = words.one()
    return _inline(text, words, run(word, properties), shown.format(word))


def headings(text: Text, words: Words) -> Expected:
    titles = [words.phrase() for _ in range(3)]
    for level, title in enumerate(titles, 1):
        text.add(title, style=f"Heading {level}")
        text.add(words.sentence(20))
    return Expected([r"(?m)^(#+) {}\n\n.*\n\n\1# {}\n\n.*\n\n\1## {}$".format(*titles)])


def outline_level(text: Text, words: Words) -> Expected:
    text.add(run(title := words.phrase(), '<w:b/><w:sz w:val="28"/>'), properties='<w:outlineLvl w:val="0"/>')
    text.add(words.sentence(20))
    return exactly(f"# {title}\n")


def numbered_heading(text: Text, words: Words) -> Expected:
    text.add(title := words.phrase(), properties=text.new_list(("upperRoman", "%1."))(0), style="Heading 1")
    text.add(words.sentence(20))
    return exactly(f"# I. {title}\n")


def paragraphs(text: Text, words: Words) -> Expected:
    first, second = words.sentence(45), words.sentence(45)
    text.add(first)
    text.add(second)
    return exactly(f"\n{first}\n\n{second}\n")


def line_break(text: Text, words: Words) -> Expected:
    text.add(first := words.phrase(), "<w:r><w:br/></w:r>", second := words.phrase())
    return exactly(f"{first} \n{second}")


def bold(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:b/>", "**{}**")


def italic(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:i/>", "*{}*")


def underlined(text: Text, words: Words) -> Expected:
    return _formatted(text, words, '<w:color w:val="800000"/><w:u w:val="single"/>', "{}")


def struck(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:strike/>", "~~{}~~")


def struck_twice(text: Text, words: Words) -> Expected:
    return _formatted(text, words, "<w:dstrike/>", "~~{}~~")


def superscript(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("10") + run("4", '<w:vertAlign w:val="superscript"/>'), "10<sup>4</sup>")


def subscript(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("CO") + run("2", '<w:vertAlign w:val="subscript"/>'), "CO<sub>2</sub>")


def raised_by_a_distance(text: Text, words: Words) -> Expected:
    return _inline(text, words, run("10") + run("6", '<w:position w:val="8"/><w:sz w:val="16"/>'), "10<sup>6</sup>")


def symbol_font(text: Text, words: Words) -> Expected:
    return _inline(
        text, words, run("5 ") + run("m", '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>') + run("g"), "5 μg"
    )


def wingdings(text: Text, words: Words) -> Expected:
    return _inline(text, words, '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>', "✓")


def symbol_field(text: Text, words: Words) -> Expected:
    return _inline(text, words, field(r'SYMBOL 179 \f "Symbol" \s 11'), "≥")


def other_scripts(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(shown := "Пруд, λίμνη, źródło, “12 €” – ½"), shown)


def markup_lookalikes(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(LOOKALIKE), ESCAPED_LOOKALIKE)


def link(text: Text, words: Words) -> Expected:
    label, address = words.one(), f"https://example.org/{words.one()}?a=1"
    identifier = text.document.part.relate_to(address, f"{markup.R[1:-1]}/hyperlink", is_external=True)
    return _inline(text, words, f'<w:hyperlink r:id="{identifier}">{run(label)}</w:hyperlink>', f"[{label}]({address})")


def internal_link(text: Text, words: Words) -> Expected:
    target = '<w:bookmarkStart w:id="1" w:name="here"/><w:bookmarkEnd w:id="1"/>'
    return _inline(
        text, words, f'{target}<w:hyperlink w:anchor="here">{run(label := words.one())}</w:hyperlink>', label
    )


def bullets(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("bullet", "•"), ("bullet", "◦")), [words.phrase() for _ in range(4)]
    for level, each in zip((0, 1, 1, 0), items, strict=True):
        text.add(each, properties=item(level))
    return exactly("- {}\n  - {}\n  - {}\n- {}\n".format(*items))


def numbered_list(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("decimal", "%1.")), [words.phrase() for _ in range(3)]
    for each in items[:2]:
        text.add(each, properties=item(0))
    text.add(between := words.sentence())
    text.add(items[2], properties=item(0))
    return exactly("1. {}\n2. {}\n\n{between}\n\n3. {}\n".format(*items, between=between))


def list_that_restarts(text: Text, words: Words) -> Expected:
    items = [words.phrase() for _ in range(4)]
    for pair in (items[:2], items[2:]):
        item = text.new_list(("decimal", "%1."))
        for each in pair:
            text.add(each, properties=item(0))
    return exactly("1. {}\n2. {}\n\n<!-- -->\n\n1. {}\n2. {}\n".format(*items))


def lettered_list(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("lowerLetter", "(%1)")), [words.phrase() for _ in range(2)]
    for each in items:
        text.add(each, properties=item(0))
    return exactly("- (a) {}\n- (b) {}\n".format(*items))


def legal_numbers(text: Text, words: Words) -> Expected:
    item, items = text.new_list(("decimal", "%1."), ("decimal", "%1.%2")), [words.phrase() for _ in range(3)]
    for level, each in zip((0, 1, 1), items, strict=True):
        text.add(each, properties=item(level))
    return exactly("1. {}\n   - 1.1 {}\n   - 1.2 {}\n".format(*items))


def plain_table(text: Text, words: Words) -> Expected:
    rows = words.grid(words.random.randint(3, 5), words.random.randint(2, 4))
    rows[1][1] = ""
    text.table(rows)
    return exactly(table(rows))


def merged_cells(text: Text, words: Words) -> Expected:
    rows = words.grid(4, 3)
    rows[1][2] = rows[3][0] = ""
    added = text.table(rows)
    added.cell(1, 1).merge(added.cell(1, 2))
    added.cell(2, 0).merge(added.cell(3, 0))
    rows[1][2], rows[3][0] = rows[1][1], rows[2][0]
    return exactly(table(rows))


def nested_table(text: Text, words: Words) -> Expected:
    rows, inner = words.grid(2, 2), words.grid(2, 2)
    nested = text.table(rows).cell(1, 0).add_table(2, 2)
    for top, left in ((0, 0), (0, 1), (1, 0), (1, 1)):
        nested.cell(top, left).text = inner[top][left]
    rows[1][0] = " <br>".join([rows[1][0], *map("; ".join, inner)])
    return exactly(table(rows))


def hidden_row(text: Text, words: Words) -> Expected:
    rows = words.grid(4, 2)
    hidden = text.table(rows).rows[2]
    hidden._tr.get_or_add_trPr().extend(_elements('<w:trHeight w:val="1" w:hRule="exact"/><w:hidden/>'))
    return exactly(table([*rows[:2], rows[3]]), never=rows[2])


def hidden_text(text: Text, words: Words) -> Expected:
    return _inline(text, words, run(secret := words.one(), "<w:vanish/>"), "", never=(secret,))


def tracked_changes(text: Text, words: Words) -> Expected:
    old, new = words.some(2)
    saved = f'<w:del w:id="900" {CHANGE}><w:r><w:delText>{old}</w:delText></w:r></w:del>'
    return _inline(text, words, f'{saved}<w:ins w:id="901" {CHANGE}>{run(new)}</w:ins>', new, never=(old,))


def inline_picture(text: Text, words: Words) -> Expected:
    text.document.add_picture(picture("red"), Inches(1))
    return Expected([shown_picture("red")])


def alt_text(text: Text, words: Words) -> Expected:
    text.document.add_picture(picture("cyan"), Inches(1))._inline.docPr.set("descr", description := words.phrase())
    return exactly(f"![{description}](cyan)")


def floating_picture(text: Text, words: Words) -> Expected:
    inline = text.add(sentence := words.sentence()).add_run().add_picture(picture("green"), Inches(1))._inline
    markup.replace(inline, _elements(FLOATING.format(etree.tostring(inline.graphic, encoding="unicode"))))
    return Expected([rf"{sentence}\s*{shown_picture('green')}|{shown_picture('green')}\s*{sentence}"])


def cropped_picture(text: Text, words: Words) -> Expected:
    inline = text.document.add_picture(picture("blue", "yellow"), Inches(1))._inline
    next(inline.iter(f"{markup.A}blip")).addnext(*_elements('<a:srcRect r="55000"/>'))
    return Expected([shown_picture("blue")], never=("yellow",))


def _note(text: Text, words: Words, kind: str) -> Expected:
    mark, note = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr>{}</w:r>'.format, words.sentence()
    separators = "".join(
        f'<w:{kind} w:type="{name}" w:id="{number}"><w:p><w:r><w:{name}/></w:r></w:p></w:{kind}>'
        for number, name in enumerate(("separator", "continuationSeparator"))
    )
    notes = f'{separators}<w:{kind} w:id="2"><w:p>{mark(f"<w:{kind}Ref/>")}{run(f" {note}")}</w:p></w:{kind}>'
    content = f"<w:{kind}s {NAMESPACES}>{notes}</w:{kind}s>".encode()
    text.part(f"{kind}s.xml", f"{kind}s", PART_TYPE.format(f"wordprocessingml.{kind}s"), content)
    return _inline(text, words, run("word") + mark(f'<w:{kind}Reference w:id="2"/>'), f"word[^{note}]")


def footnote(text: Text, words: Words) -> Expected:
    return _note(text, words, "footnote")


def endnote(text: Text, words: Words) -> Expected:
    return _note(text, words, "endnote")


def comment(text: Text, words: Words) -> Expected:
    paragraph = text.add(sentence := words.sentence())
    text.document.add_comment(paragraph.runs, remark := words.sentence(), "Ada")._comment_elm.attrib.pop(
        f"{markup.W}date"
    )
    return exactly(f"{sentence}[^Ada: {remark}]")


def page_header_and_footer(text: Text, words: Words) -> Expected:
    section, (header, footer) = text.document.sections[0], (words.phrase(), words.phrase())
    section.header.paragraphs[0].text, section.footer.paragraphs[0].text = header, footer
    return Expected([rf"(?s)\A(?!.*{each}.*{each}).*{each}" for each in (header, footer)])


def text_box(text: Text, words: Words) -> Expected:
    boxed, before, after = words.sentence(4), words.phrase(), words.one()
    style = "position:absolute;margin-left:250pt;margin-top:0;width:180pt;height:24pt"
    box = f"<v:textbox><w:txbxContent><w:p>{run(boxed)}</w:p></w:txbxContent></v:textbox>"
    text.add(f"{before} ", f'<w:r><w:pict><v:rect style="{style}">{box}</v:rect></w:pict></w:r>', f"{after}.")
    return exactly(f"{before} {after}.\n\n{boxed}\n")


def word_art(text: Text, words: Words) -> Expected:
    path = f'<v:path textpathok="t"/><v:textpath on="t" fitshape="t" string="{(art := words.phrase())}"/>'
    kind = (
        '<v:shapetype id="_x0000_t136" coordsize="21600,21600" o:spt="136" path="m0,0l21600,0m0,21600l21600,21600e"/>'
    )
    shape = (
        f'{kind}<v:shape type="#_x0000_t136" style="position:absolute;margin-left:250pt;width:150pt;height:20pt">{path}'
    )
    text.add(words.sentence(3), f"<w:r><w:pict>{shape}</v:shape></w:pict></w:r>")
    return exactly(art)


def check_boxes(text: Text, words: Words) -> Expected:
    box = '<w:checkBox><w:sizeAuto/><w:default w:val="0"/>{}</w:checkBox>'.format
    saved = field("FORMCHECKBOX", box("<w:checked/>")) + run(" yes ") + field("FORMCHECKBOX", box("")) + run(" no")
    return _inline(text, words, saved, "☒ yes ☐ no")


def drop_down_list(text: Text, words: Words) -> Expected:
    first, chosen, last = words.some(3)
    entries = "".join(f'<w:listEntry w:val="{each}"/>' for each in (first, chosen, last))
    saved = field("FORMDROPDOWN", f'<w:ddList><w:result w:val="1"/>{entries}</w:ddList>')
    return _inline(text, words, saved, chosen, never=(first, last))


def text_field(text: Text, words: Words) -> Expected:
    return _inline(text, words, field("FORMTEXT", "<w:textInput/>", typed := words.one()), typed)


def content_control(text: Text, words: Words) -> Expected:
    other, chosen = words.some(2)
    entries = "".join(f'<w:listItem w:displayText="{each}" w:value="{each}"/>' for each in (other, chosen))
    saved = f"<w:sdtPr><w:dropDownList>{entries}</w:dropDownList></w:sdtPr><w:sdtContent>{run(chosen)}</w:sdtContent>"
    return _inline(text, words, f"<w:sdt>{saved}</w:sdt>", chosen, never=(other,))


def macro_button(text: Text, words: Words) -> Expected:
    return _inline(text, words, field(f"MACROBUTTON NoMacro {(caption := words.phrase())}"), caption)


def ruby(text: Text, words: Words) -> Expected:
    base, reading = words.some(2)
    sizes = '<w:rubyAlign w:val="center"/><w:hps w:val="10"/><w:hpsRaise w:val="20"/><w:hpsBaseText w:val="22"/>'
    parts = f"<w:rubyPr>{sizes}</w:rubyPr><w:rt>{run(reading)}</w:rt><w:rubyBase>{run(base)}</w:rubyBase>"
    return _inline(text, words, f"<w:r><w:ruby>{parts}</w:ruby></w:r>", f"{base}({reading})")


def drop_cap(text: Text, words: Words) -> Expected:
    sentence = words.sentence(50)
    frame = '<w:framePr w:dropCap="drop" w:lines="3" w:wrap="around" w:vAnchor="text" w:hAnchor="text"/>'
    text.add(run(sentence[0], '<w:position w:val="-11"/><w:sz w:val="110"/>'), properties=frame)
    text.add(sentence[1:])
    return exactly(f"\n{sentence}\n")


def equation(text: Text, words: Words) -> Expected:
    parts = "<m:num><m:r><m:t>a</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den>"
    return _inline(text, words, f"<m:oMath><m:f>{parts}</m:f></m:oMath>", r"$\frac{a}{2}$")


def code_style(text: Text, words: Words) -> Expected:
    style = text.document.styles.add_style("Source Code", WD_STYLE_TYPE.PARAGRAPH)
    style.font.name, style.paragraph_format.space_after = "Courier New", 0
    return _code(words, lambda line: text.add(line, style="Source Code"))


def monospaced_code(text: Text, words: Words) -> Expected:
    font = '<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New"/>'
    return _code(words, lambda line: text.add(run(line, font), properties='<w:spacing w:after="0"/>'))


def _code(words: Words, add: Callable[[str], object]) -> Expected:
    lines = [f"def {words.one()}(x):", f"    return {words.one()}[x] * 2"]
    for line in lines:
        add(line)
    return Expected([r"```\w*\n{}\n{}\n```".format(*map(re.escape, lines))])


def chart(text: Text, words: Words) -> Expected:
    data, (series, first, second) = CategoryChartData(), words.some(3)  # type: ignore[no-untyped-call]
    data.categories = [first, second]
    data.add_series(series, (12, 34))  # type: ignore[no-untyped-call]
    content = data.xml_bytes(XL_CHART_TYPE.COLUMN_CLUSTERED)  # type: ignore[no-untyped-call]
    identifier = text.part("charts/chart1.xml", "chart", PART_TYPE.format("drawingml.chart"), content)
    _graphic(text, markup.C, f'<c:chart r:id="{identifier}"/>', height=1_500_000)
    return exactly(table([["", series], [first, "12"], [second, "34"]]), warning="chart_as_table")


def smart_art(text: Text, words: Words) -> Expected:
    """The outline that Word shows in its text pane, and the drawing that it saves for other programs."""
    items, diagram = words.some(2), f'xmlns:dgm="{markup.DGM[1:-1]}" {NAMESPACES}'
    bodies = [f"<a:bodyPr/><a:p><a:r><a:t>{item}</a:t></a:r></a:p>" for item in items]
    shapes = "".join(
        f'<dsp:sp modelId="{number}"><dsp:spPr><a:xfrm><a:off x="{1400000 * number}" y="0"/>'
        f'<a:ext cx="1300000" cy="500000"/></a:xfrm><a:prstGeom prst="rect"/></dsp:spPr><dsp:txBody>{body}</dsp:txBody>'
        "</dsp:sp>"
        for number, body in enumerate(bodies)
    )
    drawn = f'<dsp:drawing xmlns:dsp="{DIAGRAM_DRAWING}" {NAMESPACES}><dsp:spTree>{shapes}</dsp:spTree></dsp:drawing>'
    drawing = text.part("diagrams/drawing1.xml", DRAWING_RELATIONSHIP, DRAWING_TYPE, drawn.encode())
    points = "".join(f'<dgm:pt modelId="{number}"><dgm:t>{body}</dgm:t></dgm:pt>' for number, body in enumerate(bodies))
    links = "".join(f'<dgm:cxn modelId="1{n}" srcId="9" destId="{n}" srcOrd="{n}" destOrd="0"/>' for n in (0, 1))
    model = (
        f'<dgm:ptLst><dgm:pt modelId="9" type="doc"/>{points}</dgm:ptLst><dgm:cxnLst>{links}</dgm:cxnLst><dgm:extLst>'
        f'<a:ext uri="{DIAGRAM_DRAWING}"><dataModelExt xmlns="{DIAGRAM_DRAWING}" relId="{drawing}"/></a:ext>'
        "</dgm:extLst>"
    )
    references = ""
    for key, kind, content_type, root in DIAGRAM_PARTS:
        content = f"<dgm:{root} {diagram}>{model if key == 'dm' else ''}</dgm:{root}>".encode()
        identifier = text.part(f"diagrams/{kind}.xml", kind, PART_TYPE.format(f"drawingml.{content_type}"), content)
        references += f' r:{key}="{identifier}"'
    _graphic(text, markup.DGM, f"<dgm:relIds {diagram}{references}/>", height=500_000)
    return exactly("- {}\n- {}\n".format(*items))


def _graphic(text: Text, namespace: str, reference: str, height: int) -> None:
    graphic = f'<a:graphic><a:graphicData uri="{namespace[1:-1]}">{reference}</a:graphicData></a:graphic>'
    frame = f'<wp:extent cx="2700000" cy="{height}"/><wp:docPr id="{height}" name="Figure"/>{graphic}'
    text.add(f"<w:r><w:drawing><wp:inline>{frame}</wp:inline></w:drawing></w:r>")


def inserted_file(text: Text, words: Words) -> Expected:
    inner = docx.Document()
    inner.add_paragraph(sentence := words.sentence())
    inner.save(saved := BytesIO())
    identifier = text.part(
        "inserted.docx", "aFChunk", PART_TYPE.format("wordprocessingml.document.main"), saved.getvalue()
    )
    text.add()._p.addprevious(*_elements(f'<w:altChunk r:id="{identifier}"/>'))
    return exactly(f"\n{sentence}\n")


FEATURES = (
    *(headings, outline_level, numbered_heading, paragraphs, line_break, drop_cap, code_style, monospaced_code),
    *(bold, italic, underlined, struck, struck_twice, superscript, subscript, raised_by_a_distance, ruby, equation),
    *(symbol_font, wingdings, symbol_field, other_scripts, markup_lookalikes, link, internal_link),
    *(bullets, numbered_list, list_that_restarts, lettered_list, legal_numbers),
    *(plain_table, merged_cells, nested_table, hidden_row, hidden_text, tracked_changes),
    *(inline_picture, alt_text, floating_picture, cropped_picture, text_box, word_art, chart, smart_art, inserted_file),
    *(footnote, endnote, comment, page_header_and_footer),
    *(check_boxes, drop_down_list, text_field, content_control, macro_button),
)
NOT_TOGETHER = ((equation, chart), (drop_cap, tracked_changes), (page_header_and_footer, inserted_file))
"""They take turns. LibreOffice 7.4 saves an equation in place of a chart, forgets the changes after a drop cap, and
loses the page header of HTML to an inserted file."""


def generate(seed: int) -> Generated:
    text, words = Text(), Words(seed)
    text.add(title := words.phrase(), style="Title")

    def start(label: str) -> None:
        text.add(f"{label} {words.sentence(4).lower()}", properties='<w:keepNext/><w:spacing w:before="360"/>')

    chosen = (each for each in FEATURES if each not in [pair[seed % 2] for pair in NOT_TOGETHER])
    features, labels = add_features(text, chosen, words, start)
    text.add(words.sentence())
    text.document.save(saved := BytesIO())
    return Generated(
        saved.getvalue(), {"title": Expected([f"(?m)^# {title}$"]), **features}, {"title": title, **labels}
    )
