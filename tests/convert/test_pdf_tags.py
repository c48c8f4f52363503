"""A PDF's structure tags count where they agree with its pages, and never add text."""

import pytest

from tests.convert.making import codes, texts
from tests.convert.making import convert_unmarked as convert
from tests.convert.test_pdf_tables import tables

LONG = "The orchard lies on a slope above the river, and it catches the morning"
FONT = "/Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>"


def shown(left, top, *lines):
    return " ".join(f"BT /F 10 Tf {left} {top - 12 * at} Td ({line}) Tj ET" for at, line in enumerate(lines))


def tagged(*elements, untagged="", font=FONT):
    """An element is its type, with any entries, and then its children: elements, or what is drawn."""
    objects, drawn, parents = {}, [], []

    def add(parent, kind, *children):
        objects[number := len(objects) + 6] = None
        kids = []
        for child in children:
            if isinstance(child, str):
                kids.append(str(len(parents)))
                drawn.append(f"/P <</MCID {len(parents)}>> BDC {child} EMC")
                parents.append(f"{number} 0 R")
            else:
                kids.append(f"{add(number, *child)} 0 R")
        objects[number] = f"<</Type /StructElem /P {parent} 0 R /Pg 3 0 R /K [{' '.join(kids)}] /S /{kind}>>"
        return number

    add(5, "Document", *elements)
    content, owners = " ".join([*drawn, untagged]), " ".join(parents)
    objects |= {
        1: "<</Type /Catalog /Pages 2 0 R /StructTreeRoot 5 0 R /MarkInfo <</Marked true>>>>",
        2: "<</Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 600 800]>>",
        3: f"<</Type /Page /Parent 2 0 R /StructParents 0 /Contents 4 0 R /Resources <<{font}>>>>",
        4: f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        5: f"<</Type /StructTreeRoot /K [6 0 R] /RoleMap <</Sub /H2>> /ParentTree <</Nums [0 [{owners}]]>>>>",
    }
    body = "".join(f"{number} 0 obj\n{objects[number]}\nendobj\n" for number in sorted(objects))
    return convert(f"%PDF-1.7\n{body}trailer\n<</Root 1 0 R>>\n%%EOF".encode())


def table(rows, lefts):
    """Each row is the height of its first line, and its cells' lines."""
    return "Table", *(
        ("TR", *(("TD", shown(left, top, *cell)) for left, cell in zip(lefts, cells, strict=True)))
        for top, *cells in rows
    )


def test_tags_give_headings_paragraphs_and_items_that_the_type_does_not_show():
    nested = ("L", ("LI", ("LBody", shown(72, 628, "Dry ones"))))
    conversion = tagged(
        ("H1", shown(72, 700, "The year")),
        ("Sub", shown(72, 688, "Winter")),
        ("P", shown(72, 676, f"{LONG}.")),
        ("P", shown(72, 664, f"{LONG}.")),
        ("L", ("LI", ("LBody", ("P", shown(72, 652, "Baskets")))), ("LI", shown(72, 640, "Boots"), nested)),
    )
    assert conversion.markdown == f"# The year\n\n## Winter\n\n{LONG}.\n\n{LONG}.\n\n- Baskets\n- Boots\n  - Dry ones\n"


def test_a_sentence_that_is_tagged_as_a_heading_or_line_by_line_is_a_paragraph():
    assert tagged(("H1", shown(72, 700, LONG, "sun all year."))).markdown == f"{LONG} sun all year.\n"
    lines = [LONG, "sun for most of the year, as was noted long ago by the old warden, Ilse", "Roke."]
    by_line = tagged(*(("P", shown(72, 700 - 12 * at, line)) for at, line in enumerate(lines)))
    assert by_line.markdown == " ".join(lines) + "\n"


def test_tags_give_the_order_of_blocks_unless_they_go_up_the_page():
    left, right = ("P", shown(72, 700, "Ms Varga", "7 Heron Walk")), ("P", shown(330, 700, "Larkfield", "14 Mill Row"))
    end = ("P", shown(72, 600, "The end."))
    assert [text.split()[0] for text in texts(tagged(right, left, end).markdown, "p")] == ["Larkfield", "Ms", "The"]
    assert [text.split()[0] for text in texts(tagged(end, right, left).markdown, "p")] == ["Ms", "Larkfield", "The"]


