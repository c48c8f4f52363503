"""Prepares a workbook. Afterwards its sheets hold nothing but text and merges, in which Docling finds the tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from xml.sax.saxutils import escape

from docling.backend.msexcel_backend import MsExcelDocumentBackend
from lxml import etree
from openpyxl.utils.cell import range_boundaries

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown_grids import Cell, table_or_paragraph
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.cells import CellReader, Position, name_of, rich_text
from docsaga.participants.convert.office.markup import XDR, Element, R, S, V, attribute, first, text_of
from docsaga.participants.convert.office.preparation import Preparation, is_hidden
from docsaga.participants.convert.refusals import check_limit

PARTS = "application/vnd.openxmlformats-officedocument.spreadsheetml"
CONTENT_TYPES = {"officeDocument": f"{PARTS}.sheet.main+xml", "worksheet": f"{PARTS}.worksheet+xml"}
BELOW_ALL_ROWS = 2**31
PRINT_CODE = re.compile(r'&(?:"[^"]*"|K\w{2}[-+\w]\w{3}|\d+|.)')
"""A font, a colour, a size or a field in a printed header."""


@dataclass
class Sheet:
    name: str
    floating: list[tuple[int, str]] = field(default_factory=list)
    """The blocks that stand outside the cells, each with the row at which it starts."""


def prepare(work: Preparation, main: str, workbook: Element) -> list[Sheet]:
    entries = workbook.findall(f"{S}sheets/{S}sheet")
    check_limit(work.settings, "max_pages", len(entries), "sheets")
    reader = CellReader(work, main, workbook)
    plain_workbook = etree.Element(f"{S}workbook")
    plain_entries = etree.SubElement(plain_workbook, f"{S}sheets")
    relationships = work.package.relationships(main)
    sheets: list[Sheet] = []
    kept = {}
    for number, entry in enumerate(entries, start=1):
        work.notices.place = f"sheet {number}"
        if entry.get("state", "visible") != "visible":
            work.notices.add(Loss.HIDDEN_SHEET)
            continue
        identifier = entry.get(f"{R}id", "")
        part = work.package.target(main, identifier)
        if (read := reader.read(part)) is None:
            work.notices.add(Loss.PART_MISSING)
            continue
        root, texts = read
        sheet = Sheet(entry.get("name", ""))
        _mark_hyperlinks(work, root, part, texts)
        sheet.floating += _drawings(work, root, part, texts)
        closing = [*_page_furniture(work, root, part), *_comments(work, main, part, texts, number)]
        sheet.floating += [(BELOW_ALL_ROWS, block) for block in closing]
        work.package.save(part, _plain_sheet(root, texts))
        # A chart sheet, too, is now a worksheet. Docling gets numbers for names, since openpyxl refuses some.
        kept[identifier] = relationships[identifier]._replace(kind="worksheet")
        attributes = {"name": str(number), "sheetId": str(number), f"{R}id": identifier}
        etree.SubElement(plain_entries, f"{S}sheet", attributes)
        sheets.append(sheet)
    work.notices.place = ""
    for part in work.package.related(main, "cellImage"):  # WPS Office keeps the pictures in its cells here.
        if sheets and (images := work.parse(part)) is not None:
            sheets[-1].floating += [(BELOW_ALL_ROWS, picture) for picture in work.pictures_in(images, part)]
    relationships.clear()
    relationships.update(kept)
    work.package.save(main, plain_workbook)
    return sheets


def export(work: Preparation, sheets: list[Sheet], backend: MsExcelDocumentBackend) -> Iterator[str]:
    """Takes the tables as Docling finds them. A Docling document of them would double the memory that they need."""
    assert backend.workbook is not None
    for sheet, worksheet in zip(sheets, backend.workbook.worksheets, strict=True):
        placed = []
        for found in backend._find_data_tables(worksheet)[0]:
            title, table = backend._split_leading_section_label(found)
            top = table.anchor[1] + 1
            if title:
                placed.append((top - 1, markdown.paragraph(work.markers.expand(title.text))))
            cells = [Cell(work.markers.expand(c.text), c.row, c.col, c.row_span, c.col_span) for c in table.data]
            placed.append((top, table_or_paragraph(cells, table.num_rows, table.num_cols)))
        yield markdown.heading(markdown.escape(sheet.name), 2)
        yield from (block for _, block in sorted(placed + sheet.floating, key=lambda row_and_block: row_and_block[0]))


def _plain_sheet(original: Element, texts: dict[Position, str]) -> bytes:
    pieces = [f'<worksheet xmlns="{S[1:-1]}"><sheetData>']
    for row, positions in groupby(sorted(texts), key=lambda position: position[0]):
        cells = "".join(f'<c r="{name_of(at)}" t="str"><v>{escape(texts[at])}</v></c>' for at in positions)
        pieces.append(f'<row r="{row}">{cells}</row>')
    pieces.append("</sheetData><mergeCells>")
    for merge in original.iterfind(f"{S}mergeCells/{S}mergeCell"):
        if (corners := _corners(merge.get("ref", ""))) and corners[0] in texts:
            pieces.append(f'<mergeCell ref="{name_of(corners[0])}:{name_of(corners[1])}"/>')
    return "".join([*pieces, "</mergeCells></worksheet>"]).encode()


def _corners(reference: str) -> tuple[Position, Position] | None:
    try:
        left, top, right, bottom = range_boundaries(reference)
    except ValueError:
        return None
    return ((top, left), (bottom, right)) if left and top and right and bottom else None


def _mark_hyperlinks(work: Preparation, sheet: Element, part: str, texts: dict[Position, str]) -> None:
    for link in sheet.iterfind(f"{S}hyperlinks/{S}hyperlink"):
        address, corners = work.address(part, link.get(f"{R}id")), _corners(link.get("ref", ""))
        if address and corners:
            address += f"#{link.get('location')}" if link.get("location") else ""
            texts[corners[0]] = work.markers.link(texts.get(corners[0], ""), address)


def _drawings(
    work: Preparation, sheet: Element, sheet_part: str, texts: dict[Position, str]
) -> Iterator[tuple[int, str]]:
    """A picture that starts in or beside a filled cell belongs to that row, as in a catalogue, and joins its table."""
    for drawing in sheet.iterfind(f"{S}drawing"):
        part = work.package.target(sheet_part, drawing.get(f"{R}id"))
        if (root := work.parse(part)) is None:
            continue
        for anchor in root:
            if is_hidden(anchor):
                work.notices.add(Loss.HIDDEN_CONTENT)
                continue
            row, column = (int(anchor.findtext(f"{XDR}from/{XDR}{axis}") or 0) + 1 for axis in ("row", "col"))
            pictures = " ".join(work.pictures_in(anchor, part))
            blocks = [*drawings.figures_in(work, anchor, part), *drawings.paragraphs_in(work, anchor, part)]
            if not pictures and not blocks and first(anchor, f"{XDR}cxnSp") is None:
                work.notices.add(Loss.DRAWING_LEFT_OUT)
            if pictures and any((row, column + step) in texts for step in (-1, 0, 1)):
                texts[row, column] = f"{texts.get((row, column), '')} {work.markers.inline(pictures)}".strip()
            else:
                blocks.insert(0, pictures)
            yield from ((row, block) for block in blocks)


def _page_furniture(work: Preparation, sheet: Element, part: str) -> Iterator[str]:
    """The sheet's background, its controls, the previews of embedded objects, and printed headers and footers."""
    if first(sheet, f"{S}oleObject") is not None:
        work.notices.add(Loss.EMBEDDED_FILE)
    yield from (work.picture(background, "") for background in work.package.related(part, "image"))
    for legacy_part in work.package.related(part, "vmlDrawing"):
        if (legacy := work.package.parse(legacy_part)) is not None:
            yield from work.pictures_in(legacy, legacy_part)
            yield from map(work.markers.paragraph, _control_captions(legacy))
    lines = (PRINT_CODE.sub(_print_code, line.text or "") for line in sheet.iterfind(f"{S}headerFooter/*"))
    worded = [line for line in dict.fromkeys(lines) if line.lower().split() not in ([], ["page"], ["page", "of"])]
    yield markdown.labelled("Page header and footer", map(work.markers.paragraph, worded))


