"""The pages are small, because OCR takes a few seconds for one of full size."""

import os
import subprocess
import sys
from io import BytesIO

import pypdfium2
import pytest
from reportlab.lib.utils import ImageReader

from docsaga.participants.convert.pdf.blocks import Box
from docsaga.participants.convert.pdf.lines import Line, columns_of
from tests.convert.making import FILES, codes, convert, image, pdf, saved, stored, texts, typed

LINES = ["The meeting began at nine and", "covered the budget in detail."]


def photographed(content, degrees=0, crop=(0, 0, 0, 0)):
    encoded = BytesIO()
    pypdfium2.PdfDocument(content)[0].render(scale=3, rotation=degrees, crop=crop).to_pil().save(encoded, "JPEG")
    return encoded.getvalue()


def scanned(jpeg, stamp=""):
    picture = ImageReader(BytesIO(jpeg))
    width, height = (side / 3 for side in picture.getSize())

    def draw(canvas):
        canvas.drawImage(picture, 0, 0, width, height)
        canvas.drawString(72, 20, stamp)

    return pdf(draw, pagesize=(width, height))


def note(degrees=0):
    return photographed(pdf(typed(*LINES, top=160, step=15), pagesize=(280, 220)), degrees)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_scan_is_kept_as_it_is_and_read_whichever_way_up_it_lies(degrees):
    conversion = convert(scanned(note(degrees)))
    assert conversion.markdown == f"![](pictures/001.jpg)\n\n{' '.join(LINES)}\n"
    assert (stored(conversion), conversion.warnings) == ([note(degrees)], [])
    assert " + rapidocr 3." in conversion.engine


def test_a_typed_stamp_does_not_stop_a_scan_from_being_read():
    assert texts(convert(scanned(note(), stamp="Exhibit 12")).markdown, "p") == ["", " ".join(LINES), "Exhibit 12"]


def test_a_script_that_the_models_lack_gives_a_warning_and_no_junk():
    hebrew = photographed((FILES / "right_to_left.pdf").read_bytes(), crop=(300, 580, 70, 70))
    conversion = convert(scanned(hebrew))
    assert (conversion.markdown, codes(conversion)) == ("![](pictures/001.jpg)\n", ["ocr_unsure"])


def test_a_page_that_is_only_a_photo_says_that_no_text_was_found():
    conversion = convert(scanned(image("blue", "JPEG", (300, 300))))
    assert (conversion.markdown, codes(conversion)) == ("![](pictures/001.jpg)\n", ["ocr_no_text"])


def test_text_in_a_font_that_does_not_name_its_letters_is_read_from_the_page():
    content = (FILES / "bullets_from_libreoffice.pdf").read_bytes().replace(b"/ToUnicode", b"/Forgotten")
    document = pypdfium2.PdfDocument(content)
    document[0].set_cropbox(70, 560, 330, 740)
    markdown = convert(saved(document)).markdown
    assert markdown.startswith("![](pictures/001.png)")
    assert "Replace the inverters." in markdown


def test_two_columns_of_prose_are_read_one_after_the_other_and_a_table_by_rows():
    def page(width):
        return [Line(f"{left}", Box(left, top, left + width, top + 10)) for top in (20, 32, 44) for left in (0, 260)]

    title = Line("Title", Box(100, 0, 400, 10))
    assert [[line.text for line in column] for column in columns_of([title, *page(240)])] == [
        ["Title"],
        ["0"] * 3,
        ["260"] * 3,
    ]
    assert columns_of(page(40)) == [page(40)]


def test_ocr_leaves_no_device_id_or_other_file_behind(tmp_path):
    script = "import sys; from tests.convert.making import *; print(convert(sys.stdin.buffer.read()).engine)"
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run([sys.executable, "-c", script], input=scanned(note()), env=environment, capture_output=True)
    assert b"rapidocr" in done.stdout
    assert list(tmp_path.iterdir()) == []
