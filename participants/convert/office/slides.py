"""Prepares a presentation. Afterwards its slides hold nothing but text shapes and tables."""

from collections.abc import Iterable, Iterator

from lxml import etree

from docsaga.participants.convert import markdown
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.markup import A14, FALSE, A, Element, P, R, attribute, first, replace, text_of
from docsaga.participants.convert.office.preparation import Preparation, alt_text, is_hidden
from docsaga.participants.convert.refusals import check_limit

PARTS = "application/vnd.openxmlformats-officedocument.presentationml"
CONTENT_TYPES = {
    "officeDocument": f"{PARTS}.presentation.main+xml",
    "slide": f"{PARTS}.slide+xml",
    "slideLayout": f"{PARTS}.slideLayout+xml",
    "slideMaster": f"{PARTS}.slideMaster+xml",
}
SHAPES = (f"{P}sp", f"{P}pic", f"{P}graphicFrame", f"{P}grpSp", f"{P}cxnSp")
TITLES = ("title", "ctrTitle")
RUNNING_TEXT = ("hdr", "ftr", "dt")
# Docling reads shapes from top to bottom. These positions lie far above and below any slide.
FIRST_EMU, LAST_EMU = -(10**12), 10**12


def prepare(work: Preparation, main: str, presentation: Element) -> None:
    entries = presentation.findall(f"{P}sldIdLst/{P}sldId")
    check_limit(work.settings, "max_pages", len(entries), "slides")
    authors = _comment_authors(work, main)
    running_texts: set[str] = set()
    for number, entry in enumerate(entries, start=1):
        work.notices.place = f"slide {number}"
        part = work.package.target(main, entry.get(f"{R}id"))
        slide = work.parse(part)
        if slide is None or slide.get("show") in FALSE:
            if slide is not None:
                work.notices.add(Loss.HIDDEN_SLIDE)
            work.package.relationships(main).pop(entry.get(f"{R}id", ""), None)
            replace(entry)
            continue
        _remove_unseen_shapes(work, slide, running_texts)
        _mark_runs(work, slide, part)
        _mark_drawings(work, slide, part)
        _pin_placeholders(work, slide, part)
        # The pictures that are left are the slide's background and the fills of groups.
        closing = [*work.pictures_in(slide, part), _speaker_notes(work, part), *_comments(work, part, authors)]
        for shapes in slide.iterfind(f"{P}cSld/{P}spTree"):
            shapes.append(_text_shape(work, closing, _position(LAST_EMU)))
        work.paragraphs += [_text_in(paragraph) for paragraph in slide.iter(f"{A}p")]
        work.package.save(part, slide)
    if presentation.find(f"{P}sldSz") is None:  # It is optional, but Docling fails without it.
        etree.SubElement(presentation, f"{P}sldSz", cx="9144000", cy="6858000")
    work.package.save(main, presentation)


def _role(shape: Element) -> str:
    return attribute(shape, f"*/{P}nvPr/{P}ph", "type")


def _text_in(paragraph: Element) -> str:
    return "".join(" " if piece.tag == f"{A}br" else piece.text or "" for piece in paragraph.iter(f"{A}t", f"{A}br"))


def _remove_unseen_shapes(work: Preparation, slide: Element, running_texts: set[str]) -> None:
    """Slide numbers go too, and a footer stays only on the first slide that has it."""
    for shape in list(slide.iter(*SHAPES)):
        if is_hidden(shape):
            work.notices.add(Loss.HIDDEN_CONTENT)
            replace(shape)
        elif _role(shape) == "sldNum":
            replace(shape)
        elif _role(shape) in RUNNING_TEXT:
            if (text := text_of(shape, f"{A}t")) in running_texts:
                replace(shape)
            running_texts.add(text)


def _mark_runs(work: Preparation, slide: Element, part: str) -> None:
    """Links, equations, symbols, and text that is raised, lowered or struck out."""
    for run in list(slide.iter(f"{A}r", f"{A14}m")):
        if (text := drawings.run_text(work, run, part)) != run.findtext(f"{A}t"):
            replace(run, [_run(text)])


