"""Reads a workbook: each sheet's tables, and what floats over its cells or is attached to them."""

import re
from collections.abc import Iterable, Iterator

from docsaga.participants.convert import markdown
from docsaga.participants.convert.model import Aside, Block, Heading, Link, Note, NoteReference, Paragraph, Text, joined
from docsaga.participants.convert.notices import Loss
from docsaga.participants.convert.office import drawings
from docsaga.participants.convert.office.cells import CellReader, rich_text
from docsaga.participants.convert.office.markup import XDR, Element, R, S, V, attribute, first, integer, text_of
from docsaga.participants.convert.office.package import DamagedPartError
from docsaga.participants.convert.office.preparation import Preparation, is_hidden
from docsaga.participants.convert.office.sheet_rows import Rows, corners_of, name_of
from docsaga.participants.convert.office.sheet_tables import TableFinder
from docsaga.participants.convert.refusals import check_limit

PRINT_CODE = re.compile(r'&(?:"[^"]*"|K\w{2}[-+\w]\w{3}|\d+|.)')
"""A font, a colour, a size or a field in a printed header."""


def read_workbook(work: Preparation, main: str, workbook: Element) -> list[Block]:
    entries = workbook.findall(f"{S}sheets/{S}sheet")
    check_limit(work.settings, "max_pages", len(entries), "sheets")
    reader, finder = CellReader(work, main, workbook), TableFinder(work.settings)
    blocks: list[Block] = []
    for number, entry in enumerate(entries, start=1):
        work.notices.place = f"sheet {number}"
        if entry.get("state", "visible") != "visible":
            work.notices.add(Loss.HIDDEN_SHEET)
            continue
        part = work.package.target(main, entry.get(f"{R}id"))
        try:
            root, rows = reader.read(part)
        except DamagedPartError:
            work.notices.add(Loss.PART_MISSING)
            continue
        _add_hyperlinks(work, root, part, rows)
        floating = sorted(_drawings(work, root, part, rows), key=lambda row_and_block: row_and_block[0])
        closing = [*_page_furniture(work, root, part), *_comments(work, main, part, rows, number)]
        blocks += [Heading(entry.get("name", ""), 2), *_in_order(finder.blocks(rows), floating), *closing]
    work.notices.place = ""
    for part in work.package.related(main, "cellImage"):  # WPS Office keeps the pictures in its cells here.
        if blocks and (images := work.parse(part)) is not None:
            blocks += map(Paragraph, work.pictures_in(images, part))
    return blocks


def _in_order(tables: Iterator[tuple[int, Block]], floating: list[tuple[int, Block]]) -> Iterator[Block]:
    """Each floating block comes before the first table that starts below it."""
    waiting = floating[::-1]
    for top, table in tables:
        while waiting and waiting[-1][0] < top:
            yield waiting.pop()[1]
        yield table
    yield from (block for _, block in reversed(waiting))


def _add_hyperlinks(work: Preparation, sheet: Element, part: str, rows: Rows) -> None:
    for link in sheet.iterfind(f"{S}hyperlinks/{S}hyperlink"):
        address, corners = work.address(part, link.get(f"{R}id")), corners_of(link.get("ref", ""))
        if address and corners and not isinstance(text := rows.get(corners[0]), Link):
            address += f"#{link.get('location')}" if link.get("location") else ""
            rows.set(corners[0], Link(text, address))


def _drawings(work: Preparation, sheet: Element, sheet_part: str, rows: Rows) -> Iterator[tuple[int, Block]]:
    """A picture that starts in or beside a filled cell belongs to that row, as in a catalogue, and joins its table."""
    for drawing in sheet.iterfind(f"{S}drawing"):
        part = work.package.target(sheet_part, drawing.get(f"{R}id"))
        if (root := work.parse(part)) is None:
            continue
        for anchor in root:
            if is_hidden(anchor):
                work.notices.add(Loss.HIDDEN_CONTENT)
                continue
            row, column = (integer(anchor.findtext(f"{XDR}from/{XDR}{axis}")) + 1 for axis in ("row", "col"))
            pictures = joined(work.pictures_in(anchor, part), " ")
            blocks = [*drawings.figures_in(work, anchor, part), *drawings.paragraphs_in(work, anchor, part)]
            if not pictures and not blocks and first(anchor, f"{XDR}cxnSp") is None:
                work.notices.add(Loss.DRAWING_LEFT_OUT)
            if pictures and any(rows.get((row, column + step)) for step in (-1, 0, 1)):
                rows.set((row, column), joined([rows.get((row, column)), pictures], " "))
            elif pictures:
                blocks.insert(0, Paragraph(pictures))
            yield from ((row, block) for block in blocks)


def _page_furniture(work: Preparation, sheet: Element, part: str) -> Iterator[Block]:
    """The sheet's background, its controls, the previews of embedded objects, and printed headers and footers."""
    if first(sheet, f"{S}oleObject") is not None:
        work.notices.add(Loss.EMBEDDED_FILE)
    yield from (Paragraph(work.picture(background, "")) for background in work.package.related(part, "image"))
    for legacy_part in work.package.related(part, "vmlDrawing"):
        if (legacy := work.package.parse(legacy_part)) is not None:
            yield from map(Paragraph, work.pictures_in(legacy, legacy_part))
            yield from map(Paragraph, filter(None, _control_captions(legacy)))
    yield from printed_header(line.text or "" for line in sheet.iterfind(f"{S}headerFooter/*"))


def printed_header(coded_lines: Iterable[str]) -> Iterator[Block]:
    lines = (PRINT_CODE.sub(_print_code, line) for line in coded_lines)
    worded = [line for line in dict.fromkeys(lines) if line.lower().split() not in ([], ["page"], ["page", "of"])]
    if worded:
        yield Aside("Page header and footer", list(map(Paragraph, worded)))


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


def _comments(work: Preparation, main: str, sheet_part: str, rows: Rows, number: int) -> Iterator[Note]:
    """Each note or thread becomes a footnote to its cell."""
    threads: dict[str, list[Text]] = {}
    people = map(work.package.parse, work.package.related(main, "person"))
    names = {person.get("id"): person.get("displayName") for found in people if found is not None for person in found}
    for part in work.package.related(sheet_part, "threadedComment"):
        for comment in [] if (root := work.parse(part)) is None else root.iterfind("{*}threadedComment"):
            said = ": ".join(filter(None, [names.get(comment.get("personId")), text_of(comment, "{*}text")]))
            threads.setdefault(comment.get("ref", ""), []).append(said)
    for part in work.package.related(sheet_part, "comments"):
        for note in [] if (root := work.parse(part)) is None else root.iter(f"{S}comment"):
            # Excel also saves each thread as a note, for older versions.
            threads.setdefault(note.get("ref", ""), [rich_text(note)])
    for reference, thread in threads.items():
        if corners := corners_of(reference):
            label = f"comment-{number}-{name_of(corners[0])}"
            rows.set(corners[0], joined([rows.get(corners[0]), NoteReference(label)]))
            yield Note(label, list(map(Paragraph, thread)))
