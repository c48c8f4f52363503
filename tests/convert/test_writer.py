import msgspec
from hypothesis import given
from hypothesis import strategies as st

from docsaga.participants.convert import model
from docsaga.participants.convert.model import Block, Image, Link, ListItem, Paragraph, Style, Styled, Table
from docsaga.participants.convert.writer import write
from tests.convert.making import rendered, texts
from tests.convert.test_markdown import STYLES, TEXT, seeded

EVERY_KIND = [
    model.Heading("Tools", 1, page=1),
    Paragraph(("See ", Styled(Link("this", "https://a.invalid"), Style(bold=True)), model.NoteReference("1"))),
    ListItem(model.Formula("x^2"), "a)", page=2),
    Table([("Tool", "Look"), ("Rake", Image("001.png", "A rake"))]),
    model.Code("x = 1"),
    model.Rule(),
    model.Aside("Comment", [Paragraph("Check")]),
    model.Note("1", [Paragraph("One"), Paragraph(Image("002.png"))]),
]


def test_each_kind_of_block_is_written():
    assert write(EVERY_KIND).split("\n\n") == [
        "<!-- page 1 -->",
        "# Tools",
        "See <b>[this](https://a.invalid)</b>[^1]",
        "<!-- page 2 -->",
        "- a) $x^2$",
        "| Tool | Look |\n| --- | --- |\n| Rake | ![A rake](pictures/001.png) |",
        "```\nx = 1\n```",
        "---",
        "> **Comment**\n>\n> Check",
        "[^1]: One",
        "    ![](pictures/002.png)",
    ]


def test_blocks_can_be_sent_to_another_process():
    for encoding in (msgspec.msgpack, msgspec.json):
        assert encoding.decode(encoding.encode(EVERY_KIND), type=list[Block]) == EVERY_KIND


def test_pictures_are_renamed_wherever_they_stand():
    renamed = model.with_picture_names(EVERY_KIND, {"001.png": "007.png", "002.png": "008.png"})
    assert write(renamed) == write(EVERY_KIND).replace("001", "007").replace("002", "008")
    assert [block.page for block in renamed] == [block.page for block in EVERY_KIND]


def test_items_nest_by_their_depth_however_many_levels_they_skip():
    items = [ListItem("a", "9."), ListItem("b", "4.", 3), ListItem("c", "", 5), ListItem("d", "10.")]
    page = rendered(write(items))
    assert [len(list(item.iterancestors("li"))) for item in page.iter("li")] == [0, 1, 2, 0]
    assert [numbered.get("start") for numbered in page.iter("ol")] == ["9", "4"]


def test_a_list_that_starts_again_is_not_counted_on_by_a_renderer():
    page = rendered(write([ListItem("a", "1."), ListItem("b", "2."), ListItem("c", "1.")]))
    assert [len(numbered) for numbered in page.iter("ol")] == [2, 1]


@seeded
@given(st.lists(st.tuples(TEXT, STYLES), max_size=4))
def test_any_text_stays_text_in_a_list_item(runs):
    item = ListItem(("x", *(Styled(text, style) for text, style in runs)))
    assert [text.split() for text in texts(write([item]), "li")] == [model.plain(item.text).split()]


@seeded
@given(st.integers(0, 21), STYLES)
def test_no_text_reads_as_the_link_of_a_picture(cut, style):
    typed = "![a](pictures/001.png)"
    pieces = (Styled(typed[:cut], style), Link(typed[cut:], ""))
    blocks = [
        *(Paragraph(text) for text in (typed, pieces, (typed[:cut], typed[cut:]), model.Formula(typed))),
        Paragraph((model.NoteReference("1"), "(pictures/001.png)")),
        Paragraph((Link("a", "pictures/001.png"), Link("a", f"https://a.invalid/{typed}"))),
        Table([(typed, pieces)]),
        ListItem(typed, typed),
        model.Code(typed),
        model.Heading(pieces, 1),
    ]
    assert "](pictures/" not in write(blocks)
    assert write([Paragraph(Image("002.png", typed))]).count("](pictures/") == 1
