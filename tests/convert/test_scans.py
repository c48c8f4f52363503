"""The pages are small, because OCR takes a few seconds for one of full size."""

import os
import re
import subprocess
import sys
from io import BytesIO

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.platypus import Table

from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.pdf.boxes import Box
from docsaga.participants.convert.pdf.ocr import tesseract
from docsaga.participants.convert.pdf.ocr.hocr import ScoredWord
from docsaga.participants.convert.pdf.ocr.look_alikes import corrected
from docsaga.participants.convert.pdf.words import Word
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import TransientError, UnhealthyError
from tests.convert.making import FILES, codes, image, pdf, saved, stored, texts, typed
from tests.convert.making import convert_unmarked as convert
from tests.convert.test_hidden_pdf import marked
from tests.convert.test_pdf_marks import TICKS
from tests.convert.test_pdf_tables import LOOKS, STATEMENT, tables

CYRILLIC = {
    "ukrainian": "Засідання почалося о десятій годині, і правління розглянуло її бюджет.",
    "russian": "Заседание началось в девять часов, и были вопросы об этом объёме.",
}
LINES = ["The meeting began at nine and", "covered the budget in detail."]


@pytest.fixture(params=["tesseract", "rapidocr"])
def engine(request, monkeypatch):
    if request.param == "rapidocr":
        monkeypatch.setenv("PATH", "")
    return request.param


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
def test_a_scan_is_kept_as_it_is_and_read_whichever_way_up_it_lies(engine, degrees):
    conversion = convert(scanned(note(degrees)))
    assert conversion.markdown == f"![](pictures/001.jpg)\n\n{' '.join(LINES)}\n"
    assert (stored(conversion), conversion.warnings) == ([note(degrees)], [])
    assert f" + {engine} " in conversion.engine


def test_a_typed_stamp_does_not_stop_a_scan_from_being_read():
    assert texts(convert(scanned(note(), stamp="Exhibit 12")).markdown, "p") == ["", " ".join(LINES), "Exhibit 12"]


def test_what_is_marked_for_redaction_on_a_scan_is_not_read():
    def draw(canvas):
        canvas.drawImage(ImageReader(BytesIO(note())), 0, 0, 280, 220)
        marked(70, 140, 240, 156)(canvas)

    conversion = convert(pdf(draw, pagesize=(280, 220)))
    assert (conversion.markdown, codes(conversion)) == (f"![](pictures/001.png)\n\n{LINES[0]}\n", ["hidden_content"])


def test_a_script_that_the_models_lack_gives_a_warning_and_no_junk(engine):
    hebrew = photographed((FILES / "right_to_left.pdf").read_bytes(), crop=(300, 580, 70, 70))
    conversion = convert(scanned(hebrew))
    assert (conversion.markdown, codes(conversion)) == ("![](pictures/001.jpg)\n", ["ocr_unsure"])
    assert "install Tesseract" in conversion.warnings[0].message


def test_a_page_that_is_only_a_photo_says_that_no_text_was_found(engine):
    conversion = convert(scanned(image("blue", "JPEG", (300, 300))))
    assert (conversion.markdown, codes(conversion)) == ("![](pictures/001.jpg)\n", ["ocr_no_text"])


def test_text_in_a_font_that_does_not_name_its_letters_is_read_from_the_page():
    content = (FILES / "bullets_from_libreoffice.pdf").read_bytes().replace(b"/ToUnicode", b"/Forgotten")
    document = pypdfium2.PdfDocument(content)
    document[0].set_cropbox(70, 560, 330, 740)
    markdown = convert(saved(document)).markdown
    assert markdown.startswith("![](pictures/001.png)")
    assert "Replace the inverters." in markdown


@pytest.mark.parametrize(("look", "degrees"), [("grid", 0), ("grid", 1.5), ("three rules", -1)])
def test_a_scanned_table_is_a_table_even_if_it_lies_askew(engine, look, degrees):
    rows = [row[1:4] for row in STATEMENT[:1] + STATEMENT[2:]]

    def draw(canvas):
        canvas.rotate(degrees)
        table = Table(rows, colWidths=80, rowHeights=22, style=LOOKS[look])
        table.wrapOn(canvas, 300, 300)
        table.drawOn(canvas, 20, 25)

    assert tables(convert(scanned(photographed(pdf(draw, pagesize=(280, 140)))))) == [rows]


def test_a_scanned_table_goes_on_over_a_page():
    whole = pypdfium2.PdfDocument.new()
    for rows in (STATEMENT[:3], STATEMENT[:1] + STATEMENT[3:]):

        def draw(canvas, rows=rows):
            table = Table([row[1:4] for row in rows], colWidths=[96, 72, 72], rowHeights=22, style=LOOKS["grid"])
            table.wrapOn(canvas, 300, 300)
            table.drawOn(canvas, 20, 15)

        whole.import_pages(pypdfium2.PdfDocument(scanned(photographed(pdf(draw, pagesize=(280, 100))))))
    assert tables(convert(saved(whole))) == [[row[1:4] for row in STATEMENT]]


@pytest.mark.parametrize("language", CYRILLIC)
def test_any_installed_language_is_read_with_no_setting(language):
    conversion = convert(scanned((FILES / f"{language}.png").read_bytes()))
    assert (texts(conversion.markdown, "p")[1:], conversion.warnings) == ([CYRILLIC[language]], [])


def printed(*lines, font="Courier", degrees=0):
    def draw(canvas):
        canvas.setFont(font, 10)
        typed(*lines, top=16 * len(lines) + 10, step=16)(canvas)

    return photographed(pdf(draw, pagesize=(340, 16 * len(lines) + 40)), degrees)


