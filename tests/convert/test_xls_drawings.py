"""What floats over the sheets of an .xls workbook is placed as in an .xlsx, and hidden with its cells."""

import struct

import pytest

from tests.convert.making import codes, convert, image, stored
from tests.convert.test_hidden_cells import HIDDEN, irregular_xls, xls

PICTURE, TEXT_BOX, CHART, CHECK_BOX, RECTANGLE = 8, 6, 5, 11, 2
RED, BLUE = image("red"), image("blue")
IN_ROW_3, IN_COLUMN_E, IN_ROW_4 = (3, 2, 3, 2), (4, 1, 4, 3), (3, 3, 3, 3)


def record(kind, data):
    return struct.pack("<HH", kind, len(data)) + data


def art(kind, data, instance=0, version=0):
    return struct.pack("<HHI", instance << 4 | version, kind, len(data)) + data


def store(*pictures, kind=0xF01E):
    entries = b"".join(art(0xF007, bytes(36) + art(kind, bytes(17) + each, 0x6E0), 6, 2) for each in pictures)
    return record(0xEB, art(0xF000, art(0xF001, entries, len(pictures), 15), version=15))


def shape(kind, cells, picture=0, text="", alt="", is_hidden=False, settings=b"", record_kind=0xEC):
    """`cells` are the first column and row, and the last."""
    left, top, right, bottom = cells
    description = alt.encode("utf-16le")
    table = struct.pack("<HIHIHI", 0x4104, picture, 0x8381, len(description), 0x3BF, 0x20000 | is_hidden << 1)
    anchor = art(0xF010, struct.pack("<9H", 0, left, 9, top, 9, right, 99, bottom, 99))
    drawing = art(0xF004, art(0xF00B, table + description, 3, 3) + anchor + art(0xF011, b""), version=15)
    saved = record(record_kind, drawing) + record(0x5D, struct.pack("<HHH16x", 0x15, 18, kind) + settings + bytes(4))
    if text:
        saved += record(0x1B6, struct.pack("<10xHH4x", len(text), 16)) + record(0x3C, b"\0" + text.encode())
        saved += record(0x3C, struct.pack("<HH4xHH4x", 0, 0, len(text), 0))
    return saved


@pytest.mark.parametrize("make", [xls, irregular_xls])
@pytest.mark.parametrize("cells", [IN_ROW_3, IN_COLUMN_E])
def test_what_lies_in_hidden_cells_is_left_out_unless_asked_for(make, cells):
    secret = shape(PICTURE, cells, 1, alt="Secret") + shape(TEXT_BOX, cells, text="Secret box")
    shown = shape(PICTURE, IN_ROW_4, 2, alt="Newt", record_kind=0x3C) + shape(TEXT_BOX, (3, 2, 5, 3), text="Half shown")
    content = make({2: HIDDEN}, {4: HIDDEN}, False, secret + shown, store(RED, BLUE))
    conversion = convert(content, name="pay.xls")
    assert (stored(conversion), "hidden_content" in codes(conversion)) == ([BLUE], True)
    assert "Secret" not in conversion.markdown
    assert "![Newt]" in conversion.markdown
    assert "Half shown" in conversion.markdown
    included = convert(content, name="pay.xls", hidden="include")
    assert (stored(included), "Secret box" in included.markdown) == ([RED, BLUE], True)


def test_a_shape_that_is_itself_hidden_is_left_out():
    """LibreOffice saves a picture of a hidden row so, anchored in the next row."""
    conversion = convert(xls({}, {}, False, shape(PICTURE, IN_ROW_4, 1, is_hidden=True), store(RED)), name="a.xls")
    assert (stored(conversion), codes(conversion)) == ([], ["hidden_content"])


def test_a_picture_beside_a_row_joins_it():
    conversion = convert(xls({}, {}, False, shape(PICTURE, IN_ROW_4, 1, alt="Newt"), store(RED)), name="a.xls")
    assert ("| West | ![Newt](pictures/001.png) |" in conversion.markdown, codes(conversion)) == (True, [])


def test_a_bitmap_gets_its_header_back():
    bitmap = image(kind="BMP", mode="P")
    content = xls({}, {}, False, shape(PICTURE, IN_ROW_4, 1), store(bitmap[14:], kind=0xF01F))
    assert stored(convert(content, name="a.xls")) == [bitmap]


def test_a_check_box_shows_its_state():
    boxes = (
        shape(CHECK_BOX, IN_ROW_4, text=text, settings=struct.pack("<HHH6x", 0x12, 8, state))
        for text, state in (("Nuts", 1), ("Milk", 0))
    )
    assert "☒ Nuts\n\n☐ Milk" in convert(xls({}, {}, False, b"".join(boxes), store()), name="a.xls").markdown


@pytest.mark.parametrize(("kind", "code"), [(CHART, "content_not_read"), (RECTANGLE, "drawing_left_out")])
def test_what_cannot_be_given_causes_a_warning(kind, code):
    assert codes(convert(xls({}, {}, False, shape(kind, IN_ROW_4), store()), name="a.xls")) == [code]


def test_a_note_in_a_hidden_column_of_an_irregular_workbook_is_left_out():
    note = shape(25, IN_ROW_4, text="Secret") + record(0x1C, struct.pack("<HHHHHBc", 1, 1, 0, 0, 1, 0, b"A"))
    content = irregular_xls({}, {1: HIDDEN}, False, note, store())
    assert "Secret" in convert(content, name="a.xls", hidden="include").markdown
    assert "Secret" not in convert(content, name="a.xls").markdown