def test_tags_tell_two_short_blocks_from_labels_with_their_values():
    conversion = tagged(("P", shown(72, 700, "Odile Varga", "Tenant")), ("P", shown(200, 700, "Ilse Roke", "Warden")))
    assert texts(conversion.markdown, "p") == ["Odile Varga\nTenant", "Ilse Roke\nWarden"]


def test_tags_give_the_rows_of_a_table_that_nothing_else_shows():
    rows = [(700, ["Tree"], ["Use"]), (688, ["Bramley", "Seedling"], ["Pies", "Sauce"]), (664, ["Cox"], ["Eating"])]
    assert tables(tagged(table(rows, (72, 200)))) == [
        [["Tree", "Use"], ["Bramley Seedling", "Pies Sauce"], ["Cox", "Eating"]]
    ]


def test_a_cell_spans_the_columns_that_its_tag_says():
    kind, *rows = table([(688, ["May"], ["June"]), (676, ["4"], ["7"])], (72, 200))
    heading = ("TR", ("TH /A <</O /Table /ColSpan 2>>", shown(120, 700, "Baskets")))
    assert tables(tagged((kind, heading, *rows))) == [[["Baskets", "Baskets"], ["May", "June"], ["4", "7"]]]


def test_a_table_whose_tags_contradict_the_page_is_read_from_the_page():
    cells = [["Tree", "Count", "Price"], ["Cox", "4", "7.50"], ["Bramley", "12", "9.00"], ["Dabinett", "3", "8.25"]]
    columns = list(zip((72, 200, 300), zip(*cells, strict=True), strict=True))
    turned = [("TR", *(("TD", shown(x, 700 - 12 * at, cell)) for at, cell in enumerate(own))) for x, own in columns]
    lumped = table([(700, *([cell] for cell in cells[0])), (688, *zip(*cells[1:], strict=True))], (72, 200, 300))
    assert tables(tagged(("Table", *turned))) == tables(tagged(lumped)) == [cells]


@pytest.mark.parametrize("where", ["element", "content"])
def test_the_replacement_text_of_a_tag_does_not_bring_back_what_is_covered(where):
    drawn, said = f"{shown(72, 700, 'Paid to')} {shown(120, 700, 'Varga')}", "/ActualText (Paid to Varga)"
    element = (f"H1 {said} /Alt (Varga) /T (Varga)", drawn)
    conversion = tagged(
        element if where == "element" else ("H1", f"/Span <<{said}>> BDC {drawn} EMC"), untagged="115 695 60 16 re f"
    )
    assert (conversion.markdown, codes(conversion)) == ("# Paid to\n", ["hidden_content"])


def test_the_replacement_text_of_one_glyph_is_used():
    assert tagged(("P", f"/Span <</ActualText (fi)>> BDC {shown(72, 700, 'W')} EMC")).markdown == "fi\n"


def replaced(said, drawn):
    return "P", f"/Span <</ActualText <FEFF{said.encode('utf-16-be').hex()}>>> BDC {drawn} EMC"


@pytest.mark.parametrize(
    ("said", "drawn", "expected"),
    [
        ("ZOONOSES", "ZoonoSES", "ZOONOSES"),
        ("Zoonoses", "Xxxxxxxx", "Xxxxxxxx"),
        ("Bob", "XXX", "XXX"),
        ("471", "***", r"\*\*\*"),
        ("ИВАН БЕЛИК", "X", "X"),
        (" ", "A whole sentence", "A whole sentence"),
        ("é", "e", "é"),
    ],
)
def test_a_replacement_text_only_respells_what_is_drawn(said, drawn, expected):
    assert tagged(replaced(said, shown(72, 700, drawn))).markdown == f"{expected}\n"


def test_a_short_replacement_text_does_not_bring_back_its_covered_part():
    conversion = tagged(replaced("Bob", f"{shown(72, 700, 'B')} {shown(79, 700, 'ob')}"), untagged="79 695 60 16 re f")
    assert (conversion.markdown, codes(conversion)) == ("B\n", ["hidden_content"])


def test_letters_that_each_have_a_replacement_text_make_one_word():
    letters = [replaced(letter, shown(72 + 7.3 * at, 700, letter.upper()))[1] for at, letter in enumerate("hun")]
    assert tagged(("P", " ".join(letters))).markdown == "hun\n"


