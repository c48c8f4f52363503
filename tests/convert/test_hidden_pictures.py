"""A cropped picture is delivered as it is shown, a photo without its location, and any other as it is."""

import base64
import gzip
import re
import struct
from email.message import EmailMessage
from io import BytesIO

import pytest
from PIL import ExifTags, Image, PngImagePlugin
from pptx import Presentation
from reportlab.lib.utils import ImageReader

from docsaga.participants.convert.legacy.office_art import PROPERTY_TABLE
from docsaga.participants.convert.location import without_location
from tests.convert.making import codes, convert, drawing, image, pack, paragraph, pdf, saved, stored, unpack, word
from tests.convert.making import with_picture as in_word
from tests.convert.test_other_office_formats import NEWT, binary_workbook, sample

LATITUDE = struct.pack(">II", 4711, 100), struct.pack("<II", 4711, 100)
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    b'<rdf:Description xmlns:exif="e" xmlns:p="p" xmlns:dc="d" exif:GPSLatitude="47,11N" dc:format="kept">'
    b"<exif:GPSLongitude>8,15E</exif:GPSLongitude><p:City>Westby</p:City></rdf:Description></rdf:RDF></x:xmpmeta>"
)


def opened(content):
    return Image.open(BytesIO(content))


def photo(kind="JPEG", gps=None, **options):
    """Its top left quarter is red."""
    picture, exif = Image.new("RGB", (80, 64), "blue"), Image.Exif()
    picture.paste("red", (0, 0, 40, 32))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 3, "Camera"
    exif[ExifTags.IFD.GPSInfo] = gps or {1: "N", 2: (47.11, 1.0, 2.0), 3: "E", 4: (8.0, 15.0, 0.0)}
    picture.save(encoded := BytesIO(), kind, exif=exif.tobytes(), **options)
    return encoded.getvalue()


def has_location(content):
    return bool(opened(content).getexif().get_ifd(ExifTags.IFD.GPSInfo)) or any(each in content for each in LATITUDE)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("JPEG", "PNG", "WEBP", "TIFF", "AVIF")),
        ("TIFF", {"big_tiff": True}),
        ("MPO", {"save_all": True, "append_images": [Image.new("RGB", (8, 8))]}),
    ],
)
def test_a_photo_loses_its_location_and_nothing_else(kind, options):
    original = photo(kind, **options)
    assert has_location(original)
    conversion = convert(in_word(original))
    delivered = stored(conversion)[0]
    assert (any(map(has_location, stored(conversion))), codes(conversion)) == (False, [])
    assert opened(delivered).tobytes() == opened(original).tobytes()
    for tag in (ExifTags.Base.Orientation, ExifTags.Base.Make):
        assert opened(delivered).getexif()[tag] == opened(original).getexif()[tag]
    assert stored(convert(in_word(original), hidden="include"))[0] == original


def png_with(keyword, text, **options):
    texts = PngImagePlugin.PngInfo()
    (texts.add_itxt if keyword.startswith("XML") else texts.add_text)(keyword, text, **options)
    Image.new("RGB", (8, 8)).save(encoded := BytesIO(), "PNG", pnginfo=texts)
    return encoded.getvalue()


@pytest.mark.parametrize(
    "original",
    [
        photo("JPEG", xmp=XMP),
        photo("WEBP", xmp=XMP),
        png_with("XML:com.adobe.xmp", XMP.decode()),
        png_with("XML:com.adobe.xmp", XMP.decode(), zip=True),
    ],
    ids=["jpeg", "webp", "png", "packed png"],
)
def test_the_location_in_xmp_goes_too(original):
    description = opened(without_location(original)).getxmp()["xmpmeta"]["RDF"]["Description"]
    assert (description["format"], set(description) - {"text"}) == ("kept", {"format"})


