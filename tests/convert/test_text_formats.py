import socket
from base64 import b64encode

import pytest

from tests.convert.making import MARKUP_LOOKALIKES, codes, convert, image, pack, refusal, rendered, stored, texts

PICTURE = f"data:image/png;base64,{b64encode(image()).decode()}"
TABLE = "| Site | Code |\n| --- | --- |\n| Köln, Süd | 007 |\n| Mühle | 1,50 |\n"
HTML_TABLE = "<table><tr><th>Site</th><th>Code</th></tr><tr><td>North</td><td>007</td></tr></table>"


def page(markup):
    return convert(markup.encode(), name="page.html")


def book(**changes):
    chapter = (
        '<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><head><title/></head><body>{}</body></html>'
    )
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<container><rootfile full-path="Book/book.opf"/></container>',
        "Book/book.opf": '<package><item id="b" href="Text/b.xhtml"/><item id="a" href="Text/a%201.xhtml"/>'
        '<itemref idref="a"/><itemref idref="b"/></package>',
        "Book/Text/a 1.xhtml": chapter.format('<h1><a id="a"/>Pond</h1><p>See <a href="b.xhtml#t">the table</a>.</p>'),
        "Book/Text/b.xhtml": chapter.format(f'{HTML_TABLE}<img alt="Newt" src="../newt.png"/>'),
        "Book/newt.png": image(),
    }
    return pack(parts | changes)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('Site,Code\n"Köln, Süd",007\nMühle,"1,50"\n', "utf-8"),
        ('Site,Code\r\n"Köln, Süd",007\r\nMühle,"1,50"\r\n,\r\n', "utf-8-sig"),
        ("Site;Code\r\nKöln, Süd;007\r\nMühle;1,50", "cp1252"),
        ("Site\tCode\r\nKöln, Süd\t007\r\nMühle\t1,50\r\n", "utf-16"),
        ("sep=|\rSite|Code\rKöln, Süd|007\rMühle|1,50\r", "utf-8"),
        ('Site, Code,,\r\r\n"Köln, Süd", 007,,\r\r\nMühle, "1,50",,\r\r\n', "utf-8"),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_result(text, encoding):
    conversion = convert(text.encode(encoding), name="sites.csv")
    assert (conversion.markdown, conversion.warnings) == (TABLE, [])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The fee is £25 a year, and is paid at the café.", "cp1252"),
        (" ".join(f"{number} °C" for number in range(50)), "cp1252"),
        ("Łukasz mieszka w Łodzi, dziękuję.", "cp1250"),
        ("Ayşe İzmir'de çalışıyor.", "cp1254"),
        ("Договор аренды", "cp1251"),
        ("Peña £5", "utf-8"),
        ("Peña £5", "utf-16"),
    ],
)
def test_a_short_text_keeps_its_letters_and_signs(text, encoding):
    assert convert(text.encode(encoding), name="note.txt").markdown == f"{text}\n"


@pytest.mark.parametrize("text", ["Tea,£5", "Café for £5, said Peña.", "§ 5 Abs. 2"])
def test_a_code_page_that_cannot_be_told_from_another_gives_a_warning(text):
    assert codes(convert(text.encode("cp1252"), name="prices.csv")) == ["encoding_unsure"]


def test_a_title_above_the_header_does_not_hide_the_delimiter():
    content = "Sites, by code\n\nSite;Code\nKöln, Süd;007\nMühle;1,50\n".encode()
    assert convert(content, name="sites.csv").markdown == f"Sites, by code\n\n{TABLE}"


def test_a_space_after_a_closing_mark_does_not_break_up_a_cell_of_several_lines():
    markdown = convert(b'id,note\n1,"a\nb,c" \n2,"d" \n', name="notes.csv").markdown
    assert markdown == "| id | note |\n| --- | --- |\n| 1 | a <br>b,c |\n| 2 | d |\n"


def test_commas_in_a_tsv_file_divide_nothing():
    assert convert("Site\tCode\nKöln, Süd\t007\nMühle\t1,50\n".encode(), name="sites.tsv").markdown == TABLE


def test_a_quotation_that_is_cut_short_is_named_by_its_line():
    error = refusal(b'Site,Note\nNorth,"Two\nlines"\nSouth,"Cut\nsho', name="sites.csv")
    assert (error.code, "line 4" in error.message) == ("corrupt", True)


