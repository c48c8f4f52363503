"""The features that are drawn: pictures, text boxes, charts and diagrams."""

from docx.shared import Inches
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from benchmarks.fidelity.features import (
    Expected,
    Words,
    exactly,
    picture,
    shown_picture,
    table,
)
from benchmarks.fidelity.texts.document import NAMESPACES, PART_TYPE, Text, elements, run
from docsaga.participants.convert.office import markup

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
FLOATING = (
    '<wp:anchor distT="0" distB="0" distL="0" distR="0" simplePos="0" relativeHeight="1" behindDoc="0" locked="0" '
    'layoutInCell="1" allowOverlap="0"><wp:simplePos x="0" y="0"/><wp:positionH relativeFrom="column"><wp:posOffset>0'
    '</wp:posOffset></wp:positionH><wp:positionV relativeFrom="paragraph"><wp:posOffset>250000</wp:posOffset>'
    '</wp:positionV><wp:extent cx="914400" cy="609600"/><wp:wrapTopAndBottom/><wp:docPr id="800" name="Floating"/>{}'
    "</wp:anchor>"
)


def inline_picture(text: Text, words: Words) -> Expected:
    text.document.add_picture(picture("red"), Inches(1))
    return Expected([shown_picture("red")])


def alt_text(text: Text, words: Words) -> Expected:
    text.document.add_picture(picture("cyan"), Inches(1))._inline.docPr.set("descr", description := words.phrase())
    return exactly(f"![{description}](cyan)")


def floating_picture(text: Text, words: Words) -> Expected:
    inline = text.add(sentence := words.sentence()).add_run().add_picture(picture("green"), Inches(1))._inline
    markup.replace(inline, elements(FLOATING.format(etree.tostring(inline.graphic, encoding="unicode"))))
    return Expected([rf"{sentence}\s*{shown_picture('green')}|{shown_picture('green')}\s*{sentence}"])


def cropped_picture(text: Text, words: Words) -> Expected:
    inline = text.document.add_picture(picture("blue", "yellow"), Inches(1))._inline
    next(inline.iter(f"{markup.A}blip")).addnext(*elements('<a:srcRect r="55000"/>'))
    return Expected([shown_picture("blue")], never=("yellow",))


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
