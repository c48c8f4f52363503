"""The pages are small, because OCR takes a few seconds for one of full size."""

from io import BytesIO

import pypdfium2
import pytest
from PIL import Image

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.settings import ConvertSettings
from tests.convert.making import codes, convert, image, pdf, refusal, stored, texts


def page(*lines):
    def draw(canvas):
        for number, line in enumerate(lines):
            for column, cell in enumerate(line.split("|")):
                canvas.drawString(20 + 100 * column, 90 - 20 * number, cell)

    return pypdfium2.PdfDocument(pdf(draw, pagesize=(300, 120)))[0].render(scale=3).to_pil()


def saved(first, kind, **options):
    encoded = BytesIO()
    first.save(encoded, kind, **options)
    return encoded.getvalue()


def fax():
    pages = page("The meeting began at nine."), page("Site|Eggs|Newts", "North|40|12", "South|25|31", "East|18|77")
    first, second = (each.convert("1", dither=Image.Dither.NONE) for each in pages)
    return saved(first, "TIFF", save_all=True, append_images=[second], dpi=(216, 216), compression="group4")


def test_a_photo_is_kept_as_it_is_and_read_the_right_way_up():
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = saved(page("The meeting began at nine.").rotate(90, expand=True), "JPEG", exif=exif, dpi=(216, 216))
    conversion = convert(photo)
    assert conversion.markdown == "<!-- page 1 -->\n\n![](pictures/001.jpg)\n\nThe meeting began at nine.\n"
    assert (stored(conversion), conversion.warnings) == ([photo], [])


def test_every_page_of_a_tiff_is_read_also_as_ranges():
    converter = Converter(ConvertSettings(pdf_engine="basic", timeout_seconds=60))
    source, silent = BytesIO(fax()), lambda done, total: None
    ranges = converter.convert_or_split(source, "fax.tif", silent)
    parts = [converter.convert_range(source, "fax.tif", each, silent)[0] for each in ranges]
    joined = converter.join(parts, "fax.tif", lambda sha256: b"")
    assert ranges == [(1, 1), (2, 2)]
    assert "The meeting began at nine.\n\n<!-- page 2 -->\n\n![](pictures/002.png)" in joined.markdown
    assert texts(joined.markdown, "td")[:3] == ["North", "40", "12"]


@pytest.mark.parametrize(("mode", "size"), [("RGBA", (1, 1)), ("I;16", (40, 30))])
def test_an_image_with_no_text_is_kept_with_a_warning(mode, size):
    content = saved(Image.new(mode, size), "PNG")
    conversion = convert(content)
    assert (stored(conversion), codes(conversion)) == ([content], ["ocr_no_text"])


def test_an_image_that_is_cut_short_is_corrupt():
    assert refusal(fax()[:-300]).code == refusal(saved(page("Text"), "PNG")[:-300]).code == "corrupt"


def test_the_limits_hold():
    assert "convert.max_pages" in refusal(fax(), max_pages=1).message
    assert "convert.max_picture_pixels" in refusal(image(), max_picture_pixels=1).message