def _control_captions(legacy: Element) -> Iterator[str]:
    """The words on buttons and beside check boxes, with each box's state."""
    for shape in legacy.iter(f"{V}shape"):
        kind = attribute(shape, "{*}ClientData", "ObjectType")
        if kind != "Note" and "visibility:hidden" not in shape.get("style", ""):
            caption = markdown.one_line(str(shape.xpath("string(*[local-name() = 'textbox'])")))
            state = "☒ " if shape.findtext("{*}ClientData/{*}Checked") == "1" else "☐ "
            yield state + caption if kind in ("Checkbox", "Radio") else caption


def _print_code(match: re.Match[str]) -> str:
    return {"&&": "&", "&L": "\n", "&C": "\n", "&R": "\n"}.get(match[0], "")


def _comments(work: Preparation, main: str, sheet_part: str, texts: dict[Position, str], number: int) -> Iterator[str]:
    """Each note or thread becomes a footnote to its cell."""
    threads: dict[str, list[str]] = {}
    people = map(work.package.parse, work.package.related(main, "person"))
    names = {person.get("id"): person.get("displayName") for found in people if found is not None for person in found}
    for part in work.package.related(sheet_part, "threadedComment"):
        for comment in [] if (root := work.parse(part)) is None else root.iterfind("{*}threadedComment"):
            said = ": ".join(filter(None, [names.get(comment.get("personId")), text_of(comment, "{*}text")]))
            threads.setdefault(comment.get("ref", ""), []).append(said)
    for part in work.package.related(sheet_part, "comments"):
        for note in [] if (root := work.parse(part)) is None else root.iter(f"{S}comment"):
            # Excel also saves each thread as a note, for older versions.
            threads.setdefault(note.get("ref", ""), [rich_text(work.markers, note)])
    for reference, thread in threads.items():
        if corners := _corners(reference):
            label = f"[^comment-{number}-{name_of(corners[0])}]"
            texts[corners[0]] = texts.get(corners[0], "") + work.markers.inline(label)
            yield markdown.hanging(f"{label}: ", "\n\n".join(map(work.markers.paragraph, thread)), indent=4)
