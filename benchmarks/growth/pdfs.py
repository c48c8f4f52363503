"""PDFs that are large in one way each."""

from collections.abc import Callable
from io import BytesIO

from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from benchmarks.growth.inputs import SENTENCE, photo, sized


def _pages(count: int, draw: Callable[[Canvas, int], None], height: int = 842) -> bytes:
    canvas = Canvas(stream := BytesIO(), (595, height))
    for page in range(count):
        canvas.setFont("Helvetica", 10)
        draw(canvas, page)
        canvas.showPage()
    canvas.save()
    return stream.getvalue()


def _section(canvas: Canvas, page: int, lines: int = 45) -> None:
    for line in range(lines):
        canvas.drawString(60, 750 - 13 * line - 10 * (line // 5), SENTENCE)
    canvas.setFont("Helvetica-Bold", 16)
    canvas.drawString(60, 780, f"Section {page}")


def _table(canvas: Canvas, rows: int, first: int, *, is_ruled: bool) -> None:
    lefts, top = [60, 180, 300, 420, 540], 60 + 16 * rows
    if is_ruled:
        canvas.grid(lefts, [top - 16 * row for row in range(rows + 1)])
    for row in range(rows):
        for column, left in enumerate(lefts[:-1]):
            canvas.drawString(left + 4, top - 16 * row - 12, f"{first + row}.{column}5" if column else f"Item {row}")


@sized(100, "pdf")
def pdf_pages(count: int) -> bytes:
    return _pages(count, _section)


@sized(100, "pdf")
def pdf_pictures(count: int) -> bytes:
    def draw(canvas: Canvas, page: int) -> None:
        _section(canvas, page, lines=10)
        canvas.drawImage(ImageReader(photo(page)), 60, 200)

    return _pages(count, draw)


@sized(20, "pdf")
def pdf_table_pages(count: int) -> bytes:
    """One table that goes on over all of them."""
    return _pages(count, lambda canvas, page: _table(canvas, 45, 45 * page, is_ruled=True))


@sized(80, "pdf")
def pdf_ruled_rows(count: int) -> bytes:
    """On one tall page."""
    return _pages(1, lambda canvas, _: _table(canvas, count, 0, is_ruled=True), height=16 * count + 120)


@sized(80, "pdf")
def pdf_aligned_rows(count: int) -> bytes:
    """On one tall page, with no lines between them."""
    return _pages(1, lambda canvas, _: _table(canvas, count, 0, is_ruled=False), height=16 * count + 120)


@sized(30, "pdf")
def pdf_annotations(count: int) -> bytes:
    """Each page has a bookmark, a comment and five links."""

    def draw(canvas: Canvas, page: int) -> None:
        _section(canvas, page, lines=10)
        canvas.bookmarkPage(str(page))
        canvas.addOutlineEntry(f"Section {page}", str(page))
        canvas.textAnnotation(f"Remark {page}", (500, 700, 520, 720))
        for line in range(5):
            canvas.linkURL(f"https://example.org/{page}/{line}", (60, 748 - 13 * line, 140, 759 - 13 * line))

    return _pages(count, draw)


@sized(2_000, "pdf")
def pdf_strokes(count: int) -> bytes:
    """A plan or a map, on one page."""

    def draw(canvas: Canvas, page: int) -> None:
        _section(canvas, page, lines=10)
        for number in range(count):
            left, bottom = 60 + number * 7.31 % 460, 60 + number * 3.17 % 480
            canvas.line(left, bottom, left + 9 * (number % 3 != 0), bottom + 9 * (number % 3 != 1))

    return _pages(1, draw)