@pytest.mark.parametrize(
    ("name", "text", "rows"),
    [
        ("a.csv", '"id","note"\n"1","said \\"no, thanks\\""\n', '| 1 | said "no, thanks" |'),
        ("a.csv", 'id,note\n1,"a 3\\" nail"\n', '| 1 | a 3" nail |'),
        ("a.csv", 'id,note\n1,"C:\\sheds\\"\n2,x\n', "| 1 | C:\\\\sheds\\\\ |\n| 2 | x |"),
        ("a.csv", 'id,note\n1,"two\nlines"\n2,"a, b" \n', "| 1 | two <br>lines |\n| 2 | a, b |"),
        ("a.csv", 'id;note\n1;"Long\n2;"a; b"\n3;x\n', '| 1 | "Long |\n| 2 | a; b |\n| 3 | x |'),
        ("a.tsv", 'id\tnote\n"1\t10 m\n2\t3"\n4\t5\n', '| "1 | 10 m |\n| 2 | 3" |\n| 4 | 5 |'),
        ("a.tsv", 'id\tnote\n1\t"Big" hose\n', '| 1 | "Big" hose |'),
    ],
)
def test_quotation_marks_are_read_as_the_program_that_wrote_them_meant(name, text, rows):
    assert convert(text.encode(), name=name).markdown == f"| id | note |\n| --- | --- |\n{rows}\n"


@pytest.mark.parametrize("amounts", [["12,50", "7", "-1.003,20"], ["12,50 €", "3,20 €"], ["1,200.50", "12,000"]])
def test_a_single_column_of_amounts_is_not_split_at_its_commas(amounts):
    markdown = convert("\r\n".join(["Amount", *amounts]).encode(), name="a.csv").markdown
    assert texts(markdown, "th", "td") == ["Amount", *amounts]


def test_a_last_line_that_is_cut_short_within_its_quotation_is_corrupt():
    assert refusal(b'Site,Note\nNorth,x\nSouth,"Cut sho', name="sites.csv").code == "corrupt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1251"])
def test_plain_text_keeps_its_lines_in_any_encoding(encoding):
    content = "Пруд у мельницы\r\nДевять тритонов\r\n \r\nКонец\r\n".encode(encoding)
    assert convert(content, name="notes.txt").markdown == "Пруд у мельницы  \nДевять тритонов\n\nКонец\n"


def test_an_accent_far_into_a_file_is_read():
    content = ("Nothing but plain letters.\n" * 10_000 + "Grüße aus Köln").encode("cp1252")
    assert convert(content, name="notes.txt").markdown.endswith("Grüße aus Köln\n")


def test_plain_text_that_looks_like_markup_stays_text():
    assert texts(convert("\n\n".join(MARKUP_LOOKALIKES).encode(), name="notes.txt").markdown, "p") == MARKUP_LOOKALIKES


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.md", "a.html", "a.eml"])
def test_binary_data_under_the_name_of_text_is_refused(name):
    error = refusal(bytes(range(256)) * 4, name=name)
    assert (error.code, "binary data" in error.message) == ("corrupt", True)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.md"])
@pytest.mark.parametrize("content", [b"\x1b[32mPassed\x1b[0m\n", b"Passed\0\0\0\r\n"], ids=["colours", "padding"])
def test_terminal_colours_and_padding_with_zeros_are_not_text(name, content):
    assert convert(content, name=name).markdown == "Passed\n"


def test_text_whose_end_was_overwritten_with_zeros_is_corrupt():
    assert refusal(b"The start\nof a note" + bytes(100), name="a.txt").code == "corrupt"


def test_a_page_keeps_its_structure_and_its_characters():
    conversion = page(
        "<title>Tab</title><h1>Pond <i>survey</i></h1>“Nine” — <b>newts</b>,<br> 4 m<sup>2</sup>"
        '<p><a href="https://example.org/">A <b>link</b></a> <a href="#top">up</a>'
        '<ol start="3"><li>Wade<ul><li>slowly</ul><li>Count</ol><blockquote>Said</blockquote>'
        '<table><caption>Sites</caption><tr><th colspan="2">All<tr><td rowspan="2">North<td>007<tr><td>012</table>'
        f'<img alt="Newt" src="{PICTURE}"></body></html><p>After'
    )
    assert conversion.markdown == (
        "# Pond *survey*\n\n“Nine” — **newts**,  \n4 m<sup>2</sup>\n\n[A **link**](https://example.org/) up\n\n"
        "3. Wade\n   - slowly\n4. Count\n\n> Said\n\n"
        "Sites\n\n| All | All |\n| --- | --- |\n| North | 007 |\n| North | 012 |\n\n"
        "![Newt](pictures/001.png)\n\nAfter\n"
    )
    assert (stored(conversion), conversion.warnings) == ([image()], [])


def test_a_table_that_only_lays_out_a_page_gives_way_to_what_it_holds():
    conversion = page(f"<table><tr><td>Menu</td><td><h2>Pond</h2>{HTML_TABLE}</td></tr></table>")
    assert conversion.markdown == "Menu\n\n## Pond\n\n| Site | Code |\n| --- | --- |\n| North | 007 |\n"


@pytest.mark.parametrize(
    ("text", "charset", "encoding"),
    [
        ("Юг", "windows-1251", "cp1251"),
        ("Ścieżka", "iso-8859-2", "iso8859-2"),
        ("Ґанок", "KOI8-U", "koi8-u"),
        ("5 €", "iso-8859-15", "iso8859-15"),
        ("Grüße", "macintosh", "mac-roman"),
        ("Юг", "x-mac-cyrillic", "mac-cyrillic"),
        ("Grüße", "iso-8859-1", "utf-8"),
    ],
)
def test_a_page_is_read_in_the_code_page_that_it_declares_if_it_can_be(text, charset, encoding):
    assert convert(f'<meta charset="{charset}"><p>{text}'.encode(encoding), name="a.htm").markdown == f"{text}\n"