def test_the_location_goes_from_the_places_where_other_programs_put_it():
    exif = opened(photo()).info["exif"]
    profile = png_with("Raw profile type exif", f"\nexif\n{len(exif)}\n{exif.hex()}\n", zip=True)
    assert (has_location(profile), has_location(without_location(profile))) == (True, False)
    assert opened(without_location(png_with("exif:GPSLatitude", "47/1"))).text == {}
    iptc = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x0c\x1c\x02\x5a\0\x07Westby."
    plain = image(kind="JPEG")
    tagged = plain[:2] + b"\xff\xed" + struct.pack(">H", len(iptc) + 2) + iptc + plain[2:]
    assert without_location(tagged) == tagged.replace(b"Westby.", b" " * 7)
    film = plain + b"\xa9xyz\0\x12\x15\xc7+47.1100+008.1500/"
    assert without_location(film).endswith(b"+00.0000+000.0000/")


def directory(order, base, *entries):
    """Of a maker note. Each entry is a tag and its bytes, and `base` is the offset of the directory itself."""
    table, values, first = struct.pack(f"{order}H", len(entries)), b"", base + 6 + 12 * len(entries)
    for tag, value in entries:
        place = value.ljust(4, b"\0") if len(value) <= 4 else struct.pack(f"{order}I", first + len(values))
        table, values = table + struct.pack(f"{order}HHI", tag, 7, len(value)) + place, values + value
    return table + bytes(4) + values


NOTE_OFFSET = 44
MAKER_NOTES = {
    "Panasonic": lambda place: b"Panasonic\0\0\0" + directory("<", NOTE_OFFSET + 12, (0x6D, place.ljust(72, b"\0"))),
    "Leica": lambda place: (
        b"LEICA\0\0\0" + directory("<", NOTE_OFFSET + 8, (0x6F, (place or b"---").ljust(128, b"\0")))
    ),
    "Nikon": lambda place: (
        b"Nikon\0\2\x10\0\0MM\0*\0\0\0\x08" + directory(">", 8, (0x39, b"0100\1\0\0\0\0" + place.ljust(70, b"\0")))
    ),
    "Samsung": lambda place: directory(">", 0, (1, b"0100"), (0x31, place.ljust(20, b"\0"))),
    "text": lambda place: b'{"iso": 100, "latitude": %b, "town": "%b"}' % (b"47.1100" if place else b"0.0000", place),
}


def with_maker_note(note, kind="JPEG"):
    """It has no GPS directory, as after a program has taken that out."""
    exif = b"II*\0\x08\0\0\0" + struct.pack("<HHHIII", 1, 0x8769, 4, 1, 26, 0) + directory("<", 26, (0x927C, note))
    Image.new("RGB", (8, 8), "red").save(encoded := BytesIO(), kind, exif=b"Exif\0\0" + exif)
    return encoded.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
@pytest.mark.parametrize("maker", MAKER_NOTES)
def test_a_maker_note_goes_if_it_names_a_place(maker, kind):
    original = with_maker_note(MAKER_NOTES[maker](b"Westby"), kind)
    cleared = without_location(original)
    assert (b"Westby" in original, b"Westby" in cleared) == (True, False)
    assert opened(cleared).tobytes() == opened(original).tobytes()


@pytest.mark.parametrize("maker", MAKER_NOTES)
def test_a_maker_note_without_a_place_keeps_its_bytes(maker):
    original = with_maker_note(MAKER_NOTES[maker](b""))
    assert without_location(original) == original


def test_a_maker_note_is_delivered_only_if_asked_for():
    original = with_maker_note(MAKER_NOTES["Nikon"](b"Westby"))
    assert b"Westby" not in stored(convert(in_word(original)))[0]
    assert stored(convert(in_word(original), hidden="include")) == [original]


def with_segment(jpeg, marker, data):
    return jpeg[:2] + bytes([0xFF, marker]) + struct.pack(">H", len(data) + 2) + data + jpeg[2:]


def test_a_photo_with_a_location_loses_all_private_data_and_one_without_keeps_it():
    private = struct.pack("<2d", 47.11, 8.15)
    plain = with_segment(with_maker_note(b"Maker\0" + private), 0xE5, b"Maker\0" + private) + private
    assert without_location(plain) == plain
    located = with_segment(plain, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP)
    assert private not in without_location(located)
    assert opened(without_location(located)).tobytes() == opened(plain).tobytes()