def _mark_drawings(work: Preparation, slide: Element, part: str) -> None:
    for _ in slide.iter(f"{P}contentPart"):
        work.notices.add(Loss.DRAWING_LEFT_OUT)
    for cell in slide.iter(f"{A}tc"):
        if (pictures := " ".join(work.pictures_in(cell, part))) and (body := cell.find(f"{A}txBody")) is not None:
            etree.SubElement(body, f"{A}p").append(_run(work.markers.inline(pictures)))
            etree.strip_elements(cell, f"{A}blipFill")
    for shape in list(slide.iter(f"{P}sp", f"{P}pic", f"{P}graphicFrame")):
        if first(shape, f"{A}tbl") is not None or next(shape.iterancestors(f"{P}graphicFrame"), None) is not None:
            continue
        address = work.address(part, attribute(shape, f"*/{P}cNvPr/{A}hlinkClick", f"{R}id"))
        pictures = " ".join(work.pictures_in(shape, part))
        blocks = [markdown.link(pictures, address), *drawings.figures_in(work, shape, part)]
        if shape.tag == f"{P}graphicFrame" and not any(blocks):
            work.notices.add(Loss.DRAWING_LEFT_OUT)
        if not pictures and not text_of(shape, f"{A}t").strip():
            blocks.append(work.markers.paragraph(alt_text(first(shape, f"{P}cNvPr"))))
        if any(blocks):
            stand_in = _text_shape(work, blocks, first(shape, f"{A}xfrm", f"{P}xfrm"))
            if (placeholder := shape.find(f"*/{P}nvPr/{P}ph")) is not None:  # It may take its place from the layout.
                etree.SubElement(stand_in[0][-1], f"{P}ph", idx=placeholder.get("idx", "0"))
            shape.addprevious(stand_in)
        etree.strip_elements(shape, f"{A}blipFill", f"{A}hlinkClick")
        if shape.tag != f"{P}sp":
            shape.clear()
            replace(shape)


def _pin_placeholders(work: Preparation, slide: Element, part: str) -> None:
    """The title comes first wherever it is drawn. Without a layout, no other placeholder has anything to inherit."""
    layouts = work.package.related(part, "slideLayout")
    masters = [master for layout in layouts for master in work.package.related(layout, "slideMaster")]
    has_template = any(map(work.package.has, layouts)) and any(map(work.package.has, masters))
    for shape in slide.iter(f"{P}sp", f"{P}graphicFrame"):
        if _role(shape) in TITLES and (properties := shape.find(f"{P}spPr")) is not None:
            properties[:] = [_position(FIRST_EMU)]
            for paragraph in shape.iter(f"{A}p"):
                etree.strip_elements(paragraph, f"{A}pPr")
                paragraph.insert(0, _no_bullet())
        elif not has_template:
            etree.strip_elements(shape, f"{P}ph")


def _speaker_notes(work: Preparation, slide_part: str) -> str:
    blocks: list[str] = []
    for part in work.package.related(slide_part, "notesSlide"):
        if (notes := work.parse(part)) is not None:
            for shape in list(notes.iter(f"{P}sp")):
                if _role(shape) in (*RUNNING_TEXT, "sldNum"):
                    replace(shape)
            blocks += drawings.paragraphs_in(work, notes, part)
            blocks += [*drawings.figures_in(work, notes, part), *work.pictures_in(notes, part)]
    return markdown.labelled("Speaker notes", blocks)


def _comment_authors(work: Preparation, main: str) -> dict[str | None, str]:
    lists = map(work.package.parse, work.package.related(main, "commentAuthors", "authors"))
    return {author.get("id"): author.get("name", "") for found in lists if found is not None for author in found}


def _comments(work: Preparation, slide_part: str, authors: dict[str | None, str]) -> Iterator[str]:
    """Old comments hold plain text. Those of Microsoft 365 hold paragraphs and replies."""
    for part in work.package.related(slide_part, "comments"):
        if (root := work.parse(part)) is None:
            continue
        for comment in root.iter("{*}cm", "{*}reply"):
            lines = [comment.findtext(f"{P}text", ""), *map(_text_in, comment.iterfind(f"{{*}}txBody/{A}p"))]
            text = ": ".join(filter(None, [authors.get(comment.get("authorId")), "\n".join(filter(None, lines))]))
            yield markdown.labelled("Comment", [work.markers.paragraph(text)])


def _text_shape(work: Preparation, blocks: Iterable[str], position: Element | None) -> Element:
    shape = etree.Element(f"{P}sp")
    properties = etree.SubElement(shape, f"{P}nvSpPr")
    etree.SubElement(properties, f"{P}cNvPr", id="0", name="")
    etree.SubElement(properties, f"{P}cNvSpPr", txBox="1")
    etree.SubElement(properties, f"{P}nvPr")
    geometry = etree.SubElement(shape, f"{P}spPr")
    if position is not None:
        transform = etree.SubElement(geometry, f"{A}xfrm")
        for measure in position:
            etree.SubElement(transform, measure.tag, measure.attrib)
    body = etree.SubElement(shape, f"{P}txBody")
    for block in filter(None, blocks):
        etree.SubElement(body, f"{A}p").extend([_no_bullet(), _run(work.markers.block(block))])
    return shape


def _position(top_emu: int) -> Element:
    transform = etree.Element(f"{A}xfrm")
    etree.SubElement(transform, f"{A}off", x="0", y=str(top_emu))
    etree.SubElement(transform, f"{A}ext", cx="0", cy="0")
    return transform


def _no_bullet() -> Element:
    properties = etree.Element(f"{A}pPr")
    etree.SubElement(properties, f"{A}buNone")
    return properties


def _run(text: str) -> Element:
    run = etree.Element(f"{A}r")
    etree.SubElement(run, f"{A}t").text = text
    return run
