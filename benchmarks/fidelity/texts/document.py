"""A Word document in the making: python-docx, and the markup for which it has no method."""

from collections.abc import Callable
from html import escape
from typing import Any

import docx
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.table import Table
from docx.text.paragraph import Paragraph

from docsaga.participants.convert.office import markup

PREFIXES = {name.lower(): getattr(markup, name) for name in ("W", "R", "M", "A", "C", "WP", "V")} | {"o": markup.OFFICE}
NAMESPACES = " ".join(f'xmlns:{prefix}="{name[1:-1]}"' for prefix, name in PREFIXES.items())
PART_TYPE = "application/vnd.openxmlformats-officedocument.{}+xml"


class Text:
    def __init__(self) -> None:
        self.document = docx.Document()
        self._list_count = 100

    def add(self, *pieces: str, properties: str = "", style: str | None = None) -> Paragraph:
        """A piece is markup, or else plain text."""
        paragraph = self.document.add_paragraph(style=style)
        paragraph._p.get_or_add_pPr().extend(elements(properties))
        paragraph._p.extend(elements("".join(each if each.startswith("<") else run(each) for each in pieces)))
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
        numbering[:0] = elements(f'<w:abstractNum w:abstractNumId="{number}">{definitions}</w:abstractNum>')
        numbering.extend(elements(f'<w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num>'))
        return lambda level: f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{number}"/></w:numPr>'


def elements(content: str) -> list[Any]:
    return list(parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))


def run(text: str, properties: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t></w:r>'


def field(instruction: str, definition: str = "", result: str = "") -> str:
    mark = '<w:r><w:fldChar w:fldCharType="{}">{}</w:fldChar></w:r>'.format
    code = f'<w:r><w:instrText xml:space="preserve"> {instruction} </w:instrText></w:r>'
    form = definition and f'<w:ffData><w:name w:val=""/><w:enabled/>{definition}</w:ffData>'
    return mark("begin", form) + code + (result and mark("separate", "") + run(result)) + mark("end", "")
