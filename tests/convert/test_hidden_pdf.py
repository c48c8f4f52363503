"""What a PDF's reader does not see is left out, and all that they see stays."""

from collections import Counter
from io import BytesIO

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageOps
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfdoc import PDFArray, PDFDictionary

from tests.convert.making import codes, image, pdf, stored
from tests.convert.making import convert_unmarked as convert

LINE = "BT /F 12 Tf 72 700 Td (The pay is) Tj ET "
SECRET = "BT /F 12 Tf 140 700 Td (Zq99000) Tj ET "
BOX = "137 696 60 15 re f "
BLACK_PICTURE = "q 60 0 0 15 137 696 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 00> EI Q "
RECTANGLE = "/Rect [137 696 197 711] /F 4"
QUADS = "/QuadPoints [137 711 197 711 137 696 197 696]"

FIELD = f"<< /Subtype /Widget /FT /Tx {RECTANGLE} /T (a) /V (Zq99000) >>"
SQUARE = "<< /Subtype /Square /Rect [130 690 200 715] /C [0 0 0] %s >>"
MARK = f"<< /Type /Annot /Subtype /Redact {RECTANGLE} >>"


def secret(size=12, state="", font="F"):
    return f"BT /{font} {size} Tf 1 0 0 1 140 700 Tm {state} (Zq99000) Tj ET "


def type_3(scale):
    """Each glyph is a block of 500 by 700 units."""
    return (
        f"<< /Type /Font /Subtype /Type3 /FontMatrix [{scale:f} 0 0 {scale:f} 0 0] /FontBBox [0 0 500 700] "
        f"/FirstChar 48 /LastChar 113 /Widths [{'600 ' * 66}] /CharProcs << /Z 8 0 R /q 8 0 R "
        "/nine 8 0 R /zero 8 0 R >> /Encoding << /Differences [48 /zero 57 /nine 90 /Z 113 /q] >> >>"
    )


