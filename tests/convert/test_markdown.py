from hypothesis import given, settings
from hypothesis import strategies as st

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown import Span
from docsaga.participants.convert.model import Style
from tests.convert.making import rendered, texts

PIECES = [*"ab1 \n\\`*_~[]()<>!&#;|-+=.:$", "<b>", "&lt;", "http://a", "1. ", "---", "    "]
TEXT = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
STYLES = st.builds(Style, st.booleans(), st.booleans(), st.booleans(), st.sampled_from(["", "sup"]))
seeded = settings(derandomize=True, max_examples=400, deadline=None, database=None)


def words(text):
    return text.split()


def tags(page):
    return {element.tag for element in page.iterdescendants()}


@seeded
@given(TEXT)
def test_any_text_stays_text_in_a_paragraph(text):
    page = rendered(markdown.paragraph(markdown.escape(text)))
    assert words(page.text_content()) == words(text)
    assert tags(page) <= {"p", "br"}


@seeded
@given(TEXT)
def test_any_text_stays_text_in_a_heading(text):
    page = rendered(markdown.heading(markdown.escape(text), 2))
    assert words(page.text_content()) == words(text)
    assert tags(page) <= {"h2"}


@seeded
@given(TEXT)
def test_any_text_stays_in_its_cell(text):
    cells = texts(markdown.table([["a", "b"], [markdown.escape(text), "end"]], 2), "td")
    assert list(map(words, cells)) == [words(text), ["end"]]


@seeded
@given(TEXT)
def test_any_alt_text_leaves_one_picture_with_its_address(text):
    page = rendered(markdown.picture(text, "001.png"))
    assert [(element.tag, element.get("src")) for element in page[0]] == [("img", "pictures/001.png")]


@seeded
@given(st.lists(st.tuples(TEXT, STYLES), max_size=4))
def test_formatting_never_shows_its_own_marks(runs):
    inline = markdown.styled(Span(markdown.escape(text), style) for text, style in runs)
    page = rendered(markdown.paragraph(inline))
    assert words(page.text_content()) == words("".join(text for text, _ in runs))


def test_harmless_punctuation_is_not_escaped():
    assert markdown.escape("snake_case, R&D, $5, a < b, 50%") == "snake_case, R&D, $5, a < b, 50%"


def test_control_characters_are_removed():
    assert markdown.escape("a\x1b[31mb\x00\ud800") == "a\\[31mb"


def test_an_exclamation_mark_does_not_turn_a_link_into_a_picture():
    inline = markdown.concatenate([markdown.escape("Look!"), markdown.link("here", "https://a.invalid/x y(z)")])
    assert [(element.tag, element.get("href")) for element in rendered(inline)[0]] == [
        ("a", "https://a.invalid/x%20y%28z%29")
    ]


def test_a_script_address_is_shown_but_is_no_link():
    assert markdown.link("click", "javascript:alert(1)") == "click (javascript:alert(1))"


def test_code_cannot_close_its_own_fence():
    assert texts(markdown.code_block("```\n<b>"), "code") == ["```\n<b>"]


def test_a_formula_holds_no_tag_for_a_renderer_without_mathematics():
    assert tags(rendered(markdown.formula(r"\text{<img src=x>[a](b)}", display=False))) == {"p"}
