"""Reads what the three programs draw alike: pictures, charts, SmartArt, equations and the text of shapes."""

from collections.abc import Iterator

from docsaga.participants.convert.fonts import in_unicode, is_tiny
from docsaga.participants.convert.model import (
    Block,
    Formula,
    Link,
    ListItem,
    Paragraph,
    Style,
    Text,
    is_blank,
    joined,
    styled,
)
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.convert.office.charts import chart_blocks
from docsaga.participants.convert.office.markup import (
    A14,
    CX,
    DGM,
    A,
    C,
    Element,
    M,
    R,
    child_attribute,
    integer,
    text_of,
)
from docsaga.participants.convert.office.package_context import PackageContext

RUN_PROPERTIES = f"{A}rPr"
EMBEDDED_FILES = ("{*}OLEObject", "{*}oleObj", "{*}objectEmbed", f"{A}videoFile", f"{A}audioFile", f"{A}wavAudioFile")


def figures_in(context: PackageContext, element: Element, part: str) -> Iterator[Block]:
    """The blocks for each chart and SmartArt diagram under an element. Warns of each embedded file there."""
    for _ in element.iter(*EMBEDDED_FILES):
        context.notices.add(WarningCode.EMBEDDED_FILE)
    for reference in element.iter(f"{C}chart", f"{CX}chart", f"{DGM}relIds"):
        figure_part = context.package.target(part, reference.get(f"{R}id") or reference.get(f"{R}dm"))
        if (root := context.parse(figure_part)) is None:
            continue
        if reference.tag == f"{DGM}relIds":
            yield from _diagram_outline(context, root, figure_part)
        else:
            if context.drop_hidden_points:
                context.drop_hidden_points(root)
            yield from chart_blocks(root, context.notices)
            for overlay_part in context.package.related(figure_part, "chartUserShapes"):
                if (overlay := context.parse(overlay_part)) is not None:
                    yield from paragraphs_in(context, overlay, overlay_part)
                    yield from map(Paragraph, context.pictures_in(overlay, overlay_part))
        yield from map(Paragraph, context.pictures_in(root, figure_part))


def paragraphs_in(context: PackageContext, element: Element, part: str) -> Iterator[Paragraph]:
    """Each DrawingML paragraph under an element."""
    for paragraph in element.iter(f"{A}p"):
        if not is_blank(text := joined(run_text(context, run, part) for run in paragraph)):
            yield Paragraph(text)


def run_text(context: PackageContext, run: Element, part: str) -> Text:
    """The text of one child of a DrawingML paragraph."""
    if run.tag == f"{A}br":
        return "\n"
    if run.tag == f"{A14}m":
        return joined((equation(math, display=False) for math in run.iter(f"{M}oMath")), " ")
    symbol_font = child_attribute(run, RUN_PROPERTIES, f"{A}sym", name="typeface")
    string = in_unicode(text_of(run, f"{A}t"), symbol_font, private_only=True)
    string = in_unicode(string, child_attribute(run, RUN_PROPERTIES, f"{A}latin", name="typeface"))
    if not string.strip():
        return string
    if context.omits(is_tiny(integer(child_attribute(run, RUN_PROPERTIES, name="sz")) / 100)):
        context.notices.add(WarningCode.HIDDEN_CONTENT)
        return ""
    text = styled(context.placeholders.expand(string), _style_of(run))
    address = context.address(part, child_attribute(run, RUN_PROPERTIES, f"{A}hlinkClick", name=f"{R}id"))
    return Link(text, address) if address else text


def _style_of(run: Element) -> Style:
    """Only what changes the meaning: a line through the text, or its being raised or lowered."""
    baseline = child_attribute(run, RUN_PROPERTIES, name="baseline")
    script = "" if not baseline.strip("-0.%") else "sub" if baseline.startswith("-") else "sup"
    return Style(
        struck=child_attribute(run, RUN_PROPERTIES, name="strike") in ("sngStrike", "dblStrike"), script=script
    )


def equation(math: Element, display: bool) -> Text:
    """As LaTeX, by Docling."""
    from docling.backend.docx.latex.omml import oMath2Latex

    try:
        latex = str(oMath2Latex(math))
    except Exception:  # Docling raises on constructs that it does not know. Their characters are still worth having.
        return text_of(math, f"{M}t")
    return Formula(latex, display) if latex.strip() else ""


def _diagram_outline(context: PackageContext, model: Element, part: str) -> Iterator[ListItem]:
    """SmartArt as a nested list, in the order of its text pane."""
    texts = {
        point.get("modelId"): joined((line.text for line in paragraphs_in(context, point, part)), "\n")
        for point in model.iter(f"{DGM}pt")
    }
    children: dict[str | None, list[str | None]] = {}
    connections = [link for link in model.iter(f"{DGM}cxn") if link.get("type", "parOf") == "parOf"]
    for link in sorted(connections, key=lambda link: integer(link.get("srcOrd"))):
        children.setdefault(link.get("srcId"), []).append(link.get("destId"))
    roots = [point.get("modelId") for point in model.iter(f"{DGM}pt") if point.get("type") == "doc"]
    # Points that no connection reaches, such as the labels of arrows, follow the tree.
    waiting = [(identifier, 0) for identifier in reversed([*roots, *texts])]
    while waiting:
        identifier, depth = waiting.pop()
        if (text := texts.pop(identifier, None)) is None:
            continue
        if text:
            yield ListItem(text, depth=depth)
        waiting += [(child, depth + bool(text)) for child in reversed(children.get(identifier, []))]
