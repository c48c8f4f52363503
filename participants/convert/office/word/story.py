"""A story, as Word calls the body, a header or a note, and the blocks that are inserted between its paragraphs."""

from collections.abc import Iterator

from lxml import etree

from docsaga.participants.convert.model import Block
from docsaga.participants.convert.office.markup import Element, M, W

INSERTION = "{urn:docsaga}insertion"
OCCASIONAL_NAMES = """
    ins del cellDel moveFrom moveTo rPrChange pPrChange sectPrChange tblPrChange tblGridChange trPrChange tcPrChange
    sdt sdtPr sdtEndPr sdtContent smartTag smartTagPr customXml customXmlPr dir bdo
    trHeight framePr rStyle vanish vertAlign position noBreakHyphen sym ruby fldSimple fldChar ffData hyperlink
    drawing pict object subDoc altChunk footnoteReference endnoteReference commentReference
"""
OCCASIONAL_TAGS = (*(W + name for name in OCCASIONAL_NAMES.split()), f"{M}oMath", f"{M}oMathPara")
"""Each is searched for, and most stories have few of them. A tag that is not listed is found too, only more slowly."""


class Story:
    """One walk through the tree tells which of the occasional tags it lacks, and so spares a walk for each of those."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._absent = set(OCCASIONAL_TAGS).difference(element.tag for element in root.iter(OCCASIONAL_TAGS))

    def may_have(self, *tags: str) -> bool:
        return not self._absent.issuperset(tags)

    def iter(self, *tags: str) -> Iterator[Element]:
        return self.root.iter(*tags) if self.may_have(*tags) else iter(())

    def note_added(self, tag: str) -> None:
        """Whoever adds an element with an occasional tag must say so."""
        self._absent.discard(tag)


class Insertions:
    """Blocks that were read from elsewhere, such as charts and inserted files."""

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
