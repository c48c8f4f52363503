import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.styles.numbers import is_date_format as is_date_to_openpyxl
from openpyxl.utils.cell import get_column_letter

from docsaga.participants.convert.sheets.number_formats import STANDARD_FORMATS, is_date_format
from docsaga.participants.convert.sheets.references import LAST_COLUMN, column_of, corners_of, name_of, rows_of


def test_every_column_has_the_letters_that_openpyxl_gives_it():
    for column in range(1, LAST_COLUMN + 1):
        letters = get_column_letter(column)
        assert (name_of((7, column)), column_of(letters)) == (f"{letters}7", column)


@pytest.mark.parametrize(
    ("reference", "corners", "rows"),
    [
        ("b3", ((3, 2), (3, 2)), (3, 3)),
        ("$A$1:$AB$90", ((1, 1), (90, 28)), (1, 90)),
        ("$2:$40", None, (2, 40)),
        ("A0", None, (0, 0)),
        *((invalid, None, None) for invalid in ("", "A:C", "A1:", "AAAA1", "#REF!", "A" + "1" * 5000)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_range_gives_its_corners_and_its_rows(reference, corners, rows):
    assert (corners_of(reference), rows_of(reference)) == (corners, rows)


def test_the_standard_formats_are_openpyxls_apart_from_two_that_lack_their_separators_there():
    assert [number for number, code in BUILTIN_FORMATS.items() if STANDARD_FORMATS[number] != code] == [44, 47]
    for code in (*STANDARD_FORMATS.values(), '0 "days"', "[Red]0", r"0\h", "0;yyyy"):
        assert is_date_format(code) == is_date_to_openpyxl(code)
