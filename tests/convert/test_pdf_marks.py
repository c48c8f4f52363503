"""What a PDF draws rather than writes: bullets, check boxes, exponents, fractions and formulas."""

from io import BytesIO
from itertools import pairwise

import pytest
from reportlab.lib.utils import ImageReader

from tests.convert.making import codes, image, lines_at, pdf, prose_at
from tests.convert.making import convert_unmarked as convert
from tests.convert.test_pdf_tables import PROSE

BOXES = {
    "rectangle": lambda canvas, x, y: canvas.rect(x, y, 9, 9),
    "round corners": lambda canvas, x, y: canvas.roundRect(x, y, 9, 9, 2),
    "circle": lambda canvas, x, y: canvas.circle(x + 4.5, y + 4.5, 4.5),
    "four lines": lambda canvas, x, y: [
        canvas.line(x + a, y + b, x + c, y + d)
        for a, b, c, d in [(0, 0, 9, 0), (9, 0, 9, 9), (9, 9, 0, 9), (0, 9, 0, 0)]
    ],
}
TICKS = {
    "cross": lambda canvas, x, y: canvas.lines([(x, y, x + 9, y + 9), (x, y + 9, x + 9, y)]),
    "tick": lambda canvas, x, y: canvas.lines([(x + 2, y + 5, x + 4, y + 2), (x + 4, y + 2, x + 8, y + 8)]),
    "dot": lambda canvas, x, y: canvas.circle(x + 4.5, y + 4.5, 2, fill=1),
    "letter": lambda canvas, x, y: lines_at(canvas, x + 1.5, y + 1, ["X"], size=9),
}


def markdown(draw):
    return convert(pdf(draw)).markdown.strip()


def stacked(canvas, x, above, below, width, y=700):
    canvas.setFont("Helvetica", 7)
    canvas.drawCentredString(x + width / 2, y + 4.5, above)
    canvas.drawCentredString(x + width / 2, y - 3.5, below)
    canvas.setLineWidth(0.4)
    canvas.line(x, y + 3, x + width, y + 3)


def test_drawn_bullets_make_a_nested_list():
    def draw(canvas):
        for number, (left, text, filled) in enumerate(
            [(90, "Wear boots", 1), (115, "it is wet", 0), (90, "No dogs", 1)]
        ):
            canvas.circle(left - 9, 703 - 12 * number, 1.5, fill=filled)
            lines_at(canvas, left, 700 - 12 * number, [text])

    assert markdown(draw) == "- Wear boots\n  - it is wet\n- No dogs"


@pytest.mark.parametrize(("colours", "pictures"), [(("red", "red"), 0), (("red", "green"), 2)])
def test_small_images_are_bullets_only_if_they_are_all_the_same(colours, pictures):
    def draw(canvas):
        for number, colour in enumerate(colours):
            canvas.drawImage(ImageReader(BytesIO(image(colour))), 72, 699 - 16 * number, 9, 9)
        lines_at(canvas, 90, 700, ["Boots", "Gloves"], step=16)

    conversion = convert(pdf(draw))
    assert (len(conversion.pictures), conversion.markdown == "- Boots\n- Gloves\n") == (pictures, not pictures)


@pytest.mark.parametrize("tick", TICKS)
@pytest.mark.parametrize("box", BOXES)
def test_a_drawn_box_shows_whether_it_is_ticked(box, tick):
    def draw(canvas):
        for top, question, ticked in [(700, "Do you keep bees?", 72), (684, "Do you need a key?", 120)]:
            for left, answer in [(72, "Yes"), (120, "No")]:
                BOXES[box](canvas, left, top - 1)
                lines_at(canvas, left + 13, top, [answer])
            TICKS[tick](canvas, ticked, top - 1)
            lines_at(canvas, 160, top, [question])

    assert " ".join(markdown(draw).split()) == "☒ Yes ☐ No Do you keep bees? ☐ Yes ☒ No Do you need a key?"


