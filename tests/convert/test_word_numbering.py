import pytest

from docsaga.participants.convert.numerals import numeral
from tests.convert.making import convert, paragraph, table, texts, word, xml


def level(index, pattern, number_format="decimal", start=1, more=""):
    settings = f'<w:start w:val="{start}"/><w:numFmt w:val="{number_format}"/><w:lvlText w:val="{pattern}"/>'
    return f'<w:lvl w:ilvl="{index}">{settings}{more}</w:lvl>'


def definition(number, *levels):
    return f'<w:abstractNum w:abstractNumId="{number}">{"".join(levels)}</w:abstractNum>' + instance(number, number)


def instance(number, of, override=""):
    overrides = override and f'<w:lvlOverride w:ilvl="0">{override}</w:lvlOverride>'
    return f'<w:num w:numId="{number}"><w:abstractNumId w:val="{of}"/>{overrides}</w:num>'


def numbered(number=1, index=0):
    return f'<w:numPr><w:ilvl w:val="{index}"/><w:numId w:val="{number}"/></w:numPr>'


def item(text, number=1, index=0):
    return paragraph(f"<w:pPr>{numbered(number, index)}</w:pPr>", text)


def style(identifier, name="", base="", settings=""):
    names = f'<w:name w:val="{name or identifier}"/><w:basedOn w:val="{base}"/>'
    return f'<w:style w:type="paragraph" w:styleId="{identifier}">{names}<w:pPr>{settings}</w:pPr></w:style>'


def in_style(identifier, text):
    return paragraph(f'<w:pPr><w:pStyle w:val="{identifier}"/></w:pPr>', text)


def markdown_of(body, numbering="", styles=""):
    parts = {"n.xml": xml("w:numbering", numbering), "s.xml": xml("w:styles", styles)}
    return convert(word(body, parts, n=("numbering", "n.xml"), s=("styles", "s.xml"))).markdown


def markers(levels, *indexes):
    markdown = markdown_of("".join(item("x", 1, index) for index in indexes), definition(1, *levels))
    return [line.strip(" -x") for line in markdown.split("\n") if line.endswith("x")]


def test_levels_count_from_their_start_and_begin_again_under_a_new_parent():
    assert markers([level(0, "%1", start=3), level(1, "%1.%2")], 0, 1, 1, 0, 1) == ["3", "3.1", "3.2", "4", "4.1"]


def test_a_skipped_level_counts_as_used():
    assert markers([level(0, "%1"), level(1, "%1.%2")], 1, 0) == ["1.1", "2"]


def test_a_level_may_never_begin_again():
    levels = [level(0, "%1"), level(1, "(%2)", "lowerLetter", more='<w:lvlRestart w:val="0"/>')]
    assert markers(levels, 0, 1, 0, 1) == ["1", "(a)", "2", "(b)"]


def test_a_legal_numbering_makes_its_parents_arabic():
    levels = [level(0, "Article %1", "upperRoman"), level(1, "Section %1.%2", "decimalZero", more="<w:isLgl/>")]
    assert markers(levels, 0, 0, 1) == ["Article I", "Article II", "Section 2.01"]


def test_items_after_one_that_restarts_the_list_follow_it():
    numbering = definition(1, level(0, "%1.")) + instance(2, 1, '<w:startOverride w:val="1"/>')
    body = item("a") + item("b") + paragraph("Again") + item("c", 2) + item("d") + item("e", 2)
    assert markdown_of(body, numbering) == "1. a\n2. b\n\nAgain\n\n1. c\n2. d\n3. e\n"


def test_an_instance_may_change_the_format_and_keep_the_count():
    numbering = definition(1, level(0, "%1.")) + instance(2, 1, level(0, "%1)", "russianLower"))
    assert texts(markdown_of(item("a") + item("b", 2), numbering), "li") == ["a", "б) b"]


def test_headings_of_two_numberings_count_apart():
    numbering = definition(1, level(0, "%1")) + definition(2, level(0, "Appendix %1", "upperLetter"))
    styles = style("H", "heading 1", settings=numbered(1)) + style("A", base="H", settings=numbered(2))
    body = in_style("H", "Ponds") + in_style("H", "Woods") + in_style("A", "Maps")
    assert texts(markdown_of(body, numbering, styles), "h2") == ["1 Ponds", "2 Woods", "Appendix A Maps"]


def test_numbers_in_cells_are_shown_with_or_without_text():
    body = table(["No.", "Tool"], [item(""), "Rake"], [item("b"), "Hoe"])
    assert texts(markdown_of(body, definition(1, level(0, "%1"))), "td") == ["1", "Rake", "2 b", "Hoe"]


def test_only_the_outline_level_makes_a_heading_and_nothing_moves():
    styles = style("H", "heading 2") + style("Clause", base="H", settings='<w:outlineLvl w:val="9"/>')
    styles += style("Own", base="H") + style("TableHeading", "Table Heading")
    body = in_style("Own", "Loans") + in_style("Clause", "Terms") + in_style("TableHeading", "Fees") + paragraph("End")
    assert markdown_of(body, styles=styles) == "### Loans\n\nTerms\n\nFees\n\nEnd\n"


@pytest.mark.parametrize(
    ("number", "number_format", "language", "shown"),
    [
        (28, "lowerLetter", "en", "bb"),
        (1994, "upperRoman", "en", "MCMXCIV"),
        (10, "russianUpper", "en", "К"),
        (22, "ordinal", "en", "22nd"),
        (2, "ordinal", "de", "2."),
        (21, "cardinalText", "en", "Twenty-one"),
        (3, "ordinalText", "fr", "Troisième"),
        (21, "chineseCounting", "en", "二十一"),
        (15, "hebrew1", "en", "טו"),
        (21, "decimalEnclosedCircle", "en", "21"),
        (7, "001, 002, 003, ...", "en", "007"),
        (10**9, "upperRoman", "en", "1000000000"),
        (4, "cardinalText", "unknown", "4"),
    ],
)
def test_a_number_is_written_in_its_format(number, number_format, language, shown):
    assert numeral(number, number_format, language) == shown
