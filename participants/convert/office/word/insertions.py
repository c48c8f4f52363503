"""Blocks that stand between a Word document's paragraphs, but were read from elsewhere: charts, inserted files."""

from lxml import etree

from docsaga.participants.convert.model import Block
from docsaga.participants.convert.office.markup import Element

INSERTION = "{urn:docsaga}insertion"


class Insertions:
    def __init__(self) -> None:
        self._blocks: dict[str | None, list[Block]] = {}
        self._count = 0

    def element(self, blocks: list[Block]) -> Element:
        """An element that keeps their place in the tree."""
        self._count += 1
        self._blocks[str(self._count)] = blocks
        return etree.Element(INSERTION, number=str(self._count))

    def take(self, element: Element) -> list[Block]:
        return self._blocks.pop(element.get("number"), [])
