"""A PDF's structure tags count where they agree with its pages, and never add text."""

import pytest

from tests.convert.making import codes, texts
from tests.convert.making import convert_unmarked as convert
from tests.convert.test_pdf_tables import tables

LONG = "The orchard lies on a slope above the river, and it catches the morning"
FONT = "/Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>"


def shown(left, top, *lines):
    return " ".join(f"BT /F 10 Tf {left} {top - 12 * at} Td ({line}) Tj ET" for at, line in enumerate(lines))


def tagged(*elements, untagged=""):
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
        3: f"<</Type /Page /Parent 2 0 R /StructParents 0 /Contents 4 0 R /Resources <<{FONT}>>>>",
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
