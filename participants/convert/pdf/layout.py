"""The engine of the `layout` extra: Docling's PDF pipeline, with its models for page layout and table structure."""

from collections.abc import Iterator
from importlib.metadata import version
from io import BytesIO

from docling.datamodel.accelerator_options import AcceleratorDevice, AcceleratorOptions
from docling.datamodel.base_models import InputFormat
from docling.datamodel.pipeline_options import PdfPipelineOptions
from docling.document_converter import DocumentConverter, PdfFormatOption
from docling_core.types.doc import DocItem, DoclingDocument, ListItem, NodeItem, PictureItem, TableItem
from docling_core.types.io import DocumentStream

from docsaga.participants.convert import markdown
from docsaga.participants.convert.docling_export import Export
from docsaga.participants.convert.markers import Markers
from docsaga.participants.convert.pdf.blocks import Block, Box
from docsaga.participants.errors import TransientError

ENGINE = f"docling {version('docling-slim')} layout"
THREADS = 2


def pipeline_options() -> PdfPipelineOptions:
    # Docling's OCR drops what it is unsure of without a word, so scans are read the same way for both engines.
    accelerator = AcceleratorOptions(device=AcceleratorDevice.AUTO, num_threads=THREADS)
    return PdfPipelineOptions(do_ocr=False, accelerator_options=accelerator)


class LayoutEngine:
    name = ENGINE

    def __init__(self) -> None:
        options = {InputFormat.PDF: PdfFormatOption(pipeline_options=pipeline_options())}
        self._converter = DocumentConverter([InputFormat.PDF], dict(options))
        self._converter.initialize_pipeline(InputFormat.PDF)

    def blocks(self, content: bytes, first_page: int, last_page: int) -> dict[int, list[Block]]:
        """The blocks of each page, by its number. A paragraph that runs over belongs to the page where it starts."""
        stream = DocumentStream(name="document.pdf", stream=BytesIO(content))
        try:
            document = self._converter.convert(stream, page_range=(first_page, last_page)).document
        except RuntimeError as error:  # PDFium has opened the file, so a GPU that is full is the likelier cause.
            remedy = 'If that keeps happening, set convert.pdf_engine = "basic" and retry.'
            message = f"The layout engine failed on a PDF ({type(error).__name__}). {remedy}"
            raise TransientError("layout_failed", message, acted=False) from None
        export = Export(document, Markers())
        pages: dict[int, list[Block]] = {}
        for item in _items(document, document.body):
            place = item.prov[0]
            bounds = place.bbox.to_top_left_origin(document.pages[place.page_no].size.height)
            box = Box(bounds.l, bounds.t, bounds.r, bounds.b)
            blocks = pages.setdefault(place.page_no, [])
            if isinstance(item, PictureItem):
                blocks.append(Block("", box, "figure"))
            elif isinstance(item, ListItem):
                body = "\n\n".join(export.blocks(item))
                blocks.append(Block(markdown.list_item(item.marker if item.enumerated else "", body), box, "item"))
            else:
                kind = "table" if isinstance(item, TableItem) else "text"
                blocks.append(Block("\n\n".join(export.blocks(item)), box, kind))
        return pages


def _items(document: DoclingDocument, parent: NodeItem) -> Iterator[DocItem]:
    """The items that have a place on a page. A picture's caption and labels follow it."""
    for child in (reference.resolve(document) for reference in parent.children):
        placed = isinstance(child, DocItem) and bool(child.prov)
        if placed:
            yield child
        if not placed or isinstance(child, PictureItem):
            yield from _items(document, child)
