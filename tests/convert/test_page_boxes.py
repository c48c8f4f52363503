"""PDF pages whose boxes are wrong."""

from contextlib import closing

import pypdfium2
import pytest

from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.page import Page
from tests.convert.making import codes, convert, pdf, saved, texts, typed


def cropped_to(box, rotation=0):
    document = pypdfium2.PdfDocument(pdf(typed("First"), typed("Second"), pagesize=(600, 800)))
    document[0].set_cropbox(*box)
    document[0].set_rotation(rotation)
    return saved(document)


@pytest.mark.parametrize("hidden", ["omit", "include"])
@pytest.mark.parametrize(
    ("box", "rotation"), [((1000, 1000, 1500, 1500), 0), ((-500, -500, -10, -10), 90), ((600, 0, 900, 800), 0)]
)
def test_a_crop_box_outside_the_page_is_ignored(box, rotation, hidden):
    conversion = convert(cropped_to(box, rotation), hidden=hidden)
    assert (texts(conversion.markdown, "p"), codes(conversion)) == (["First", "Second"], [])


def test_a_page_that_docling_drops_for_it_is_named():
    [warning] = convert(cropped_to((1000, 1000, 1500, 1500)), readers={"pdf": "docling"}).warnings
    assert (warning.code, "(the text of page 1)" in warning.message) == ("docling_left_out", True)


def test_a_region_that_is_thinner_than_a_pixel_is_rendered():
    with closing(Page(pypdfium2.PdfDocument(pdf(typed("First"))), 1)) as page:
        assert min(page.render(Box(100.2, 100.2, 300, 100.3), 72, 1000).size) >= 1
