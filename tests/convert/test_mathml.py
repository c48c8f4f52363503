"""MathML as LaTeX."""

import pytest

from docsaga.participants.convert.mathml import NAMESPACE, formula
from docsaga.participants.convert.model import Formula

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"


def read(markup, attributes=""):
    return formula(f'<math xmlns="{NAMESPACE}" {attributes}>{markup}</math>'.encode())


@pytest.mark.parametrize(
    ("markup", "latex"),
    [
        (HALF, r"\frac{1}{2}"),
        ("<mn>5</mn><mo>×</mo><msup><mn>10</mn><mrow><mo>−</mo><mn>4</mn></mrow></msup>", r"5\times10^{-4}"),
        ("<mfrac><mn>1</mn><msup><mn>10</mn><mn>3</mn></msup></mfrac>", r"\frac{1}{10^{3}}"),
        ("<mi>π</mi><mroot><mi>r</mi><mn>3</mn></mroot>", r"\pi\sqrt[3]{r}"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover>", r"\sum_{i}^{n}"),
        (
            "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>",
            r"\begin{matrix} 1 & 2 \end{matrix}",
        ),
        ("<mn>5</mn><mo>$</mo><mtext>or 9% of a_b</mtext>", r"5\$\text{or 9\% of a\_b}"),
        ("<mi>x</mi><mphantom><mi>secret</mi></mphantom><!-- secret -->", "x"),
        (f'<semantics>{HALF}<annotation encoding="StarMath 5.0">1 over 2</annotation></semantics>', r"\frac{1}{2}"),
        (f'<semantics>{HALF}<annotation encoding="application/x-tex">secret</annotation></semantics>', r"\frac{1}{2}"),
    ],
)
def test_a_formula_becomes_latex(markup, latex):
    assert read(markup, 'alttext="spoken words"') == Formula(latex)


def test_a_formula_says_how_it_is_displayed():
    assert read(HALF, 'display="block"') == Formula(r"\frac{1}{2}", display=True)


def test_a_prefix_makes_no_difference():
    markup = f'<m:math xmlns:m="{NAMESPACE}"><m:msqrt><m:mi>x</m:mi></m:msqrt></m:math>'
    assert formula(markup.encode()) == Formula(r"\sqrt{x}")


def test_a_formula_that_cannot_be_written_keeps_its_description_or_its_symbols():
    meaning = "<apply><divide/><cn>1</cn><cn>2</cn></apply>"
    assert (read(meaning, 'alttext="one half"'), read(meaning)) == ("one half", "1 2")
