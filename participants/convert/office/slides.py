"""Reads a presentation. What is not text is taken from each slide first, and Docling then reads the shapes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from docling.datamodel.backend_options import MsPowerpointBackendOptions
from docling.datamodel.base_models import InputFormat
from lxml import etree
from pptx.shapes.base import BaseShape
from pptx.shapes.group import GroupShape

from docsaga.participants.convert import model
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.model import Aside, Block, Paragraph, is_blank, joined
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.docling_backends import NO_LIMITS, open_backend
from docsaga.participants.convert.office.markup import (
    A14,
    FALSE,
    TRUE,
    A,
    Element,
    P,
    R,
    attribute,
    first,
    replace,
    text_of,
)
from docsaga.participants.convert.office.preparation import Preparation, alt_text, is_hidden
from docsaga.participants.convert.office.reading_order import Box, reading_order
from docsaga.participants.convert.office.slide_backend import SlideBackend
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
FIGURES = "{urn:docsaga}figures"
"""The attribute that leads from a shape to what was taken from it."""


@dataclass
class Slide:
    number: int
    part: str
    figures: dict[str | None, list[Block]] = field(default_factory=dict)
    closing: list[Block] = field(default_factory=list)
    """Its background, speaker notes and comments."""


def read_presentation(work: Preparation, main: str, presentation: Element) -> list[Block]:
    if not (slides := list(_prepare(work, main, presentation))):
        return []
    work.package.save(main, presentation)
    options = MsPowerpointBackendOptions(**NO_LIMITS)
    backend = open_backend(work.package.repack(CONTENT_TYPES), InputFormat.PPTX, SlideBackend, options)
    right_to_left = presentation.get("rtl") in TRUE
    blocks: list[Block] = []
    for slide, parsed in zip(slides, backend.slides, strict=True):
        work.notices.place = f"slide {slide.number}"
        if slide is not slides[0]:  # A slide need not have a title, so a rule shows where it starts.
            blocks.append(model.Rule(page=slide.number))
        content = [*_read_shapes(work, backend, slide, parsed.shapes, right_to_left), *slide.closing]
        blocks += (model.on_page(block, slide.number) for block in content)
    return blocks


def _read_shapes(
    work: Preparation, backend: SlideBackend, slide: Slide, shapes: Iterable[BaseShape], right_to_left: bool
) -> list[Block]:
    """The title comes first and the footer last, wherever they are drawn. A group is read as one shape."""
    titles: list[Block] = []
    unplaced: list[Block] = []
    placed: list[tuple[BaseShape, list[Block]]] = []
    for shape in shapes:
        figures, role = slide.figures.get(shape.element.get(FIGURES), []), _role(shape.element)
        if isinstance(shape, GroupShape):
            blocks = _read_shapes(work, backend, slide, shape.shapes, right_to_left)
        else:
            blocks = _read_text(work, backend, slide, shape)
        if role in TITLES:
            titles += [
                *figures,
                *(
                    model.Heading(line.text, 1) if isinstance(line, Paragraph | model.ListItem) else line
                    for line in blocks
                ),
            ]
        elif role in RUNNING_TEXT:
            unplaced += figures + blocks
        elif figures or blocks:
            placed.append((shape, figures + blocks))
    boxes = [_box(shape, blocks, index, right_to_left) for index, (shape, blocks) in enumerate(placed)]
    order = [box.number for box in reading_order([box for box in boxes if box])]
    order += [index for index, box in enumerate(boxes) if box is None]
    return [*titles, *(block for index in order for block in placed[index][1]), *unplaced]


def _read_text(work: Preparation, backend: SlideBackend, slide: Slide, shape: BaseShape) -> list[Block]:
    if not text_of(shape.element, f"{A}t").strip():
        return []
    if blocks := backend.blocks(shape, work.placeholders.expand):
        return blocks
    work.notices.add(Loss.TEXT_OUT_OF_PLACE)
    return list(drawings.paragraphs_in(work, shape.element, slide.part))


def _box(shape: BaseShape, blocks: list[Block], number: int, right_to_left: bool) -> Box | None:
    """None if neither the shape nor its layout says where it is."""
    try:
        left, top, width, height = shape.left, shape.top, abs(shape.width or 0), abs(shape.height or 0)
    except (AttributeError, KeyError, ValueError):  # A measure that is no number, or a layout that lacks its master.
        return None
    if left is None or top is None:
        return None
    return Box(-left - width if right_to_left else left, top, width, height, len(model.plain(as_lines(blocks))), number)


def _prepare(work: Preparation, main: str, presentation: Element) -> Iterator[Slide]:
    """Leaves the slides that are shown, with nothing in their shapes but text and tables."""
    entries = presentation.findall(f"{P}sldIdLst/{P}sldId")
    check_limit(work.settings, "max_pages", len(entries), "slides")
    authors = _comment_authors(work, main)
    running_texts: set[str] = set()
    for number, entry in enumerate(entries, start=1):
        work.notices.place = f"slide {number}"
        slide = Slide(number, work.package.target(main, entry.get(f"{R}id")))
        root = work.parse(slide.part)
        if root is None or root.get("show") in FALSE or root.find(f"{P}cSld/{P}spTree") is None:
            if root is not None:
                work.notices.add(Loss.HIDDEN_SLIDE if root.get("show") in FALSE else Loss.PART_MISSING)
            work.package.relationships(main).pop(entry.get(f"{R}id", ""), None)
            replace(entry)
            continue
        _remove_unseen_shapes(work, root, running_texts)
        _mark_runs(work, root, slide.part)
        _take_figures(work, root, slide)
        _detach_from_missing_layout(work, root, slide.part)
        # The pictures that are left are the slide's background and the fills of groups.
        slide.closing += map(Paragraph, work.pictures_in(root, slide.part))
        slide.closing += [*_speaker_notes(work, slide.part), *_comments(work, slide.part, authors)]
        work.package.save(slide.part, root)
        yield slide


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
            replace(run, [_run(work.placeholders.put(text))])


def _take_figures(work: Preparation, root: Element, slide: Slide) -> None:
    part = slide.part
    for _ in root.iter(f"{P}contentPart"):
        work.notices.add(Loss.DRAWING_LEFT_OUT)
    for cell in root.iter(f"{A}tc"):
        if (pictures := joined(work.pictures_in(cell, part), " ")) and (body := cell.find(f"{A}txBody")) is not None:
            etree.SubElement(body, f"{A}p").append(_run(work.placeholders.put(pictures)))
            etree.strip_elements(cell, f"{A}blipFill")
    for shape in list(root.iter(f"{P}sp", f"{P}pic", f"{P}graphicFrame")):
        if first(shape, f"{A}tbl") is not None or next(shape.iterancestors(f"{P}graphicFrame"), None) is not None:
            continue
        address = work.address(part, attribute(shape, f"*/{P}cNvPr/{A}hlinkClick", f"{R}id"))
        pictures = joined(work.pictures_in(shape, part), " ")
        shown = model.Link(pictures, address) if address else pictures
        blocks = [*([Paragraph(shown)] if shown else []), *drawings.figures_in(work, shape, part)]
        if shape.tag == f"{P}graphicFrame" and not blocks:
            work.notices.add(Loss.DRAWING_LEFT_OUT)
        description = alt_text(first(shape, f"{P}cNvPr"))
        if not pictures and not text_of(shape, f"{A}t").strip() and not is_blank(description):
            blocks.append(Paragraph(description))
        shape.set(FIGURES, str(len(slide.figures)))
        slide.figures[shape.get(FIGURES)] = blocks
        etree.strip_elements(shape, f"{A}blip", f"{A}hlinkClick")
        for data in shape.iterfind(f"{A}graphic/{A}graphicData"):
            del data[:]


def _detach_from_missing_layout(work: Preparation, root: Element, part: str) -> None:
    """Without a layout, a placeholder has nothing to inherit, and Docling fails to look for it."""
    layouts = work.package.related(part, "slideLayout")
    masters = [master for layout in layouts for master in work.package.related(layout, "slideMaster")]
    if not any(map(work.package.is_intact, layouts)) or not any(map(work.package.is_intact, masters)):
        for shape in root.iter(f"{P}sp", f"{P}pic", f"{P}graphicFrame"):
            if _role(shape) not in TITLES:
                etree.strip_elements(shape, f"{P}ph")
                continue
            etree.strip_elements(shape, f"{A}pPr")
            for paragraph in shape.iter(f"{A}p"):  # A title keeps its role, so it must say that it has no bullet.
                paragraph.insert(0, etree.Element(f"{A}pPr"))
                etree.SubElement(paragraph[0], f"{A}buNone")


def _speaker_notes(work: Preparation, slide_part: str) -> Iterator[Aside]:
    for part in work.package.related(slide_part, "notesSlide"):
        if (notes := work.parse(part)) is not None:
            for shape in list(notes.iter(f"{P}sp")):
                if _role(shape) in (*RUNNING_TEXT, "sldNum"):
                    replace(shape)
            blocks = [*drawings.paragraphs_in(work, notes, part), *drawings.figures_in(work, notes, part)]
            if blocks := [*blocks, *map(Paragraph, work.pictures_in(notes, part))]:
                yield Aside("Speaker notes", blocks)


def _comment_authors(work: Preparation, main: str) -> dict[str | None, str]:
    lists = map(work.package.parse, work.package.related(main, "commentAuthors", "authors"))
    return {author.get("id"): author.get("name", "") for found in lists if found is not None for author in found}


def _comments(work: Preparation, slide_part: str, authors: dict[str | None, str]) -> Iterator[Aside]:
    """Old comments hold plain text. Those of Microsoft 365 hold paragraphs and replies."""
    for part in work.package.related(slide_part, "comments"):
        if (root := work.parse(part)) is None:
            continue
        for comment in root.iter("{*}cm", "{*}reply"):
            lines = [comment.findtext(f"{P}text", ""), *map(_text_in, comment.iterfind(f"{{*}}txBody/{A}p"))]
            text = ": ".join(filter(None, [authors.get(comment.get("authorId")), "\n".join(filter(None, lines))]))
            yield Aside("Comment", [Paragraph(text)])


def _run(text: str) -> Element:
    run = etree.Element(f"{A}r")
    etree.SubElement(run, f"{A}t").text = text
    return run