def test_cells_keep_their_columns_where_the_tags_leave_out_the_empty_ones():
    rows = [{72: "Date", 95: "Out", 120: "In"}, {72: "May", 120: "12"}, {72: "June", 95: "7"}]
    cells = [[("TD", shown(left, 700 - 14 * at, text)) for left, text in row.items()] for at, row in enumerate(rows)]
    conversion = tagged(("Table", *(("TR", *row) for row in cells)))
    assert tables(conversion) == [[["Date", "Out", "In"], ["May", "", "12"], ["June", "7", ""]]]


def test_the_borders_of_a_tagged_table_are_no_picture():
    rows = [(700, ["Crop"], ["Bed"]), (670, ["Leek"], ["4"]), (640, ["Kale"], ["9"])]
    boxes = " ".join(f"{left} {top - 10} 150 30 re S" for left in (70, 220) for top, *_ in rows)
    conversion = tagged(table(rows, (75, 225)), untagged=boxes)
    assert (len(tables(conversion)), conversion.pictures) == (1, [])


def test_a_word_that_is_as_wide_as_in_a_monospaced_font_is_no_code():
    """A font that is embedded without its "i" and "m" gives both its default width."""
    font = FONT.replace("/Helvetica", f"/Orchard /FirstChar 97 /LastChar 109 /Widths [450 750 {'600 ' * 11}]")
    text = tagged(("P", shown(72, 700, "abab")), ("P", shown(72, 660, "lad baba")), font=font).markdown
    assert text == "abab\n\nlad baba\n"


def test_items_from_right_to_left_are_not_nested_by_their_length():
    font = FONT.replace(
        "/Helvetica",
        "/Helvetica /Encoding <</Differences [97 /afii57664 /afii57665]>> /FirstChar 97 /LastChar 97 /Widths [550]",
    )
    items = (("LI", shown(300 - 5.5 * count, 600 + 4 * count, "a" * count)) for count in (9, 6, 3))
    assert tagged(("L", *items), font=font).markdown.splitlines() == [f"- {'א' * count}" for count in (9, 6, 3)]


def test_a_sign_of_another_script_stays_on_a_page_with_right_to_left_text():
    sign = replaced("\u094d", shown(77, 600, "c"))[1]
    font = FONT.replace("/Helvetica", "/Helvetica /Encoding <</Differences [97 /afii57664]>>")
    drawn = ("P", shown(72, 700, "aaa")), ("P", f"{replaced('न', shown(72, 600, 'c'))[1]} {sign}")
    assert tagged(*drawn, font=font).markdown.split()[-1] == "न्"


@pytest.mark.parametrize("gap", [3, 14])
@pytest.mark.parametrize(
    ("drawn", "markers"),
    [
        ([".1", ".2", ".3"], ["1.", "2.", "3."]),
        ([r"\(1", r"\(2", r"\(3"], ["1)", "2)", "3)"]),
        ([".a", ".b", ".b"], ["- א.", "- ב.", "- ב."]),
        (["c"] * 3, ["-"] * 3),
        ([""] * 3, ["-"] * 3),
    ],
    ids=["numbers", "brackets", "letters", "bullets", "drawn bullets"],
)
def test_an_untagged_list_from_right_to_left_has_its_markers_on_the_right(drawn, markers, gap):
    widths = f"/FirstChar 32 /LastChar 99 /Widths [{'300 ' * 65}500 500 500]"
    font = FONT.replace(
        "/Helvetica", f"/Helvetica /Encoding <</Differences [97 /afii57664 /afii57665 /bullet]>> {widths}"
    )
    content = []
    for top, count, marker in zip((700, 688, 676), (2, 6, 3), drawn, strict=True):
        content.append(shown(303 - 23 * count, top, " ".join(["aaaa"] * count)))
        content.append(shown(300 + gap, top, marker) if marker else f"{300 + gap} {top + 2} 3 3 re f")
    markdown = tagged(untagged=" ".join([*content, shown(300, 652, "bbbb")]), font=font).markdown
    items = [f"{marker} {' '.join(['אאאא'] * count)}" for marker, count in zip(markers, (2, 6, 3), strict=True)]
    assert markdown.splitlines() == [*items, "", "בבבב"]