def tiff_with(tag, value):
    Image.new("RGB", (8, 8)).save(encoded := BytesIO(), "TIFF", tiffinfo={tag: value})
    return encoded.getvalue()


JPEG, CITY = image(kind="JPEG"), b"\x1c\x02\x5a\0\x0747.11 N"
IPTC_BOX = bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38")
ELSEWHERE = {
    "a comment": with_segment(JPEG, 0xFE, b"Trail camera, Lat: 47.1100 Lon: 8.1500"),
    "a receiver's sentence": with_segment(JPEG, 0xE5, b"$GPRMC,123519,A,4747.11,N,00815.00,E"),
    "a thermal camera's record": with_segment(JPEG, 0xE1, b"FLIR\0\1\0\0\1\0\0\0\2\2\0\0N\0E\0\0\0\0\x0047.11"),
    "content credentials": with_segment(JPEG, 0xEB, b"JP\0\1pexif:GPSLatitudef47.11N"),
    "extended XMP": with_segment(JPEG, 0xE1, b'http://ns.adobe.com/xmp/extension/\0 exif:GPSLatitude="47.11N"'),
    "a drone's XMP": photo(gps={0: b"\2"}, xmp=b'<r:RDF a="b"><r:Description dji:LRFTargetLatitude="47.11"/></r:RDF>'),
    "an iPhone's film": JPEG + b"data\0\0\0\1\0\0\0\0+47.1100+008.1500+400.000/",
    "a film's box": image(kind="WEBP") + b"\0\0\0\x18loci\0\0\0\0\x15\xc747.11\0\0\0\0\0",
    "a TIFF's description": tiff_with(0x010E, "GPS: 47.1100, 8.1500"),
    "a named IPTC resource": with_segment(JPEG, 0xED, b"Photoshop 3.0\x008BIM\4\4\4IPTC\0\0\0\0\x0c" + CITY),
    "a TIFF's IPTC": tiff_with(0x83BB, CITY),
    "a JPEG 2000's IPTC": image(kind="JPEG2000") + b"\0\0\0\x24uuid" + IPTC_BOX + CITY,
    "a PNG's IPTC": png_with("Raw profile type iptc", f"\niptc\n{len(CITY)}\n{CITY.hex()}\n"),
    "a PNG's comment": png_with("Comment", "latitude=47.1100"),
    "a PNG's field": png_with("photoshop:City", "47.11 N"),
    "a PNG's trailer": image() + XMP.replace(b"47,11", b"47.11"),
}


@pytest.mark.parametrize("where", ELSEWHERE)
def test_a_location_goes_wherever_it_is(where):
    original = ELSEWHERE[where]
    cleared = without_location(original)
    forms = (b"47.11", b"47.11".hex().encode())
    assert [any(form in each for form in forms) for each in (original, cleared)] == [True, False]
    assert opened(cleared).tobytes() == opened(original).tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_photo_inside_another_picture_loses_its_location(kind):
    def inner(content):
        return base64.b64decode(re.search(rb'(?:base64,|Data=")([^"]+)', content)[1].replace(b"&#10;", b""))

    encoded = base64.encodebytes(photo(kind)).replace(b"\n", b"&#10;")
    drawn = b'<svg><text>Lat: 47.1100</text><image href="data:image/x;base64,%b"/></svg>' % encoded
    cleared = without_location(drawn)
    assert (has_location(inner(drawn)), has_location(inner(cleared)), b"Lat: 47.1100" in cleared) == (True, False, True)
    assert opened(inner(cleared)).tobytes() == opened(photo(kind)).tobytes()
    assert gzip.decompress(without_location(gzip.compress(drawn))) == cleared
    previewed = photo(gps={0: b"\2"}, xmp=b'<rdf:RDF GImage:Data="%b"></rdf:RDF>' % base64.b64encode(photo()))
    assert not has_location(inner(without_location(previewed)))
    assert not any(each in without_location(JPEG + photo()) for each in LATITUDE)


def test_a_photo_without_a_place_keeps_its_bytes():
    original = photo(gps={0: b"\2\2\0\0"})
    assert stored(convert(in_word(original))) == [original]