def words_in(conversion):
    return " ".join(texts(conversion.markdown, "p", "td", "th")).split()


RECEIPT = ["Receipt for the goods", "NNA-21124", "ECA-99292", "A cap or a hat on sale in May"]


@pytest.mark.parametrize("degrees", [0, 180])
def test_an_english_scan_has_no_cyrillic_look_alikes(degrees):
    assert words_in(convert(scanned(printed(*RECEIPT, degrees=degrees)))) == " ".join(RECEIPT).split()


def test_each_line_of_a_mixed_page_keeps_its_script():
    russian, english = Image.open(FILES / "russian.png"), Image.open(BytesIO(printed(*RECEIPT[::4], font="Helvetica")))
    page = Image.new("L", (max(russian.width, english.width), russian.height + english.height), "white")
    page.paste(russian, (0, 0))
    page.paste(english, (0, russian.height))
    page.save(encoded := BytesIO(), "PNG")
    assert words_in(convert(scanned(encoded.getvalue()))) == " ".join([CYRILLIC["russian"], *RECEIPT[::4]]).split()


def as_read(line, score):
    """Each letter is 10 pixels wide. A bar is a space that takes no room."""
    words = []
    for found in re.finditer(r"[^ |]+", line):
        left = 10 * (found.start() - line.count("|", 0, found.start()))
        words.append(ScoredWord(Word(found[0], Box(left, 0, left + 10 * len(found[0]), 20), 20), score))
    return words


@pytest.mark.parametrize(
    ("others", "first", "second", "score", "expected"),
    [
        ("Thanks for shopping", "ТХМ-98765", "TXN-98765", 70, "TXN-98765"),
        ("", "with ога hat", "with or|a hat", 70, "with or a hat"),
        ("", "А|сар for sale", "Acap for sale", 70, "A cap for sale"),
        ("Thanks for shopping", "ТХМ-98765", "T*?-98765", 10, "ТХМ-98765"),
        ("", "signed with Петров", "signed with Netpos", 96, "signed with Петров"),
        ("", "the goods weigh 5 кг", "the goods weigh 5 kr", 86, "the goods weigh 5 кг"),
        ("", "the contract № 5", "the contract N 5", 89, "the contract № 5"),
        ("Адрес доставки", "Sugar with Сахар", "Sugar with Caxap", 92, "Sugar with Сахар"),
        ("", "Оплата с Microsoft Office Home Suite", "Onnata c Microsoft Office Home Suite", 96, None),
        ("Совет рассмотрел смету вчера утром в девять часов", "с Microsoft", "c Microsoft", 96, None),
        ("", "были Ha собрании", "были на собрании", 96, "были на собрании"),
        ("", "новый принтер HP", "новый принтер НР", 96, None),
        ("", "ТОВАР", "TOBAP", 96, None),
    ],
)
def test_a_look_alike_takes_the_script_that_its_line_and_page_show(others, first, second, score, expected):
    page = [as_read(others, 95), as_read(first, 95)]
    line = corrected(page, lambda lines, script: [as_read(second, score) for _ in lines])[1]
    assert " ".join(scored.word.text for scored in line) == (expected or first)


def test_of_many_installed_languages_the_one_that_reads_best_is_taken(monkeypatch):
    monkeypatch.setattr(tesseract, "LANGUAGES_AT_ONCE", 2)
    assert CYRILLIC["ukrainian"] in convert(scanned((FILES / "ukrainian.png").read_bytes())).markdown


def test_the_setting_narrows_the_languages_and_the_warning_names_the_package_for_the_script():
    conversion = convert(scanned((FILES / "russian.png").read_bytes()), ocr_languages=("eng",))
    assert (conversion.markdown, codes(conversion)) == ("![](pictures/001.png)\n", ["ocr_unsure"])
    assert "page 1: Cyrillic script needs tesseract-ocr-rus" in conversion.warnings[0].message


def test_a_language_that_is_set_but_not_installed_stops_the_converter_at_its_start():
    with pytest.raises(UnhealthyError, match="apt-get install tesseract-ocr tesseract-ocr-no-such"):
        Converter(ConvertSettings(pdf_engine="basic", ocr_languages=("eng", "no_such")))


def test_a_broken_tesseract_is_not_blamed_on_the_file(monkeypatch, tmp_path):
    (tmp_path / "eng.traineddata").write_bytes(b"cut short")
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(TransientError, match="Tesseract failed"):
        convert(scanned(note()))


def test_ocr_leaves_no_device_id_or_other_file_behind(engine, tmp_path):
    script = "import sys; from tests.convert.making import *; print(convert(sys.stdin.buffer.read()).engine)"
    environment = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    environment["PATH"] = os.environ["PATH"]
    done = subprocess.run([sys.executable, "-c", script], input=scanned(note()), env=environment, capture_output=True)
    assert engine.encode() in done.stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("tick", ["cross", "tick", "by hand"])
def test_the_check_boxes_of_a_scanned_form_are_read(tick):
    strokes = TICKS | {
        "by hand": lambda c, x, y: c.lines([(x + 1, y + 6, x + 4, y + 2), (x + 4, y + 2, x + 11, y + 12)])
    }

    def draw(canvas):
        typed("DO YOU KEEP BEES OR HENS?", top=90)(canvas)
        for top, answer in [(70, "Both of them"), (54, "Neither of them")]:
            canvas.rect(72, top, 9, 9)
            canvas.drawString(88, top, answer)
        strokes[tick](canvas, 72, 54)

    conversion = convert(scanned(photographed(pdf(draw, pagesize=(300, 120)))))
    assert conversion.markdown.endswith("DO YOU KEEP BEES OR HENS?\n\n- ☐ Both of them\n- ☒ Neither of them\n")
