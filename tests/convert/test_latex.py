"""What is mended in LaTeX before Docling reads it."""

import pytest

from tests.convert.making import codes, convert, texts

PREAMBLE = r"\documentclass{article}\newif\ifdraft\newif\iffinal\finaltrue\let\ifold\iffalse"


def typeset(body, **settings):
    return convert(f"{PREAMBLE}\n\\begin{{document}}\n{body}\n\\end{{document}}".encode(), name="a.tex", **settings)


def words(conversion):
    return " ".join(" ".join(texts(conversion.markdown, "p", "pre")).split())


@pytest.mark.parametrize(
    "body",
    [
        r"Nine \iffalse SECRET \fi newts",
        r"Nine \iffalse SECRET \ifx ab SECRET \else $a \iff b$ \fi SECRET \else newts\fi",
        "Nine \\iffalse % \\fi\n SECRET \\ifthenelse{a}{b}{c} \\fi newts",
        r"Nine \iffinal newts \else SECRET \fi",
        r"Nine \ifdraft SECRET \fi \ifold SECRET \fi \if0 SECRET \fi newts",
        "Nine \\begin{comment}\nSECRET \\iffalse\n\\end{comment} newts",
    ],
)
def test_text_that_tex_skips_is_left_out(body):
    conversion = typeset(body)
    assert (words(conversion), codes(conversion)) == ("Nine newts", ["hidden_content"])
    assert "SECRET" in typeset(body, hidden="include").markdown


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("% \\iffalse\nNine newts % \\fi", "Nine newts"),
        (r"Type \verb|\iffalse| and \verb|\fi|", r"Type \iffalse and \fi"),
        (r"\drafttrue \ifdraft Nine newts\fi", "Nine newts"),
        (r"Nine \phantom{SECRET} newts", "Nine newts"),
        (
            r"See \href{https://a.org/b_c%20d~e--f\#g}{the \textbf{map}} now",
            "See the map (https://a.org/b_c%20d~e--f#g) now",
        ),
        (r"See \url{https://a.org/b%20c} now", "See https://a.org/b%20c now"),
        (r"See \href{https://a.org}{\url{https://a.org}} now", "See https://a.org now"),
        (r"\newcommand{\doi}[1]{\href{https://doi.org/#1}{paper}}See \doi{10.1}", "See paper (https://doi.org/10.1)"),
    ],
)
def test_text_that_tex_shows_is_kept(body, shown):
    conversion = typeset(body)
    assert (words(conversion), conversion.warnings) == (shown, [])


@pytest.mark.parametrize(
    "body", [r"\ifnum 1>2 Nine \else Ten \fi", r"Nine \iffalse newts", r"{\drafttrue}\ifdraft A \fi B"]
)
def test_a_condition_that_only_tex_can_decide_is_warned_of(body):
    assert codes(typeset(body)) == ["hidden_content_kept"]


def test_merged_cells_keep_their_text_and_their_columns():
    rows = [
        r"\multicolumn{2}{|p{2cm}|}{Both \textbf{ponds}} & \multicolumn1c{Eggs}",
        r"\multirow[t]{2}*{North} & \href{https://a.org/?b=1&c=%20}{map} & \multicolumn{1}{r}{\multirow{1}{2cm}{40}}",
        r" & Deep & 7",
    ]
    markdown = typeset(r"\begin{tabular}{lll}" + r" \\ ".join(rows) + r"\end{tabular}").markdown
    assert texts(markdown, "th") == ["Both ponds", "Both ponds", "Eggs"]
    assert texts(markdown, "td") == ["North", "map (https://a.org/?b=1&c=%20)", "40", "", "Deep", "7"]


def test_a_listing_from_another_file_is_warned_of():
    conversion = typeset(r"Nine \verbatiminput{counts.txt} newts")
    assert (words(conversion), codes(conversion)) == ("Nine newts", ["docling_left_out"])
