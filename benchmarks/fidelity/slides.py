"""A presentation with every feature that the manual promises for one, each on a slide of its own."""

from io import BytesIO
from typing import Any

import pptx
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.util import Inches

from benchmarks.fidelity.features import (
    ESCAPED_LOOKALIKE,
    LOOKALIKE,
    Expected,
    Generated,
    Words,
    add_features,
    exactly,
    merged_cells,
    picture,
    shown_picture,
    table,
)
from docsaga.participants.convert.office.markup import A14, MC, A, M, P, R

WITH_BODY = 1
"""The layout that has a title and a list."""
PART_TYPE = "application/vnd.openxmlformats-officedocument.presentationml.{}+xml"


class Deck:
    def __init__(self) -> None:
        self.presentation = pptx.Presentation()
        self.slide: Any = None

    def start(self, title: str) -> None:
        self.drop_empty_body()
        self.slide = self.presentation.slides.add_slide(self.presentation.slide_layouts[WITH_BODY])
        self.slide.shapes.title.text = title

    def drop_empty_body(self) -> None:
        if self.slide and not (body := self.slide.placeholders[1]).text:
            body.element.getparent().remove(body.element)

    def box(self, text: str, left: float = 1, top: float = 2, width: float = 8, shapes: Any = None) -> Any:
        """Places are in inches."""
        box = (self.slide.shapes if shapes is None else shapes).add_textbox(*map(Inches, (left, top, width, 1)))
        box.text_frame.text, box.text_frame.word_wrap = text, True
        return box

    def table(self, rows: list[list[str]], top: float = 2) -> Any:
        place = map(Inches, (1, top, 8, 0.4 * len(rows)))
        added = self.slide.shapes.add_table(len(rows), len(rows[0]), *place).table
        for row, texts in zip(added.rows, rows, strict=True):
            for cell, text in zip(row.cells, texts, strict=True):
                cell.text = text
        return added

    def picture(self, *colours: str) -> Any:
        return self.slide.shapes.add_picture(picture(*colours), Inches(1), Inches(2), Inches(2))

    def part(self, owner: Any, name: str, kind: str, root: str, content: str) -> None:
        markup = f'<{root} xmlns="{P[1:-1]}">{content}</{root}>'.encode()
        part = Part(PackURI(f"/ppt/{name}"), PART_TYPE.format(kind), owner.part.package, markup)
        owner.part.relate_to(part, f"{R[1:-1]}/{kind}")


def _inline(deck: Deck, words: Words, text: str, shown: str) -> tuple[Any, Expected]:
    """A run in the middle of a line, for the caller to format."""
    before, after = words.phrase(), words.one()
    paragraph = deck.box(f"{before} ").text_frame.paragraphs[0]
    run, last = paragraph.add_run(), paragraph.add_run()
    run.text, last.text = text, f" {after}."
    return run, exactly(f"{before} {shown} {after}.")


def title(deck: Deck, words: Words) -> Expected:
    deck.box(words.sentence())
    return Expected([f"(?m)^#+ {deck.slide.shapes.title.text}$"])


def bullets(deck: Deck, words: Words) -> Expected:
    frame, items = deck.slide.placeholders[1].text_frame, [words.phrase() for _ in range(4)]
    frame.text = "\n".join(items)
    frame.paragraphs[1].level = frame.paragraphs[2].level = 1
    return exactly("- {}\n  - {}\n  - {}\n- {}\n".format(*items))


def numbered_list(deck: Deck, words: Words) -> Expected:
    frame, items = deck.slide.placeholders[1].text_frame, [words.phrase() for _ in range(3)]
    frame.text = "\n".join(items)
    for paragraph in frame.paragraphs:
        etree.SubElement(paragraph._p.get_or_add_pPr(), f"{A}buAutoNum", type="arabicPeriod")
    return exactly("1. {}\n2. {}\n3. {}\n".format(*items))