def test_a_tick_that_is_painted_over_is_not_read_and_an_icon_is_no_box():
    def covered(canvas):
        TICKS["tick"](canvas, 72, 699)
        canvas.setFillGray(1)
        canvas.rect(72, 699, 9, 9, fill=1)
        canvas.setFillGray(0)
        lines_at(canvas, 86, 700, ["I agree"])

    def clock(canvas):
        BOXES["circle"](canvas, 72, 699)
        canvas.lines([(76.5, 707, 76.5, 703.5), (76.5, 703.5, 79, 703.5)])
        lines_at(canvas, 86, 700, ["Open at nine"])

    assert (markdown(covered), markdown(clock)) == ("- ☐ I agree", "Open at nine")


@pytest.mark.parametrize(
    ("markup", "written"),
    [
        ("5 × 10<super>4</super> litres", "5 × 10⁴ litres"),
        ("at 3 s<super>-1</super>, or more", "at 3 s⁻¹, or more"),
        ("pure H<sub>2</sub>O and CO<sub>2</sub>", "pure H₂O and CO₂"),
        ("of x<super>n+1</super> and V<sub>max</sub>", "of x<sup>n+1</sup> and V<sub>max</sub>"),
        ("the 2<super>nd</super> day", "the 2nd day"),
        ("<super>1</super> A note", "¹ A note"),
    ],
)
def test_raised_and_lowered_text_stays_so(markup, written):
    markup = markup.replace("<super>", "<super size=7 rise=4>").replace("<sub>", "<sub size=7 rise=2>")
    assert markdown(lambda canvas: prose_at(canvas, 72, 700, 400, markup)) == written


def test_an_exponent_that_is_drawn_last_joins_its_base():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["x"])
        lines_at(canvas, 84, 700, ["= 16.9 in all"])
        lines_at(canvas, 77, 704, ["2"], size=6)

    assert markdown(draw) == "x² = 16.9 in all"


def test_a_caption_under_a_large_figure_is_no_subscript():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["45%"], size=22)
        lines_at(canvas, 72, 686, ["More fruit"])

    assert markdown(draw).split() == ["45%", "More", "fruit"]


@pytest.mark.parametrize(
    ("above", "below", "width", "written"),
    [("3", "8", 5, "⅜"), ("1", "16", 9, "1/16"), ("a + b", "2c", 17, "(a + b)/(2c)")],
)
def test_a_stacked_fraction_stays_in_its_sentence(above, below, width, written):
    def draw(canvas):
        lines_at(canvas, 72, 700, ["Take"])
        stacked(canvas, 98, above, below, width)
        lines_at(canvas, 101 + width, 700, ["of the juice."])

    assert markdown(draw) == f"Take {written} of the juice."


def test_a_sum_under_its_line_is_no_fraction():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["Cash", "Stock", "Total"], step=14)
        lines_at(canvas, 110, 700, ["120", "130", "250"], step=14)
        canvas.line(109, 682.5, 128, 682.5)

    assert "| Stock | 130 |\n| Total | 250 |" in markdown(draw)


def test_a_formula_that_cannot_be_written_is_a_picture_with_a_warning():
    def draw(canvas):
        prose_at(canvas, 72, 760, 450, PROSE)
        lines_at(canvas, 250, 700, ["s ="])
        lines_at(canvas, 268, 698, ["∑"], "Symbol", 16)
        lines_at(canvas, 269, 713, ["n", "k=1"], size=7, step=24)
        lines_at(canvas, 284, 700, ["k"])
        prose_at(canvas, 72, 670, 450, PROSE)

    conversion = convert(pdf(draw))
    assert conversion.markdown == f"{PROSE.strip()}\n\n![Formula](pictures/001.png)\n\n{PROSE.strip()}\n"
    assert codes(conversion) == ["formula_as_picture"]


def test_a_drop_capital_starts_its_word_whenever_it_is_drawn():
    def draw(canvas):
        lines_at(canvas, 98, 700, ["olunteers prune the older trees in", "winter, when the shape of each"])
        lines_at(canvas, 72, 688, ["V"], size=32)

    assert markdown(draw) == "Volunteers prune the older trees in winter, when the shape of each"


