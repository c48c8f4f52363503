"""Docling's PowerPoint parser, asked about one shape at a time, since it reads a slide straight across its columns.

That takes three of its private methods. Its public `convert` would make a deck take up to twice as long.
"""

import sys
from collections.abc import Callable, Iterable
from io import BytesIO
from typing import Any

from docling.backend.mspowerpoint_backend import MsPowerpointDocumentBackend
from docling.backend.noop_backend import NoOpBackend
from docling.datamodel.backend_options import MsPowerpointBackendOptions
from docling.datamodel.base_models import InputFormat
from docling.datamodel.document import InputDocument
from docling.exceptions import DocumentLoadError
from docling_core.types.doc import BoundingBox, DoclingDocument, ProvenanceItem, Size
from pptx.shapes.autoshape import Shape
from pptx.shapes.base import BaseShape
from pptx.shapes.graphfrm import GraphicFrame
from pptx.slide import Slide

from docsaga.participants.convert import input_errors
from docsaga.participants.convert.docling_blocks import DoclingBlocks
from docsaga.participants.convert.model import Block, Text

# The package has passed our own limits by the time Docling sees it.
NO_LIMITS: dict[str, Any] = dict.fromkeys(["max_total_bytes", "max_file_bytes", "max_member_count"], sys.maxsize)
ANY_SIZE = Size(width=1, height=1)
ANYWHERE = ProvenanceItem(page_no=1, charspan=(0, 0), bbox=BoundingBox(l=0, t=0, r=1, b=1))


class SlideBackend(MsPowerpointDocumentBackend):
    def __init__(self, source: BytesIO) -> None:
        # DocumentConverter would add nothing but the import of every other format's parser.
        described = InputDocument(source, InputFormat.PPTX, NoOpBackend, filename="document")
        try:
            super().__init__(described, source, MsPowerpointBackendOptions(**NO_LIMITS))
        except DocumentLoadError as error:
            cause = error.__cause__
            raise cause if isinstance(cause, MemoryError | OSError) else input_errors.corrupt() from None

    @property
    def slides(self) -> Iterable[Slide]:
        assert self.pptx_obj is not None
        slides: Iterable[Slide] = self.pptx_obj.slides
        return slides

    def blocks(self, shape: BaseShape, expand: Callable[[str], Text]) -> list[Block]:
        document = DoclingDocument(name="shape")
        if isinstance(shape, GraphicFrame):
            self._handle_tables(shape, None, 0, document, ANY_SIZE)  # type: ignore[no-untyped-call]
        elif isinstance(shape, Shape):
            self._handle_text_elements(shape, None, 0, document, ANY_SIZE)
        return list(DoclingBlocks(document, expand).of(document.body))

    def _generate_prov(self, *_: Any, **__: Any) -> ProvenanceItem:
        """Nothing reads it, and a placeholder's position is slow to find."""
        return ANYWHERE