def test_text_under_many_open_elements_is_kept():
    assert page("<div>word " * 1000).markdown.count("word") == 1000
    assert refusal(b"<div>word " * 5000, name="page.html").code == "too_large"


@pytest.mark.parametrize("name", ["page.html", "notes.md"])
def test_nothing_is_fetched_or_run_and_no_raw_html_gets_through(tmp_path, name):
    (local := tmp_path / "local.png").write_bytes(image())
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/x"
        markup = (
            f'<div onclick="alert(1)">Text <a href="javascript:alert(1)">link</a><script src="{address}">alert(1)'
            f'</script><img src="{address}"><img src="{local}"><iframe src="{address}"></iframe><p hidden>Secret</div>'
        )
        conversion = convert(markup.encode(), name=name)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert {element.tag for element in rendered(conversion.markdown).iter()} == {"div", "p", "a"}
    assert "alert" not in conversion.markdown
    assert "Secret" not in conversion.markdown
    assert (conversion.pictures, codes(conversion)) == ([], ["hidden_content", "picture_linked", "embedded_file"])


def test_markdown_comes_out_as_it_went_in():
    text = (
        "# Pond\n\nCall `count(<all>)` or `` a`b ``, for $5 or $6, **now** or soon[^1]. So $x^2$.\n\n> Said\n\n"
        f"1. Wade\n   - slowly\n2. Count\n\n```python\nif a < b:\n    pass\n```\n\n{TABLE}\n---\n\n"
        "![Newt]({})\n\n[^1]: Or later.\n"
    )
    conversion = convert(text.format(PICTURE).replace("\n", "\r\n").encode("utf-8-sig"), name="notes.md")
    assert (conversion.markdown, stored(conversion)) == (text.format("pictures/001.png"), [image()])


@pytest.mark.parametrize(
    "sentence",
    [
        "Name it <surname>-<date>.pdf today.",
        "Select from <table name> as List<String> does.",
        "Every page needs a <title> tag.",
        "Open with <title> and close with </title> again.",
        "<script> tags come last.",
        "<style>, like the others, goes in the head.",
        "<title> comes first.",
        "<surname>",
        'Add <script src="a.js"> and a <textarea> or a <select> to the form.',
        "Use <b> for bold, <img> for pictures and <div> for boxes.",
        "The file has <name>Ada</name> in it.",
    ],
)
def test_a_tag_that_markdown_only_names_stays_text(sentence):
    markdown = convert(f"{sentence}\n\n## Later\n\nEnd with `</script>`.".encode(), name="a.md").markdown
    assert texts(markdown, "p", "h2") == [sentence, "Later", "End with </script>."]


def test_html_that_markdown_uses_is_still_obeyed():
    text = (
        "A<br>4 m<sup>2</sup> <x-note hidden>Secret</x-note><script>Secret</script>\n\n<details>\n"
        "<summary>More</summary>\n\nInside\n\n</details>\n\n<style>\n\np { margin: 0 }\n</style>\n\n"
        "<div>Dear <surname>, add a <title></div>\n\nEnd"
    )
    assert convert(text.encode(), name="a.md").markdown == (
        "A  \n4 m<sup>2</sup>\n\nMore\n\nInside\n\nDear \\<surname>, add a \\<title>\n\nEnd\n"
    )


def test_front_matter_is_kept_as_code():
    assert convert(b"---\ntitle: Pond\n---\nText", name="a.md").markdown == "```yaml\ntitle: Pond\n```\n\nText\n"


def test_a_book_is_read_in_the_order_of_its_spine():
    conversion = convert(book())
    assert conversion.markdown == (
        "# Pond\n\nSee the table.\n\n| Site | Code |\n| --- | --- |\n| North | 007 |\n\n![Newt](pictures/001.png)\n"
    )
    assert (stored(conversion), conversion.warnings) == ([image()], [])


def test_a_damaged_or_protected_book_is_refused():
    locks = '<encryption><CipherReference URI="Book/Text/b.xhtml"/></encryption>'
    assert refusal(book()[:-200]).code == "corrupt"
    assert refusal(book(**{"META-INF/encryption.xml": locks})).code == "encrypted"


@pytest.mark.parametrize(
    ("name", "content", "setting"),
    [
        ("a.csv", b"a,b\n1,2", "max_cells"),
        ("a.html", HTML_TABLE.encode(), "max_cells"),
        ("a.txt", b"Text", "max_markup_bytes"),
        ("a.epub", book(), "max_unpacked_bytes"),
    ],
    ids=["csv", "html", "text", "epub"],
)
def test_the_limits_hold(name, content, setting):
    assert f"convert.{setting}" in refusal(content, name=name, **{setting: 1}).message
