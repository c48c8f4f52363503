"""The engine of the `layout` extra: Docling's PDF pipeline, with its models for page layout and table structure."""

from collections.abc import Iterator
from contextlib import closing
from io import BytesIO

import pypdfium2
from docling.datamodel.accelerator_options import AcceleratorDevice, AcceleratorOptions
from docling.datamodel.base_models import ConversionStatus, InputFormat
from docling.datamodel.pipeline_options import PdfPipelineOptions
from docling.document_converter import DocumentConverter, PdfFormatOption
from docling_core.types.doc import DocItem, DoclingDocument, NodeItem, PictureItem
from docling_core.types.io import DocumentStream

from docsaga.participants.convert.context import engine_name
from docsaga.participants.convert.docling.blocks import DoclingBlocks
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.model import Block, Table, plain
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.layout_page import LayoutPage
from docsaga.participants.convert.pdf.page_content import PageBlock
from docsaga.participants.convert.result import PageRange

THREADS = 2
"""Of each converter. Several run side by side, and share the machine's cores."""


def pipeline_options() -> PdfPipelineOptions:
    # Docling's OCR silently drops text of low confidence, so scans are read the same way for both engines.
    accelerator = AcceleratorOptions(device=AcceleratorDevice.AUTO, num_threads=THREADS)
    return PdfPipelineOptions(do_ocr=False, accelerator_options=accelerator)


class LayoutEngine:
    name = f"{engine_name('docling-slim')} layout"

    def __init__(self) -> None:
        options = {InputFormat.PDF: PdfFormatOption(pipeline_options=pipeline_options())}
        self._converter = DocumentConverter([InputFormat.PDF], dict(options))
        self._converter.initialize_pipeline(InputFormat.PDF)

    def pages(self, source: pypdfium2.PdfDocument, pages: PageRange, withheld: set[int]) -> dict[int, LayoutPage]:
        """All but the `withheld`, by their numbers. A paragraph that runs over belongs to the page where it starts."""
        extract = _extract(source, pages, withheld)
        try:
            result = self._converter.convert(DocumentStream(name="document.pdf", stream=extract))
        except RuntimeError:  # Docling raises when no page succeeded, as on a GPU that is full.
            numbers = range(pages.first, pages.last + 1)
            return {number: LayoutPage(failed=True) for number in numbers if number not in withheld}
        document = result.document
        found = {number: LayoutPage() for number in range(1, pages.size + 1)}
        for item in _items(document, document.body):
            place = item.prov[0]
            box = Box(*place.bbox.to_top_left_origin(document.pages[place.page_no].size.height).as_tuple())
            if isinstance(item, PictureItem):
                found[place.page_no].figures.append(box)
                continue
            blocks = list(DoclingBlocks(document).of(item))
            found[place.page_no].pieces += [PageBlock(block, box, columns=_columns(block, box)) for block in blocks]
            for number in {place.page_no for place in item.prov}:
                found[number].strings.append(plain(as_lines(blocks)))
        # When a model raises, Docling leaves those pages empty and calls it a partial success.
        if result.status != ConversionStatus.SUCCESS:
            named = {error.page_no for error in result.errors if error.page_no}
            for number, page in found.items():
                page.failed = number in named or not (named or page.pieces)
        return {number: page for number, page in enumerate(found.values(), pages.first) if number not in withheld}


def _extract(source: pypdfium2.PdfDocument, pages: PageRange, withheld: set[int]) -> BytesIO:
    """The range as a PDF of its own, since Docling would load the whole file. The `withheld` pages are blank."""
    with closing(pypdfium2.PdfDocument.new()) as extract:
        extract.import_pages(source, list(range(pages.first - 1, pages.last)))
        for index in (number - pages.first for number in withheld):
            size = extract.get_page_size(index)
            extract.del_page(index)
            extract.new_page(*size, index=index).close()
        extract.save(content := BytesIO())
    content.seek(0)
    return content


def _columns(block: Block, box: Box) -> tuple[tuple[float, float], ...]:
    """Docling does not say where a table's columns are, so they count as equally wide."""
    count = len(block.rows[0]) if isinstance(block, Table) and block.rows else 0
    return tuple((box.left + box.width * at / count, box.left + box.width * (at + 1) / count) for at in range(count))


def _items(document: DoclingDocument, parent: NodeItem) -> Iterator[DocItem]:
    """The items that have a place on a page. A picture's caption and labels follow it."""
    for child in (reference.resolve(document) for reference in parent.children):
        placed = isinstance(child, DocItem) and bool(child.prov)
        if placed:
            yield child
        if not placed or isinstance(child, PictureItem):
            yield from _items(document, child)
