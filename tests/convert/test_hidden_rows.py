"""The hidden rows of a table in a text are left out, in every format."""

import pytest

from tests.convert.making import codes, convert, drawing, image, pack, paragraph, run, texts, unpack, word
from tests.convert.test_other_office_formats import edited, sample

ROWS = [("Name", "Pay"), ("Ann", "p1"), ("Bob", "p2")]
EVERYTHING = [text for row in ROWS for text in row]
SHOWN = ["Name", "Pay", "Bob", "p2"]
SHUT = '<w:trHeight w:val="1" w:hRule="exact"/>'


def docx(properties, extra="", merges=("", "", "")):
    rows = (
        f"<w:tr><w:trPr>{properties * (name == 'Ann')}</w:trPr><w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(name)}</w:tc>"
        f"<w:tc>{paragraph(pay, extra * (name == 'Ann'))}</w:tc></w:tr>"
        for (name, pay), merge in zip(ROWS, merges, strict=True)
    )
    return word(f"<w:tbl>{''.join(rows)}</w:tbl>", {"a.png": image()}, picture=("image", "a.png"))


def rtf(properties="", end=r"\row", extra=""):
    rows = (
        rf"\trowd{properties}\cellx900\cellx1800\pard\intbl {name}\cell {pay}{extra}\cell{end}"
        if name == "Ann"
        else rf"\trowd\cellx900\cellx1800\pard\intbl {name}\cell {pay}\cell\row"
        for name, pay in ROWS
    )
    return rf"{{\rtf1\ansi Before\par{''.join(rows)}\pard After\par}}".encode()


def odt(properties, column="", extra=""):
    rows = (
        f"<table:table-row {properties * (name == 'Ann')}><table:table-cell><text:p>{name}</text:p></table:table-cell>"
        f"<table:table-cell><text:p>{pay}{extra * (name == 'Ann')}</text:p></table:table-cell></table:table-row>"
        for name, pay in ROWS
    )
    return with_body(f"<table:table-column/><table:table-column {column}/>{''.join(rows)}")


def with_body(table):
    parts = unpack(sample("survey.odt"))
    head = parts["content.xml"].decode().partition("</office:automatic-styles>")[0]
    style = '<style:style style:name="Shut" style:family="table-row"><style:table-row-properties style:row-height='
    body = f"<office:body><office:text><table:table>{table}</table:table></office:text></office:body>"
    content = f'{head}{style}"0.0007in"/></style:style></office:automatic-styles>{body}</office:document-content>'
    return pack(parts | {"content.xml": content})


def cells(conversion):
    return texts(conversion.markdown, "th", "td")


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(docx(SHUT), id="docx-shut"),
        pytest.param(docx('<w:trHeight w:val="0.05pt" w:hRule="exact"/>'), id="docx-strict"),
        pytest.param(sample("shut_row.doc"), id="doc-shut"),
        pytest.param(rtf(r"\trrh-1"), id="rtf-shut"),
        pytest.param(odt('table:visibility="collapse"'), id="odt"),
        pytest.param(odt('table:style-name="Shut"'), id="odt-shut"),
    ],
)
def test_a_hidden_row_is_left_out_unless_asked_for(content):
    conversion, included = convert(content), convert(content, hidden="include")
    assert (cells(conversion), codes(conversion)) == (SHOWN, ["hidden_content"])
    assert (cells(included), codes(included)) == (EVERYTHING, [])


@pytest.mark.parametrize(
    "content",
    [docx('<w:hidden w:val="0"/>'), docx('<w:trHeight w:val="1"/>'), rtf(r"\trrh1"), rtf(r"\trrh-240"), odt("")],
    ids=["switched-off", "at-least", "rtf-at-least", "rtf-exact", "odt"],
)
def test_a_row_that_shows_stays(content):
    conversion = convert(content)
    assert (cells(conversion), codes(conversion)) == (EVERYTHING, [])


@pytest.mark.parametrize("content", [docx("<w:hidden/>"), rtf(end=r"{\v\row}")], ids=["docx", "rtf"])
def test_a_row_whose_only_hidden_part_is_its_end_mark_stays_as_it_does_in_word(content):
    conversion = convert(content)
    assert (cells(conversion), codes(conversion)) == (EVERYTHING, [])