def test_metadata_that_only_resembles_a_place_keeps_its_bytes():
    edited = (
        b'<rdf:RDF x:StopLocation="0.25" x:Flat="1.50" exif:GPSVersionID="2.2"><p:City/><p:State></p:State></rdf:RDF>'
    )
    original = with_segment(photo(gps={0: b"\2"}, xmp=edited, comment=b"Lat: 0.0000"), 0xE5, b"GPS off")
    assert without_location(original) == original


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", *MAKER_NOTES])
def test_damaged_metadata_raises_no_error(kind):
    original = (with_maker_note(MAKER_NOTES[kind](b"Westby")) if kind in MAKER_NOTES else photo(kind))[:400]
    for position in range(len(original)):
        assert len(without_location(original[:position])) == position
        assert without_location(original[:position] + b"\xff" + original[position + 1 :])


def test_a_photo_loses_its_location_as_a_file_in_a_mail_and_in_a_pdf():
    mail = EmailMessage()
    mail["From"] = "ann@example.org"
    mail.set_content("See the photo.")
    mail.add_attachment(photo(), "image", "jpeg", filename="pond.jpg")

    def draw(canvas):
        canvas.drawString(72, 700, "The pond")
        canvas.drawImage(ImageReader(BytesIO(photo())), 72, 500)

    for content, name in [(photo(), "a.jpg"), (mail.as_bytes(), "a.eml"), (pdf(draw), "a.pdf")]:
        assert stored(convert(content, name=name)) == [without_location(photo())] != [photo()]


CROP = '<a:srcRect r="50000" b="50000"/>'
BLIP = '<a:blip r:embed="picture"/>'


def docx(use, content=None, name="a.png"):
    return word(paragraph(use), {name: content or photo("PNG")}, picture=("image", name))


def pptx():
    deck = Presentation()
    shape = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_picture(BytesIO(photo("PNG")), 0, 0)
    shape.crop_right = shape.crop_bottom = 0.5
    return saved(deck)


def workbook():
    parts = unpack(binary_workbook(("S", False)))
    head, blip, tail = parts["xl/drawing.xml"].decode().partition("<a:blip ")
    return pack(parts | {"xl/drawing.xml": head + CROP + blip + tail, "xl/newt.png": photo("PNG")})


def odt():
    parts = unpack(sample("survey.odt"))
    picture = Image.open(BytesIO(photo("PNG")))
    picture.save(encoded := BytesIO(), "PNG", dpi=(32, 32))
    clipped = parts["content.xml"].replace(b"rect(0in, 0in, 0in, 0in)", b"rect(0in, 1.25in, 2.54cm, 0in)")
    return pack(
        {name: encoded.getvalue() if old == NEWT else old for name, old in parts.items()} | {"content.xml": clipped}
    )


def rtf(words, before=b"", after=b""):
    picture = rb"{\pict%b\picwgoal1000\pichgoal800\pngblip %b}" % (words, photo("PNG").hex().encode())
    return rb"{\rtf1\ansi %b%b%b\par}" % (before, picture, after)


CROPPED = {
    "docx": lambda: docx(drawing(BLIP + CROP)),
    "strict": lambda: docx(drawing(BLIP + '<a:srcRect l="-10%" r="50%" b="50%"/>')),
    "fill": lambda: docx(drawing(BLIP + '<a:stretch><a:fillRect r="-100000" b="-100000"/></a:stretch>')),
    "vml": lambda: docx(
        '<w:r><w:pict><v:shape><v:imagedata r:id="picture" cropright="32768f" cropbottom=".5"/>'
        "</v:shape></w:pict></w:r>"
    ),
    "pptx": pptx,
    "workbook": workbook,
    "odt": odt,
    "rtf": lambda: rtf(rb"\piccropr500\piccropb400"),
    "rtf properties": lambda: rtf(
        rb"{\*\picprop{\sp{\sn cropFromRight}{\sv 32768}}{\sp{\sn cropFromBottom}{\sv 32768}}}"
    ),
}