def columns(deck: Deck, words: Words) -> Expected:
    texts = [words.sentence(14) for _ in range(4)]
    for index in (3, 0, 2, 1):
        deck.box(texts[index], left=0.5 + 5 * (index // 2), top=2 + 1.6 * (index % 2) + 0.5 * (index // 2), width=4)
    return exactly("\n\n".join(texts))


def group(deck: Deck, words: Words) -> Expected:
    shapes, texts = deck.slide.shapes.add_group_shape().shapes, [words.sentence(), words.sentence()]
    deck.box(texts[1], top=4, shapes=shapes)
    deck.box(texts[0], shapes=shapes)
    return exactly("\n\n".join(texts))


def bold(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, word := words.one(), word)
    run.font.bold = run.font.italic = True
    return expected


def superscript(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, "4", "<sup>4</sup>")
    run.font._element.set("baseline", "30000")
    return expected


def subscript(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, "2", "<sub>2</sub>")
    run.font._element.set("baseline", "-25000")
    return expected


def struck(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, word := words.one(), f"~~{word}~~")
    run.font._element.set("strike", "sngStrike")
    return expected


def symbol_font(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, "m", "μ")
    run.font.name = "Symbol"
    return expected


def wingdings(deck: Deck, words: Words) -> Expected:
    run, expected = _inline(deck, words, "\uf0fc", "✓")
    etree.SubElement(run.font._element, f"{A}sym", typeface="Wingdings", charset="2")
    return expected


def markup_lookalikes(deck: Deck, words: Words) -> Expected:
    return _inline(deck, words, f"{LOOKALIKE} Пруд", f"{ESCAPED_LOOKALIKE} Пруд")[1]


def link(deck: Deck, words: Words) -> Expected:
    label, address = words.one(), f"https://example.org/{words.one()}"
    run, expected = _inline(deck, words, label, f"[{label}]({address})")
    run.hyperlink.address = address
    return expected


def equation(deck: Deck, words: Words) -> Expected:
    box = deck.box("").element
    choices = etree.SubElement(box.getparent(), f"{MC}AlternateContent", nsmap={"a14": A14[1:-1]})
    etree.SubElement(choices, f"{MC}Choice", Requires="a14").append(box)
    fraction = next(box.iter(f"{A}p"))
    for tag in (f"{A14}m", f"{M}oMathPara", f"{M}oMath", f"{M}f"):
        fraction = etree.SubElement(fraction, tag)
    for tag, text in (("num", "a"), ("den", "2")):
        etree.SubElement(etree.SubElement(etree.SubElement(fraction, M + tag), f"{M}r"), f"{M}t").text = text
    return exactly(r"$\frac{a}{2}$")


def plain_table(deck: Deck, words: Words) -> Expected:
    deck.table(rows := words.grid(words.random.randint(3, 5), words.random.randint(2, 4)))
    return exactly(table(rows))


def table_with_empty_cells(deck: Deck, words: Words) -> Expected:
    rows = words.grid(4, 3)
    rows[0][0] = rows[2][1] = ""
    deck.table(rows)
    return exactly(table(rows))


def two_tables(deck: Deck, words: Words) -> Expected:
    deck.table(first := words.grid(3, 3))
    deck.box(between := words.sentence(), top=3.6)
    deck.table(second := words.grid(2, 2), top=5)
    return exactly(f"{table(first)}\n\n{between}\n\n{table(second)}")


def plain_picture(deck: Deck, words: Words) -> Expected:
    deck.picture("red")
    return Expected([shown_picture("red")])


def alt_text(deck: Deck, words: Words) -> Expected:
    next(deck.picture("cyan").element.iter(f"{P}cNvPr")).set("descr", description := words.phrase())
    return exactly(f"![{description}](cyan)")


def cropped_picture(deck: Deck, words: Words) -> Expected:
    deck.picture("blue", "yellow").crop_right = 0.55
    return Expected([shown_picture("blue")], never=("yellow",))


def background(deck: Deck, words: Words) -> Expected:
    _, identifier = deck.slide.part.get_or_add_image_part(picture("green"))
    deck.slide.background.fill.solid()
    fill = next(deck.slide.element.iterfind(f".//{P}bgPr/{A}solidFill"))
    fill.tag = f"{A}blipFill"
    etree.SubElement(fill, f"{A}blip", {f"{R}embed": identifier})
    etree.SubElement(etree.SubElement(fill, f"{A}stretch"), f"{A}fillRect")
    return Expected([shown_picture("green")])


def chart(deck: Deck, words: Words) -> Expected:
    data, (series, first, second) = CategoryChartData(), words.some(3)  # type: ignore[no-untyped-call]
    data.categories = [first, second]
    data.add_series(series, (12, 34))  # type: ignore[no-untyped-call]
    deck.slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *map(Inches, (1, 2, 6, 4)), data)
    return exactly(table([["", series], [first, "12"], [second, "34"]]), warning="chart_as_table")


def speaker_notes(deck: Deck, words: Words) -> Expected:
    deck.slide.notes_slide.notes_text_frame.text = (said := words.sentence())
    return exactly(f"> **Speaker notes**\n>\n> {said}")


def comment(deck: Deck, words: Words) -> Expected:
    author = '<cmAuthor id="0" name="Ada" initials="A" lastIdx="1" clrIdx="0"/>'
    deck.part(deck.presentation, "commentAuthors.xml", "commentAuthors", "cmAuthorLst", author)
    said = f'<pos x="10" y="10"/><text>{(remark := words.sentence())}</text>'
    content = f'<cm authorId="0" dt="2021-03-04T09:30:00.000" idx="1">{said}</cm>'
    deck.part(deck.slide, "comments/comment1.xml", "comments", "cmLst", content)
    return exactly(f"Ada: {remark}")


def footer(deck: Deck, words: Words) -> Expected:
    shapes = deck.slide.shapes
    shapes.clone_placeholder(next(each for each in deck.slide.slide_layout.placeholders if "Footer" in each.name))
    shapes[-1].text = (text := words.phrase())
    return exactly(text)


def hidden_shape(deck: Deck, words: Words) -> Expected:
    next(deck.box(secret := words.one()).element.iter(f"{P}cNvPr")).set("hidden", "1")
    return exactly(never=[secret])


def hidden_slide(deck: Deck, words: Words) -> Expected:
    deck.start(secret := words.one())
    deck.picture("magenta")
    deck.slide.element.set("show", "0")
    return exactly(never=[secret, "magenta"])


FEATURES = (
    *(title, bullets, numbered_list, columns, group, speaker_notes, comment, footer, hidden_shape, hidden_slide),
    *(bold, superscript, subscript, struck, symbol_font, wingdings, markup_lookalikes, link, equation),
    *(plain_table, table_with_empty_cells, two_tables, merged_cells),
    *(plain_picture, alt_text, cropped_picture, background, chart),
)


def generate(seed: int) -> Generated:
    deck = Deck()
    features, labels = add_features(deck, FEATURES, Words(seed), deck.start)
    deck.drop_empty_body()
    deck.presentation.save(saved := BytesIO())
    return Generated(saved.getvalue(), features, labels)