def test_the_pictures_and_notes_of_a_hidden_row_go_with_it():
    in_rtf = rf"{{\pict\pngblip {image().hex()}}}{{\footnote\pard Secret\par}}{{\*\annotation Secret}}"
    note = "<office:annotation><text:p>Secret</text:p></office:annotation>"
    picture = next(name for name in unpack(sample("survey.odt")) if name.startswith("Pictures/"))
    in_odt = f'{note}<draw:frame><draw:image xlink:href="{picture}"/></draw:frame>'
    for content in (
        docx(SHUT, drawing(alt="Secret")),
        rtf(r"\trrh-1", extra=in_rtf),
        odt('table:visibility="collapse"', extra=in_odt),
    ):
        conversion, included = convert(content), convert(content, hidden="include")
        assert ("Secret" in conversion.markdown, len(conversion.pictures)) == (False, 0)
        assert ("Secret" in included.markdown, len(included.pictures)) == (True, 1)


def test_a_row_of_hidden_text_leaves_no_empty_row():
    cell = f"<w:tc><w:p><w:pPr><w:rPr><w:vanish/></w:rPr></w:pPr>{run('Secret', '<w:vanish/>')}</w:p></w:tc>"
    shown = f"<w:tr><w:tc>{paragraph('a')}</w:tc><w:tc>{paragraph('b')}</w:tc></w:tr>"
    assert cells(convert(word(f"<w:tbl>{shown}<w:tr>{cell * 2}</w:tr></w:tbl>"))) == ["a", "b"]
    row = rb"\trowd\cellx9\cellx18\pard\intbl{%b\cell b\cell}\row"
    assert cells(convert(rb"{\rtf1%b%b}" % (row % b"a", row % rb"\v Secret"))) == ["a", "b"]


def test_hidden_text_that_runs_on_over_the_end_of_a_row_does_not_hide_it():
    assert cells(convert(rtf(extra=r"\v Secret", end=r"\row\v0"))) == EVERYTHING


def test_the_text_around_a_table_stays():
    assert texts(convert(rtf(r"\trrh-1")).markdown, "p") == ["Before", "After"]


@pytest.mark.parametrize("order", [1, -1], ids=["first", "last"])
def test_a_hidden_row_of_a_nested_table_is_left_out(order):
    row = rb"\pard\intbl\itap2 %b\nestcell x\nestcell{\*\nesttableprops\trowd%b\cellx9\cellx18\nestrow}"
    nested = b"".join([row % (b"Secret", rb"\trrh-1"), row % (b"Shown", b"")][::order])
    markdown = convert(rb"{\rtf1\trowd\cellx9\cellx18%b\pard\intbl\cell b\cell\row}" % nested).markdown
    assert markdown.startswith("| Shown; x | b |\n")


def test_a_merged_cell_shows_if_any_of_its_rows_does():
    content = docx(SHUT, merges=("", '<w:vMerge w:val="restart"/>', "<w:vMerge/>"))
    assert cells(convert(content)) == ["Name", "Pay", "Ann", "p2"]
    cell = "<table:table-cell {}><text:p>{}</text:p></table:table-cell>".format
    merged = cell('table:number-rows-spanned="2"', "Ann")
    rows = (
        f'<table:table-row table:visibility="collapse">{merged}{cell("", "p1")}</table:table-row>'
        f"<table:table-row><table:covered-table-cell/>{cell('', 'p2')}</table:table-row>"
        f"<table:table-row>{cell('', 'Cy')}{cell('', 'p3')}</table:table-row>"
    )
    assert cells(convert(with_body(rows))) == ["Ann", "p2", "Cy", "p3"]


def test_a_hidden_column_of_an_open_document_table_is_left_out():
    assert cells(convert(odt("", column='table:visibility="collapse"'))) == ["Name", "Ann", "Bob"]


def test_a_shape_that_libreoffice_hides_is_left_out():
    frame = '<draw:frame drawooo:display="none"><draw:text-box><text:p>Gone</text:p></draw:text-box></draw:frame>'
    assert "Gone" not in convert(edited("survey.odt", "The end.", frame)).markdown


@pytest.mark.parametrize(
    "hidden",
    [
        '<text:section text:display="none"><text:p>Gone</text:p></text:section>',
        '<text:p><text:hidden-paragraph text:is-hidden="true"/>Gone</text:p>',
        '<text:p><text:hidden-text text:is-hidden="true">Gone</text:hidden-text></text:p>',
    ],
)
def test_what_a_condition_hides_in_an_open_document_is_left_out(hidden):
    markdown = convert(edited("survey.odt", "</office:text>", f"{hidden}</office:text>")).markdown
    assert ("Gone" in markdown, "The end." in markdown) == (False, True)
