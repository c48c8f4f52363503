import io
import re

import pytest

from docsaga.events.values import File
from docsaga.http.console.markdown_pages import PAGE_BYTES, page_count, page_text
from docsaga.http.console.preview import as_html


def shown(markdown):
    return as_html(markdown, "report", {"001.png": File("pictures/001.png", "key", "digest", 1, "image/png")})


def pages(markdown):
    source = io.BytesIO(markdown.encode())
    return [page_text(source, number + 1) for number in range(page_count(source, len(markdown.encode())))]


@pytest.mark.parametrize(
    "markdown",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "![](http://127.0.0.1:1/a.png) ![](//127.0.0.1:1/a.png) ![](/api/stream)",
        "![](pictures/../../other/pictures/001.png)",
        '<img srcset="http://127.0.0.1:1/a.png"><video poster="/x"></video>',
        '<a href="javascript:alert(1)">a</a> <a href="/api/documents">b</a>',
        '<p style="background: url(/x)" id="confirm" class="button" data-delete="/api/documents/a">a</p>',
        '<svg onload="alert(1)"></svg><iframe src="/"></iframe><form action="/upload"></form>',
        '<meta http-equiv="refresh" content="0"><link rel="preconnect" href="http://127.0.0.1:1"><base href="/">',
    ],
)
def test_markdown_can_neither_run_nor_fetch_anything(markdown):
    tags = set(re.findall("<[^/].*?>", shown(markdown)))
    assert tags <= {
        "<p>",
        '<a rel="noopener noreferrer nofollow">',
        '<img loading="lazy">',
        '<img loading="lazy" alt="">',
    }


def test_pictures_links_tables_and_footnotes_are_shown():
    html = shown("![A](pictures/001.png) [b](https://example.com) x<sup>2</sup>\n\n| a |\n| - |\n| 1 |\n\n[^1]: Ibid.")
    for piece in (
        'src="/api/documents/report/pictures/001.png"',
        'href="https://example.com"',
        "<sup>",
        "<td>",
        "Ibid",
    ):
        assert piece in html


@pytest.mark.parametrize(
    "address", ["tel:+4930123", "ftp://example.com/a", "ftps://example.com", "mailto:a@example.com"]
)
def test_every_link_that_a_converter_keeps_works(address):
    assert f'href="{address}"' in shown(f"[a]({address})")


@pytest.mark.parametrize("margin", ["", "> "])
@pytest.mark.parametrize("inner", ["     - Item.", "     7. Item.", "     Item.\n"])
def test_a_page_that_starts_inside_a_nested_list_goes_on_with_it(margin, inner):
    lines = "\n".join(["1. Outer", "   - Middle", "", *[inner] * 7000]).split("\n")
    found = [shown(page) for page in pages("".join(f"{margin}{line}\n" for line in lines))]
    assert len(found) > 1 and not any("<pre>" in page for page in found)
    assert sum(len(re.findall(r"(?:<li>|<p>)Item\.</", page)) for page in found) == 7000


@pytest.mark.parametrize("unit", ["A paragraph.\n\n", "a line\n", "word ", "語"])
@pytest.mark.parametrize("size", [0, 100, PAGE_BYTES, PAGE_BYTES + 20, 3 * PAGE_BYTES + 40_000])
def test_pages_are_short_and_add_up_to_the_whole(unit, size):
    markdown = unit * (size // len(unit.encode()))
    found = pages(markdown)
    assert "".join(found) == markdown
    assert all(page.endswith(unit) and len(page.encode()) < 2 * PAGE_BYTES for page in found if markdown)


@pytest.mark.parametrize("margin", ["", "> "])
@pytest.mark.parametrize("lead", [0, PAGE_BYTES - 5])
def test_every_page_of_a_table_has_its_header(margin, lead):
    lines = ["| a | b |\n", "| --- | --- |\n", *["| -1 \\| 2 | 3 |\n"] * 6000]
    found = [shown(page) for page in pages("x" * lead + "\n\n" + "".join(margin + line for line in lines))]
    assert [page.count("<th>a</th>") for page in found] == [1] * len(found)
    assert sum(page.count("<td>-1 | 2</td>") for page in found) == 6000


def test_the_rest_of_a_row_that_is_cut_stays_in_its_columns():
    second = shown(pages(f"| a | b | c |\n| --- | --- | --- |\n| 1 | {'word ' * 20_000}| 3 |\n")[1])
    assert [cell[:4] for cell in re.findall("<td>(.*?)</td>", second)] == ["", "word", "3"]


def test_code_that_goes_over_pages_stays_code_and_what_follows_does_not():
    code = "````py\n" + "# not *a* heading\n\n```\n" * 4000 + "````\n\n"
    found = [shown(page) for page in pages(code + "A **word**.\n\n" * 6000)]
    assert sum(page.count("# not *a* heading") for page in found) == 4000
    assert sum(page.count("<strong>") for page in found) == 6000


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        (r"$$a_{1} * b_{2} * \\ c$$ so", r"<p><code>$$a_{1} * b_{2} * \\ c$$</code> so</p>"),
        (r"From $5 to $6, or 7 \$", "<p>From $5 to $6, or 7 $</p>"),
        ("2$a*b*c$ and $d*e*f$2", "<p>2<code>$a*b*c$</code> and <code>$d*e*f$</code>2</p>"),
        ("$5-$6, *or* $2*x*y$", "<p>$5-$6, <em>or</em> <code>$2*x*y$</code></p>"),
        ("A mark whose note is on another page[^7]", "<p>A mark whose note is on another page<sup>[7]</sup></p>"),
    ],
)
def test_formulas_prices_and_marks(markdown, html):
    assert shown(markdown).strip() == html
