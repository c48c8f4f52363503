"""Docling's PowerPoint parser, asked about one shape at a time, since it reads a slide straight across its columns.

That takes four of its private methods. Its public `convert` would make a deck take several times as long.
"""

from collections.abc import Callable, Hashable, Iterable
from io import BytesIO
from types import SimpleNamespace
from typing import Any

from lxml import etree
from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.shapes.autoshape import Shape
from pptx.shapes.base import BaseShape
from pptx.shapes.graphfrm import GraphicFrame
from pptx.slide import Slide
from pptx.table import _Row

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.docling.postponed_imports import postponed_imports
from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.office.markup import A, P, child, first

with postponed_imports():
    from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
    from docling_core.types.doc import BoundingBox, DoclingDocument, ProvenanceItem, Size

    from docsaga.participants.convert.docling.blocks import DoclingBlocks

ANY_SIZE = Size(width=1, height=1)
ANYWHERE = ProvenanceItem(page_no=1, charspan=(0, 0), bbox=BoundingBox(l=0, t=0, r=1, b=1))

Geometry = tuple[int, int, int, int]
"""Left, top, width and height."""


class SlideBackend(MsPowerpointDocumentBackend):
    def __init__(self, source: BytesIO) -> None:
        """Docling's own constructor would add only limits on the package, which has passed docsaga's."""
        try:
            self.slides: Iterable[Slide] = Presentation(source).slides
        except (MemoryError, OSError):
            raise
        except Exception:  # python-pptx has many errors for a bad part.
            raise input_errors.corrupt() from None
        self._document = DoclingDocument.model_construct(name="shape")  # Validating it would import Docling's settings.
        """Emptied after each shape, since making one costs as much as reading a shape."""
        self._inherited: dict[Hashable, Geometry | None] = {}
        self._list_style: Hashable = None
        """All that the paragraphs of the shape in hand can inherit a bullet from."""
        self._bullets: dict[Hashable, tuple[bool, str, str | None]] = {}

    def blocks(self, shape: BaseShape, expand: Callable[[str], Text]) -> list[Block]:
        document = self._document
        if isinstance(shape, GraphicFrame) and shape.has_table:
            # python-pptx would list all the rows again to get each one.
            table = shape.table
            rows = [_Row(row, table.rows) for row in table._tbl.tr_lst]
            listed = SimpleNamespace(has_table=True, table=SimpleNamespace(rows=rows))
            self._handle_tables(listed, None, 0, document, ANY_SIZE)  # type: ignore[no-untyped-call]
        elif isinstance(shape, Shape):
            self._list_style = _layouts(shape), *map(etree.tostring, shape.element.iter(f"{P}ph", f"{A}lstStyle"))
            self._handle_text_elements(shape, None, 0, document, ANY_SIZE)
        blocks = list(DoclingBlocks(document, expand).of(document.body))
        for items in (document.body.children, document.texts, document.groups, document.tables):
            items.clear()
        return blocks

    def geometry(self, shape: BaseShape) -> Geometry | None:
        """None if neither the shape nor its layout says where it is."""
        placeholder = shape.element.find(f"*/{P}nvPr/{P}ph")
        if placeholder is None or first(shape.element, f"{A}xfrm", f"{P}xfrm") is not None:
            return _geometry(shape)
        # What a placeholder inherits is slow to find, and the same on every slide with that layout.
        if (key := (_layouts(shape), str(shape.element.tag), placeholder.get("idx"))) not in self._inherited:
            self._inherited[key] = _geometry(shape)
        return self._inherited[key]

    def _is_list_item(self, paragraph: Any) -> tuple[bool, str, str | None]:
        """Docling searches the layout and the master for each paragraph, although most are alike."""
        own = child(paragraph._element, f"{A}pPr")
        if (key := (self._list_style, own is None or etree.tostring(own))) not in self._bullets:
            self._bullets[key] = super()._is_list_item(paragraph)
        return self._bullets[key]

    def _generate_prov(self, *_: Any, **__: Any) -> ProvenanceItem:
        """Nothing reads it, and a placeholder's position is slow to find."""
        return ANYWHERE


def _layouts(shape: BaseShape) -> tuple[str, ...]:
    return tuple(each.target_ref for each in shape.part.rels.values() if each.reltype == RELATIONSHIP_TYPE.SLIDE_LAYOUT)


def _geometry(shape: BaseShape) -> Geometry | None:
    try:
        left, top, width, height = shape.left, shape.top, abs(shape.width or 0), abs(shape.height or 0)
    except (AttributeError, KeyError, ValueError):  # A measure that is no number, or a layout that lacks its master.
        return None
    return None if left is None or top is None else (left, top, width, height)