@pytest.mark.parametrize("kind", CROPPED)
def test_a_cropped_picture_is_delivered_as_it_is_shown(kind):
    [picture] = map(opened, stored(convert(CROPPED[kind]())))
    assert (picture.size, picture.getcolors()) == ((40, 32), [(40 * 32, (255, 0, 0))])
    assert opened(stored(convert(CROPPED[kind](), hidden="include"))[0]).size == (80, 64)


def with_cropped_shape(content):
    """Turns the first two simple properties of an old file's picture, other than the picture itself, into a crop."""
    edited = bytearray(content)
    for header in PROPERTY_TABLE.finditer(content):
        places = range(header.end(), header.end() + 6 * (struct.unpack_from("<H", header[0])[0] >> 4), 6)
        keys = {place: struct.unpack_from("<H", content, place)[0] for place in places}
        if 0x4104 in keys.values():
            spare = [place for place, key in keys.items() if key < 0x4000 and key not in (0x101, 0x103)]
            crops = {key: place for place, key in keys.items()}
            for key in (0x101, 0x103):
                struct.pack_into("<Hi", edited, crops.get(key) or spare.pop(0), key, 32768)
    return bytes(edited)


@pytest.mark.parametrize("name", ["survey.doc", "counts.xls", "talk.ppt"])
def test_a_cropped_picture_in_an_older_format_is_delivered_as_it_is_shown(name):
    content = with_cropped_shape(sample(name))
    assert [opened(each).size for each in stored(convert(content))] == [(8, 6)]
    assert stored(convert(content, hidden="include")) == [NEWT]


def test_a_cropped_photo_keeps_its_orientation_and_no_other_metadata():
    [delivered] = stored(convert(docx(drawing(BLIP + CROP), photo(xmp=XMP, comment=b"Secret"), "a.jpg")))
    assert (opened(delivered).format, dict(opened(delivered).getexif())) == ("JPEG", {ExifTags.Base.Orientation: 3})
    assert b"Secret" not in delivered
    assert b"xmpmeta" not in delivered


def test_each_use_of_a_picture_has_its_own_crop_and_a_margin_is_none():
    uses = drawing(BLIP + CROP) + drawing(BLIP + '<a:srcRect l="-5000"/>') + drawing(BLIP + CROP)
    part, whole = stored(convert(docx(uses, image())))
    assert (opened(part).size, whole) == ((20, 15), image())


def test_a_vector_picture_cannot_be_cropped_and_is_left_out():
    vector = b'<svg xmlns="http://www.w3.org/2000/svg"><text>Secret</text></svg>'
    conversion = convert(docx(drawing(BLIP + CROP, alt="Plan"), vector, "a.svg"))
    assert (conversion.markdown, conversion.pictures, codes(conversion)) == ("Plan\n", [], ["hidden_content"])
    both = f'<a:blip r:embed="picture"><a14:svgBlip r:embed="vector"/></a:blip>{CROP}'
    links = {"picture": ("image", "a.png"), "vector": ("image", "a.svg")}
    conversion = convert(word(paragraph(drawing(both)), {"a.png": image(), "a.svg": vector}, **links))
    assert ([picture.name for picture in conversion.pictures], codes(conversion)) == (["001.png"], [])


def test_a_jpeg_in_a_pdf_gives_only_what_its_mask_shows():
    photo = Image.new("RGB", (64, 64), "blue")
    photo.paste("red", (0, 0, 32, 64))
    photo.save(original := BytesIO(), "JPEG")
    content = pdf(
        lambda canvas: (canvas.drawString(72, 700, "Text"), canvas.drawImage(ImageReader(original), 72, 500, 64, 64))
    )
    masked = content.replace(b"/Subtype /Image", b"/Subtype /Image /Mask [128 255 0 255 0 255]")
    (shown,) = stored(convert(masked))
    assert Image.open(BytesIO(shown)).getpixel((8, 32)) == (0, 0, 0, 0)
    assert Image.open(BytesIO(shown)).getpixel((56, 32))[2:] >= (250, 255)
    assert stored(convert(masked, hidden="include"))[0] == original.getvalue()