def test_boxes_in_small_cells_of_a_table_are_read():
    def draw(canvas):
        canvas.grid([70, 200, 220, 240], [715, 695, 675, 655])
        for left, lines in [(75, ["Question", "Watered", "Weeded"]), (202, ["Yes"]), (222, ["No"])]:
            lines_at(canvas, left, 701, lines, step=20)
        for x, y in [(200, 675), (220, 675), (200, 655), (220, 655)]:
            canvas.rect(x, y, 20, 20)
            canvas.rect(x + 5.5, y + 5.5, 9, 9)
        TICKS["cross"](canvas, 205.5, 680.5)

    assert markdown(draw).endswith("| Watered | ☒ | ☐ |\n| Weeded | ☐ | ☐ |")


def test_the_keys_of_a_legend_are_no_check_boxes():
    def draw(canvas):
        lines_at(canvas, 90, 700, ["Leeks", "Kale"], step=16)
        for at, colour in enumerate(["grey", "white"]):
            canvas.setFillColor(colour)
            canvas.rect(72, 699 - 16 * at, 9, 9, fill=1)
            canvas.rect(200 + 40 * at, 600, 30, 100 - 30 * at, fill=1)

    assert not {"☐", "☒"} & set(markdown(draw))


def test_a_large_letter_before_a_space_is_a_word():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["A"], size=30)
        lines_at(canvas, 100, 700, ["rating was given"])

    assert markdown(draw) == "A rating was given"


def test_a_line_under_a_patch_does_not_strike_out_what_is_typed_on_it():
    def draw(canvas):
        canvas.line(100, 703, 116, 703)
        canvas.setFillColor("white")
        canvas.rect(98, 695, 22, 15, fill=1, stroke=0)
        canvas.setFillColor("black")
        lines_at(canvas, 74, 700, ["Price 200"])

    assert markdown(draw) == "Price 200"


def test_a_line_through_the_very_middle_of_a_word_is_no_fraction():
    def draw(canvas):
        canvas.line(100, 703, 116, 703)
        lines_at(canvas, 74, 700, ["Price 200"])

    assert markdown(draw) == "Price ~~200~~"


def test_a_lowered_digit_after_a_space_is_a_subscript():
    def draw(canvas):
        lines_at(canvas, 72, 700, ["Sample"])
        lines_at(canvas, 109, 698, ["2"], size=6)

    assert markdown(draw) == "Sample ₂"


@pytest.mark.parametrize(
    ("points", "is_joined"),
    [
        ([(130, 600), (170, 641), (215, 622), (260, 680), (300, 661)], False),
        ([(130, 600), (180, 640), (230, 640), (280, 600), (330, 680)], True),
    ],
)
def test_the_markers_of_a_plot_are_no_check_boxes(points, is_joined):
    def draw(canvas):
        lines_at(canvas, 80, 677, ["40", "30", "20", "10", "0"], step=20)
        if is_joined:
            canvas.lines([(*one, *other) for one, other in pairwise(points)])
        for number, (x, y) in enumerate([*points, (370, 630)]):
            canvas.rect(x - 4, y - 4, 8, 8)
            if number % 2:
                canvas.circle(x, y, 1.5, fill=1)
        lines_at(canvas, 378, 627, ["Leeks"])
        canvas.rect(72, 299, 9, 9)
        lines_at(canvas, 86, 300, ["I agree"])

    assert [line for line in markdown(draw).splitlines() if {"☐", "☒"} & set(line)] == ["- ☐ I agree"]


@pytest.mark.parametrize(("sign", "lower", "upper"), [("∑", (122, 689), (126, 711)), ("∫", (129, 695), (130, 707))])
def test_the_limits_of_a_sign_inside_a_sentence_stay_with_it(sign, lower, upper):
    def draw(canvas):
        lines_at(canvas, 72, 700, ["The sum is"])
        lines_at(canvas, 124.5, 700, [sign], "Symbol")
        lines_at(canvas, *upper, ["n"], size=7)
        lines_at(canvas, *lower, ["k=1"], size=7)
        lines_at(canvas, 143, 700, ["k for all beds."])

    assert markdown(draw) == f"The sum is {sign}<sub>k=1</sub><sup>n</sup> k for all beds."
