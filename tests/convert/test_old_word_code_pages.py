"""The text of a Word 6 or 95 file is decoded by its fonts' charsets and its language."""

import pytest

from tests.convert.making import convert, refusal
from tests.convert.test_hidden_in_old_word import HIDDEN, word_6

ENGLISH, RUSSIAN, JAPANESE = 0x409, 0x419, 0x411


def run(text, encoding, font=0, more=b""):
    return text.encode(encoding).decode("latin-1"), bytes([93, font, 0]) + more


@pytest.mark.parametrize("language", [ENGLISH, RUSSIAN])
def test_each_font_has_its_code_page(language):
    runs = [run("Café crème, ", "cp1252"), run("мой пруд, ", "cp1251", 1), run("тайна", "cp1251", 1, HIDDEN)]
    runs += [run("λίμνη, ", "cp1253", 2), run("池の表.\r", "cp932", 3)]
    content = word_6(*runs, language=language, charsets=(0, 204, 161, 128))
    assert convert(content).markdown == "Café crème, мой пруд, λίμνη, 池の表.\n"


@pytest.mark.parametrize(
    ("text", "encoding", "language", "own_language"),
    [
        ("Шёл дождь.", "cp1251", RUSSIAN, b""),
        ("雨でした。", "cp932", JAPANESE, b""),
        ("Pršelo, řekl.", "cp1250", ENGLISH, b"\x61\x05\x04"),
    ],
)
def test_the_language_decides_where_the_fonts_do_not(text, encoding, language, own_language):
    content = word_6(run(f"{text}\r", encoding, more=own_language), language=language, charsets=(0,))
    assert convert(content).markdown.lstrip("# ") == f"{text}\n"


def test_a_file_with_more_characters_than_can_be_decoded_is_refused():
    text = "".join(bytes([0x89, low]).decode("cp932") for low in (*range(0x40, 0x7F), *range(0x80, 0xBE)))
    error = refusal(word_6(run(f"{text}\r", "cp932"), language=JAPANESE))
    assert (error.code, "Save it as .docx" in error.message) == ("unsupported", True)
