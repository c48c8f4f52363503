"""Docling's PowerPoint parser, asked about one shape at a time, since it reads a slide straight across its columns.

That takes three of its private methods. Its public `convert` would make a deck take up to twice as long.
"""

from collections.abc import Callable, Hashable, Iterable
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.shapes.autoshape import Shape
from pptx.shapes.base import BaseShape
from pptx.shapes.graphfrm import GraphicFrame
from pptx.slide import Slide

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.model import Block, Text
from docsaga.participants.convert.office.markup import A, P, first
from docsaga.participants.convert.postponed_imports import postponed_imports

with postponed_imports():
    from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
    from docling_core.types.doc import BoundingBox, DoclingDocument, ProvenanceItem, Size

    from docsaga.participants.convert.docling_blocks import DoclingBlocks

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
        self._document = DoclingDocument(name="shape")
        """Emptied after each shape, since making one costs as much as reading a shape."""
        self._inherited: dict[Hashable, Geometry | None] = {}

    def blocks(self, shape: BaseShape, expand: Callable[[str], Text]) -> list[Block]:
        document = self._document
        if isinstance(shape, GraphicFrame):
            self._handle_tables(shape, None, 0, document, ANY_SIZE)  # type: ignore[no-untyped-call]
        elif isinstance(shape, Shape):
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
        layouts = tuple(
            each.target_ref for each in shape.part.rels.values() if each.reltype == RELATIONSHIP_TYPE.SLIDE_LAYOUT
        )
        if (key := (layouts, str(shape.element.tag), placeholder.get("idx"))) not in self._inherited:
            self._inherited[key] = _geometry(shape)
        return self._inherited[key]

    def _generate_prov(self, *_: Any, **__: Any) -> ProvenanceItem:
        """Nothing reads it, and a placeholder's position is slow to find."""
        return ANYWHERE


def _geometry(shape: BaseShape) -> Geometry | None:
    try:
        left, top, width, height = shape.left, shape.top, abs(shape.width or 0), abs(shape.height or 0)
    except (AttributeError, KeyError, ValueError):  # A measure that is no number, or a layout that lacks its master.
        return None
    return None if left is None or top is None else (left, top, width, height)
