"""A workbook's chart does not deliver the cells that someone hid."""

from io import BytesIO

import pytest
import xlsxwriter

from tests.convert.making import codes, convert, pack, rendered, unpack

ROWS = [("North", "Ann", 1, 10), ("South", "Bob", 2, 20), ("West", "Cy", 3, 30)]
LEVELS = [["North", "South", "West"], ["Ann", "Bob", "Cy"]]
DATA = "'Ann''s, data'!"
DOWN = {"categories": f"={DATA}$B$1:$B$3", "values": f"={DATA}$C$1:$C$3"}


def workbook(series, hide=lambda sheet: sheet.set_row(1, options={"hidden": True}), kind="column"):
    """The chart comes before the sheet with its cells."""
    with xlsxwriter.Workbook(stream := BytesIO(), {"in_memory": True}) as book:
        front, data, chart = book.add_worksheet(), book.add_worksheet("Ann's, data"), book.add_chart({"type": kind})
        for index, row in enumerate(ROWS):
            data.write_row(index, 0, row)
        hide(data)
        chart.add_series(series)
        front.insert_chart("A1", chart)
    return stream.getvalue()


def edited(content, old, new):
    parts = unpack(content)
    assert old in parts["xl/charts/chart1.xml"]
    return pack(parts | {"xl/charts/chart1.xml": parts["xl/charts/chart1.xml"].replace(old, new)})


def points(content, **settings):
    table = rendered(convert(content, **settings).markdown).find(".//table")
    return [" ".join(cell.text_content() for cell in row).strip() for row in table.iterfind("tbody/tr")]


def test_a_hidden_row_is_no_point_unless_the_chart_or_the_settings_show_it():
    content, everything = workbook(DOWN), ["Ann 1", "Bob 2", "Cy 3"]
    assert points(content) == ["Ann 1", "Cy 3"]
    assert points(content, hidden="include") == everything
    assert points(edited(content, b'plotVisOnly val="1"', b'plotVisOnly val="0"')) == everything


@pytest.mark.parametrize(
    ("series", "kind", "shown"),
    [
        ({"categories": f"={DATA}$C$1:$C$3", "values": f"={DATA}$D$1:$D$3"}, "scatter", ["1 10", "3 30"]),
        (DOWN | {"categories": f"={DATA}$A$1:$B$3", "categories_data": LEVELS}, "column", ["North Ann 1", "West Cy 3"]),
        ({"values": f"=({DATA}$C$1:$C$2,{DATA}$D$1:$D$2)", "values_data": [1, 2, 10, 20]}, "column", ["1", "10"]),
    ],
)
def test_the_points_of_any_kind_of_range(series, kind, shown):
    assert points(workbook(series, kind=kind)) == shown


def test_a_hidden_column_is_no_point():
    content = workbook({"values": f"={DATA}$C$2:$D$2"}, lambda sheet: sheet.set_column(2, 2, options={"hidden": True}))
    assert points(content) == ["20"]


def test_a_hidden_row_of_a_hidden_sheet_is_no_point_and_is_warned_of():
    content = workbook(DOWN, lambda sheet: (sheet.set_row(1, options={"hidden": True}), sheet.hide()))
    assert points(content) == ["Ann 1", "Cy 3"]
    assert "hidden_content" in codes(convert(content))


def test_a_cache_that_was_saved_without_the_hidden_points_stays_whole():
    shown = DOWN | {"categories_data": ["Ann", "Cy"], "values_data": [1, 3]}
    assert points(workbook(shown)) == ["Ann 1", "Cy 3"]