def handwritten(content, annotations="", form="", form_entries="", page=""):
    """One page, with three fonts, a form, two layers, a picture in each and three kinds of transparency."""
    glyph = "600 0 0 0 500 700 d1 0 0 500 700 re f"
    picture = "/Subtype /Image /Width 1 /Height 1 /BitsPerComponent 8 /ColorSpace /DeviceGray /Length 1"
    resources = (
        "/Resources << /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> "
        f"/Large {type_3(1)} /Small {type_3(0.0001)} >> /XObject << /X 5 0 R /Off 9 0 R /On 10 0 R >>"
        "/Properties << /Off 6 0 R /On 7 0 R >>"
        "/ExtGState << /Clear << /ca 0 >> /Half << /ca 0.4 >> /Multiply << /BM /Multiply >> >> >>"
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R /OCProperties << /OCGs [6 0 R 7 0 R] /D << /OFF [6 0 R] >> >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R {resources} /Annots [{annotations}]"
        f"{page} >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        f"<< /Subtype /Form /BBox [0 0 600 800] {form_entries} /Length {len(form)} >>\nstream\n{form}\nendstream",
        "<< /Type /OCG /Name (Draft) >>",
        "<< /Type /OCG /Name (Final) >>",
        f"<< /Length {len(glyph)} >>\nstream\n{glyph}\nendstream",
        *(f"<< {picture} /OC {layer} 0 R >>\nstream\nA\nendstream" for layer in (6, 7)),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.7\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF".encode()


HIDDEN = {
    "under a black box": handwritten(LINE + SECRET + BOX),
    "under a white box": handwritten(LINE + SECRET + "1 g " + BOX),
    "under a box that leaves a tail": handwritten(LINE + SECRET + "137 699.5 60 12 re f"),
    "under a thick line": handwritten(LINE + SECRET + "15 w 137 704 m 197 704 l S"),
    "under a picture": handwritten(LINE + SECRET + BLACK_PICTURE),
    "under a box in a form": handwritten(LINE + SECRET + "/X Do", form=BOX),
    "in a form under a box": handwritten(LINE + "/X Do " + BOX, form=SECRET),
    "under a square": handwritten(LINE + SECRET, f"<< /Subtype /Square {RECTANGLE} /IC [0 0 0] /C [0 0 0] >>"),
    "under a black highlight": handwritten(LINE + SECRET, f"<< /Subtype /Highlight {RECTANGLE} {QUADS} /C [0 0 0] >>"),
    "under a stamp": handwritten(
        LINE + SECRET, "<< /Subtype /Square /Rect [0 0 600 800] /AP << /N 5 0 R >> >>", form=BOX
    ),
    "on a turned page": handwritten(LINE + SECRET + BOX, page="/Rotate 90"),
    "on a page with another origin": handwritten(LINE + SECRET + BOX, page="/CropBox [50 400 500 750]"),
    "black on black": handwritten(LINE + BOX + SECRET),
    "black on printer's black": handwritten(LINE + "0 0 0 1 k " + BOX + "0 g " + SECRET),
    "black on a black picture": handwritten(LINE + BLACK_PICTURE + SECRET),
    "white on white": handwritten(LINE + "1 g " + SECRET),
    "not painted": handwritten(LINE + "3 Tr " + SECRET),
    "only a clip": handwritten(LINE + "7 Tr " + SECRET),
    "transparent": handwritten(LINE + "/Clear gs " + SECRET),
    "in a transparent form": handwritten(LINE + "/Clear gs /X Do", form=SECRET),
    "clipped": handwritten(LINE + "0 0 10 10 re W n " + SECRET),
    "in a clipped form": handwritten(LINE + "0 0 10 10 re W n /X Do", form=SECRET),
    "in a layer that is off": handwritten(LINE + f"/OC /Off BDC {SECRET} EMC"),
    "in a form that is off": handwritten(LINE + "/X Do", form=SECRET, form_entries="/OC 6 0 R"),
    "in a form in a layer that is off": handwritten(LINE + "/OC /Off BDC /X Do EMC", form=SECRET),
    "of one point": handwritten(LINE + secret(1)),
    "of a tenth of a point": handwritten(LINE + secret(0.1)),
    "shrunk by its matrix": handwritten(LINE + secret(100, "0.005 0 0 0.005 140 700 Tm")),
    "shrunk with its form": handwritten(LINE + "0.05 0 0 0.05 140 660 cm /X Do", form=SECRET),
    "tiny and turned": handwritten(LINE + secret(1, "0 1 -1 0 140 700 Tm")),
    "tiny in a frame": handwritten(LINE + "60 680 200 50 re S " + secret(1)),
    "squeezed": handwritten(LINE + secret(12, "2 Tz")),
    "flattened": handwritten(LINE + secret(12, "1 0 0 0.01 140 700 Tm")),
    "marked for redaction": handwritten(LINE + SECRET, MARK),
    "marked by its line": handwritten(LINE + SECRET, f"<< /Subtype /Redact /Rect [0 0 600 800] {QUADS} >>"),
    "marked on a turned page": handwritten(LINE + SECRET, MARK, page="/Rotate 270"),
    "marked in a form": handwritten(LINE + "/X Do", MARK, form=SECRET),
    "in a marked link": handwritten(
        LINE, f"<< /Subtype /Link {RECTANGLE} /A << /S /URI /URI (tel:Zq99000) >> >> {MARK}"
    ),
    "in a marked comment": handwritten(LINE, f"{MARK} << /Subtype /Text {RECTANGLE} /Contents (Zq99000) >>"),
    "in a marked field": handwritten(LINE, MARK + FIELD),
    "in a field under a square": handwritten(LINE, FIELD + SQUARE % "/IC [0 0 0]"),
    "in the comment of a mark": handwritten(LINE, f"<< /Subtype /Redact {RECTANGLE} /Contents (Zq99000) >>"),
    "in a reply to a mark": handwritten(LINE, f"<< /Subtype /Text /Rect [0 0 9 9] /IRT {MARK} /Contents (Zq99000) >>"),
    "in a field without room": handwritten(LINE, "<< /Subtype /Widget /FT /Tx /Rect [9 9 9 9] /T (a) /V (Zq99000) >>"),
    "in a link off the page": handwritten(
        LINE, "<< /Subtype /Link /Rect [700 0 800 9] /A << /S /URI /URI (tel:Zq99000) >> >>"
    ),
    "in a comment that is never shown": handwritten(
        LINE, "<< /Subtype /Text /Rect [0 0 9 9] /F 32 /Contents (Zq99000) >>"
    ),
    "in a comment in a layer that is off": handwritten(
        LINE, f"<< /Subtype /Text {RECTANGLE} /OC 6 0 R /Contents (Zq99000) >>"
    ),
    "in a field in a layer that is off": handwritten(LINE, FIELD.replace("/T ", "/OC 6 0 R /T ")),
    "in a hidden comment": handwritten(LINE, "<< /Subtype /Text /Rect [0 0 9 9] /F 2 /Contents (Zq99000) >>"),
}
SHOWN = {
    "white on a box": handwritten(LINE + BOX + "1 g " + SECRET),
    "on a shaded cell": handwritten(LINE + "0.8 g " + BOX + "0 g " + SECRET),
    "white on a picture": handwritten(LINE + BLACK_PICTURE + "1 g " + SECRET),
    "pale": handwritten(LINE + "0.93 g " + SECRET),
    "outlined": handwritten(LINE + "1 g 1 Tr " + SECRET),
    "under a translucent box": handwritten(LINE + SECRET + "/Half gs 1 1 0 rg " + BOX),
    "under a marker pen": handwritten(LINE + SECRET + "/Multiply gs 1 1 0 rg " + BOX),
    "under a highlight": handwritten(LINE + SECRET, f"<< /Subtype /Highlight {RECTANGLE} {QUADS} /C [1 1 0] >>"),
    "in a frame": handwritten(LINE + SECRET + "130 690 74 27 re 135 695 64 17 re f*"),
    "struck out": handwritten(LINE + SECRET + "137 703 60 1 re f"),
    "under a box that is off": handwritten(LINE + SECRET + f"/OC /Off BDC {BOX} EMC"),
    "in a layer that is on": handwritten(LINE + f"/OC /On BDC {SECRET} EMC"),
    "painted again on its cover": handwritten(LINE + SECRET + BOX + "1 g " + SECRET),
    "painted after an invisible copy": handwritten(LINE + "3 Tr " + SECRET + "0 Tr " + SECRET),
    "in a form": handwritten(LINE + "/X Do", form=SECRET),
    "in a slanted clip": handwritten(LINE + "160 600 m 260 700 l 160 800 l 60 700 l h W n " + SECRET),
    "in small print": handwritten(LINE + secret(2)),
    "enlarged by its matrix": handwritten(LINE + secret(0.01, "1200 0 0 1200 140 700 Tm")),
    "enlarged by its font": handwritten(LINE + secret(0.012, font="Large")),
    "condensed": handwritten(LINE + secret(6, "50 Tz")),
    "tiny on a plan": handwritten(LINE + secret(0.6), page="/MediaBox [0 0 2384 3370]"),
    "tiny on a tiny page": handwritten(secret(1), page="/CropBox [120 680 180 720]"),
    "in a field in a frame": handwritten(LINE, FIELD + SQUARE % ""),
}


@pytest.mark.parametrize("how", HIDDEN)
def test_text_that_cannot_be_seen_is_left_out_unless_asked_for(how):
    conversion = convert(HIDDEN[how])
    assert [word for word in conversion.markdown.split() if "![" not in word] == ["The", "pay", "is"]
    assert codes(conversion) == ["hidden_content"]
    included = convert(HIDDEN[how], hidden="include")
    assert ("Zq99000" in included.markdown, codes(included)) == (True, [])


@pytest.mark.parametrize("how", SHOWN)
def test_text_that_can_be_seen_stays(how):
    conversion = convert(SHOWN[how])
    assert ("Zq99000" in conversion.markdown, codes(conversion)) == (True, [])


def test_text_that_its_own_font_shrinks_is_left_out():
    content = handwritten(LINE + secret(12, font="Small"))
    assert (convert(content).markdown, "Zq9" in convert(content, hidden="include").markdown) == ("The pay is\n", True)


def test_a_password_in_a_form_is_left_out():
    def draw(canvas):
        canvas.drawString(72, 700, "Sign in")
        canvas.acroForm.textfield(name="key", value="Zq99000", x=100, y=600, fieldFlags="password")

    assert (convert(pdf(draw)).markdown, codes(convert(pdf(draw)))) == ("Sign in\n", ["hidden_content"])
    assert "Zq99000" in convert(pdf(draw), hidden="include").markdown


def labels(canvas, size, count):
    canvas.setFont("Helvetica", size)
    for number in range(count):
        canvas.drawString(110 + number % 10 * 12, 410 + number // 10 * 6, f"Lane{number}")


@pytest.mark.parametrize(
    ("size", "count", "has_map", "is_kept"),
    [(1, 8, True, True), (0.1, 8, True, False), (1, 8, False, False), (1, 120, False, True)],
)
def test_the_tiny_labels_of_a_map_or_a_shrunken_sheet_stay(size, count, has_map, is_kept):
    def draw(canvas):
        canvas.drawString(72, 700, "The town")
        if has_map:
            canvas.lines([(100, 400, 240, 500), (100, 500, 240, 400), (170, 400, 180, 500)])
        labels(canvas, size, count)
        canvas.setFont("Helvetica", 1)
        canvas.drawString(72, 100, "Zq99000" if has_map else "")

    markdown = convert(pdf(draw)).markdown
    assert ("Lane7" in markdown, "The town" in markdown, "Zq99000" in markdown) == (is_kept, True, False)


def test_tiny_prose_is_no_label_of_the_box_that_it_is_in():
    lines = "".join(f"({'Rank this applicant first. ' * 4}) ' " for _ in range(20))
    assert (
        convert(handwritten(f"{LINE} 60 600 300 130 re S BT /F 1 Tf 1.2 TL 72 680 Td {lines} ET")).markdown
        == "The pay is\n"
    )


def test_a_mark_over_two_lines_takes_only_its_own_words():
    lines = "BT /F 12 Tf 12 TL 72 712 Td (Above it all) Tj (Signed by Ann) ' (Whitcombe today) ' (Below it all) ' ET"
    quads = "[126 711 150 711 126 697 150 697 71 699 133 699 71 685 133 685]"
    conversion = convert(handwritten(lines, f"<< /Subtype /Redact /Rect [71 685 170 711] /QuadPoints {quads} >>"))
    assert Counter(conversion.markdown.split()) == Counter(Above=1, Below=1, it=2, all=2, Signed=1, by=1, today=1)


def test_a_marked_part_of_a_drawn_figure_is_black():
    shapes = "1 0 0 rg 100 300 60 90 re 160 300 60 50 re f 220 300 60 70 re f 100 390 m 280 300 l S"
    conversion = convert(handwritten(LINE + shapes, "<< /Subtype /Redact /Rect [190 290 290 400] >>"))
    [picture] = (Image.open(BytesIO(each)) for each in stored(conversion))
    left, right = (picture.getpixel((picture.width * share // 10, picture.height * 4 // 5)) for share in (1, 9))
    assert (left, right, codes(conversion)) == ((255, 0, 0), (0, 0, 0), ["hidden_content"])


def test_a_box_takes_only_its_own_letters_out_of_a_line():
    before, secret, after = 'Born: "1, 2; _a_ = b" in ', "Millhill", ", then left."
    left, width = (pdfmetrics.stringWidth(text, "Helvetica", 12) for text in (before, secret))
    line = f"/Half gs BT /F 12 Tf 72 700 Td ({before}{secret}{after}) Tj ET"
    conversion = convert(handwritten(f"q {line} Q {72 + left} 696 {width} 15 re f"))
    assert conversion.markdown == 'Born: "1, 2; \\_a\\_ = b" in , then left.\n'


def test_a_correction_on_a_box_stays_and_what_it_covers_goes():
    correction = "/Half gs 0 g BT /F 12 Tf 141 700 Td (withheld) Tj ET"
    assert convert(handwritten(LINE + SECRET + "1 g " + BOX + correction)).markdown == "The pay is withheld\n"


def test_text_off_the_page_is_left_out_with_a_warning():
    conversion = convert(handwritten(LINE + SECRET.replace("140", "900")))
    assert (conversion.markdown, codes(conversion)) == ("The pay is\n", ["hidden_content"])


def test_the_link_of_covered_text_goes_with_it():
    link = f"<< /Subtype /Link {RECTANGLE} /A << /S /URI /URI (mailto:ann@example.org) >> >>"
    assert "ann@" in convert(handwritten(LINE + SECRET, link)).markdown
    assert convert(handwritten(LINE + SECRET + BOX, link)).markdown == "The pay is\n"


def test_text_in_a_font_that_this_machine_lacks_is_not_taken_for_hidden():
    pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))

    def draw(canvas):
        canvas.drawImage(ImageReader(BytesIO(image("yellow"))), 60, 680, 200, 50)
        canvas.setFont("HeiseiMin-W3", 12)
        canvas.drawString(72, 700, "東京の図書館")

    conversion = convert(pdf(draw))
    assert ("東京の図書館" in conversion.markdown, codes(conversion)) == (True, [])


SENTENCES = [f"Line {number} of the letter says that the pond was dredged in the spring." for number in range(6)]


def letter(canvas, mode=0):
    text = canvas.beginText(72, 700)
    text.setTextRenderMode(mode)
    text.textLines("\n".join([*SENTENCES, "Signed Whitcombe"]))
    canvas.drawText(text)


def scan(is_text_under=False, is_inked_out=False, is_negative=False, over=lambda canvas: None):
    picture = pypdfium2.PdfDocument(pdf(letter, pagesize=(600, 800)))[0].render(scale=2).to_pil()
    if is_negative:
        picture = ImageOps.invert(picture)
    if is_inked_out:
        ImageDraw.Draw(picture).rectangle((222, 348, 360, 382), "black")

    def draw(canvas):
        if is_text_under:
            letter(canvas)
        canvas.drawImage(ImageReader(picture), 0, 0, 600, 800)
        if not is_text_under:
            letter(canvas, mode=3)
        over(canvas)

    return pdf(draw, pagesize=(600, 800))


def box_of(colour):
    def draw(canvas):
        canvas.setFillColor(colour)
        canvas.rect(111, 609, 70, 15, stroke=0, fill=1)

    return draw


def logo(canvas):
    canvas.drawImage(ImageReader(Image.linear_gradient("L")), 400, 100, 60, 60)


def marked(*rectangle):
    def draw(canvas):
        canvas.highlightAnnotation("", rectangle)
        annotation = canvas._doc.idToObject[canvas._annotationrefs[-1].name]
        entries = {"Subtype": "/Redact", "Rect": PDFArray(rectangle)}
        annotation.Dict = lambda: PDFDictionary(entries)

    return draw


def highlight(colour):
    return lambda canvas: canvas.highlightAnnotation("", (111, 609, 181, 624), Color=colour)


@pytest.mark.parametrize(
    "options", [{}, {"is_text_under": True}, {"is_negative": True}, {"over": highlight([1, 1, 0])}, {"over": logo}]
)
def test_a_scan_keeps_its_text_layer_and_its_picture(options):
    conversion, included = convert(scan(**options)), convert(scan(**options), hidden="include")
    assert "Signed Whitcombe" in conversion.markdown
    assert (conversion.markdown, stored(conversion), codes(conversion)) == (included.markdown, stored(included), [])


@pytest.mark.parametrize(
    "options",
    [
        {"over": box_of("black")},
        {"over": box_of("white")},
        {"over": box_of("black"), "is_text_under": True},
        {"over": highlight([0, 0, 0])},
        {"is_inked_out": True},
        {"over": marked(111, 609, 181, 624)},
        {"over": marked(111, 609, 181, 624), "is_text_under": True},
    ],
)
def test_what_is_redacted_on_a_scan_is_in_neither_its_text_nor_its_picture(options):
    conversion = convert(scan(**options))
    assert conversion.markdown.endswith(f"{SENTENCES[-1]} Signed\n") or conversion.markdown.endswith("\nSigned\n")
    assert codes(conversion) == ["hidden_content"]
    [picture] = (Image.open(BytesIO(content)).convert("L") for content in stored(conversion))
    darkest, lightest = picture.crop([round(edge * picture.width / 600) for edge in (114, 179, 176, 188)]).getextrema()
    assert darkest == lightest


def halves(kind="JPEG"):
    picture = Image.new("RGB", (200, 100), "blue")
    picture.paste("red", (0, 0, 100, 40))
    picture.save(encoded := BytesIO(), kind)
    return encoded.getvalue()


def with_picture(content, clip=None, turn=0, over=lambda canvas: None):
    def draw(canvas):
        canvas.drawString(72, 760, "The photo")
        canvas.translate(300, 400)
        canvas.rotate(turn)
        if clip:
            path = canvas.beginPath()
            path.rect(*clip)
            canvas.clipPath(path, stroke=0)
        canvas.drawImage(ImageReader(BytesIO(content)), 0, 0, 200, 100)
        over(canvas)

    return pdf(draw)


@pytest.mark.parametrize("turn", [0, 90, 180])
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_clipped_picture_is_delivered_as_it_is_shown(kind, turn):
    content = with_picture(halves(kind), clip=(0, 70, 80, 30), turn=turn)
    [picture] = (Image.open(BytesIO(each)) for each in stored(convert(content)))
    assert (picture.format, picture.mode, picture.size) == (kind, "RGB", (80, 30))
    assert picture.getchannel("R").getextrema()[0] > 220
    assert Image.open(BytesIO(stored(convert(content, hidden="include"))[0])).size == (200, 100)


def test_a_picture_that_is_clipped_to_a_shape_lacks_the_rest():
    def draw(canvas):
        canvas.drawString(72, 760, "The photo")
        path = canvas.beginPath()
        path.circle(350, 450, 50)
        canvas.clipPath(path, stroke=0)
        canvas.drawImage(ImageReader(BytesIO(halves())), 300, 400, 200, 100)

    [picture] = (Image.open(BytesIO(each)) for each in stored(convert(pdf(draw))))
    assert (picture.size, picture.getpixel((2, 2)), picture.getpixel((50, 20))[3]) == ((100, 100), (0, 0, 0, 0), 255)


def test_a_picture_that_only_fits_its_frame_keeps_its_bytes():
    assert stored(convert(with_picture(halves(), clip=(0.5, 0.5, 199, 99)))) == [halves()]


@pytest.mark.parametrize(
    "over", [lambda canvas: canvas.rect(0, 55, 105, 45, stroke=0, fill=1), marked(300, 455, 405, 500)]
)
def test_a_black_box_or_a_mark_on_a_photo_stays_on_it(over):
    conversion = convert(with_picture(halves(), over=over))
    assert stored(convert(with_picture(halves(), over=over), hidden="include")) == [halves()]
    [picture] = (Image.open(BytesIO(each)) for each in stored(conversion))
    assert picture.getpixel((picture.width // 4, picture.height // 4)) == (0, 0, 0)


@pytest.mark.parametrize(
    ("content", "form", "entries"),
    [
        (f"/OC /Off BDC {BLACK_PICTURE} EMC", "", ""),
        (f"0 0 9 9 re W n {BLACK_PICTURE}", "", ""),
        (f"{BLACK_PICTURE} 1 g {BOX}", "", ""),
        ("/X Do", BLACK_PICTURE, "/OC 6 0 R"),
        ("60 0 0 15 137 696 cm /Off Do", "", ""),
        (f"/Clear gs {BLACK_PICTURE}", "", ""),
    ],
)
def test_a_picture_of_which_nothing_shows_is_left_out(content, form, entries):
    conversion = convert(handwritten(LINE + content, form=form, form_entries=entries))
    assert (conversion.pictures, codes(conversion)) == ([], ["hidden_content"])


def test_a_picture_that_is_wholly_marked_is_left_out():
    conversion = convert(handwritten(LINE + BLACK_PICTURE, MARK))
    assert (conversion.pictures, codes(conversion)) == ([], ["hidden_content"])


@pytest.mark.parametrize(
    "content", ["60 0 0 15 137 696 cm /On Do", BLACK_PICTURE.replace("00>", "FF>"), BOX + BLACK_PICTURE]
)
def test_a_picture_stays_if_its_layer_is_on_or_it_only_matches_its_background(content):
    conversion = convert(handwritten(LINE + content))
    assert (len(conversion.pictures), codes(conversion)) == (1, [])


def test_a_text_layer_of_tiny_type_stays_on_its_scan():
    def draw(canvas):
        canvas.drawImage(ImageReader(Image.linear_gradient("L").point(lambda grey: 128 + grey // 2)), 0, 0, 600, 800)
        canvas.setFont("Helvetica", 1)
        letter(canvas, mode=3)

    conversion = convert(pdf(draw, pagesize=(600, 800)))
    assert ("Signed Whitcombe" in conversion.markdown, codes(conversion)) == (True, [])


def test_lines_far_apart_are_each_judged_at_their_own_place():
    """They are more than the strips of one rendering."""

    def draw(canvas):
        for at in range(9):
            canvas.setFillColor("black", alpha=0.9)
            canvas.drawString(72, 760 - 85 * at, f"{'Covered' if at % 2 else 'Shown'}{at}")
            canvas.setFillColor("white", alpha=1)
            canvas.rect(60, 750 - 85 * at, 100, 30, stroke=0, fill=at % 2)

    assert convert(pdf(draw)).markdown.split() == [f"Shown{at}" for at in range(0, 9, 2)]
