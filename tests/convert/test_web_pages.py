"""What a web page or a book has in common with a Word document, and what a saved page has besides its content."""

from email.message import EmailMessage

import pytest

from tests.convert.making import codes, convert, image
from tests.convert.test_text_formats import book

HALF = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>"
GRID = "| Task | Friday |\n| --- | --- |\n| Watering | Team B |"
MENU = '<ul><li><a href="/">Home</a><li><a href="/news">News</a></ul>'
SHEET = (
    ".up { vertical-align: super } .gone { text-decoration: line-through } .greek { font: 12pt Symbol }"
    ".strong { font-weight: 700 } .row { display: flex } sup { vertical-align: baseline }"
)
FEATURES = [
    ('10<span style="vertical-align: super">3</span>', "10<sup>3</sup>"),
    (
        '10<span class="up"><span>3</span></span> H<span style="vertical-align:sub">2</span>O',
        "10<sup>3</sup> H<sub>2</sub>O",
    ),
    ("10<sup>3</sup>", "10<sup>3</sup>"),
    ('10<span style="position: relative; top: -3.0pt">3</span>', "10<sup>3</sup>"),
    ('10<span style="vertical-align: 0.4em">3</span>', "10<sup>3</sup>"),
    ('10<span style="vertical-align: top; font-size: 70%">3</span>', "10<sup>3</sup>"),
    ('10<span style="vertical-align: top">3</span><span style="vertical-align: -1px">4</span>', "1034"),
    ('<span class="gone">12</span> 9', "~~12~~ 9"),
    ('<p class="gone">Old</p>', "~~Old~~"),
    ('<table><tr><td>A<td>B<tr class="gone"><td>1<td>2</table>', "| A | B |\n| --- | --- |\n| ~~1~~ | ~~2~~ |"),
    ('<b style="font-weight: normal">Some <span class="strong">bold</span></b>', "Some **bold**"),
    ('<h2><span class="strong">Title</span></h2>', "## Title"),
    ('5&#160;<span class="greek">m&#160;<span style="font-family: Arial">m</span></span>', "5\xa0μ\xa0m"),
    ('<font face="Wingdings">ü</font> <span style="font-family: \'Symbol\', serif">&#xF057;</span>', "✓ Ω"),
    ('<div class="row"><span>$19</span><span>.</span><span>99</span></div>', "$19.99"),
    ('<div class="row">H<sub>2</sub>O</div>', "H<sub>2</sub>O"),
    ('<span style="float: right">5</span><span style="float: right">7</span>', "5 7"),
    ('<div class="row"><span style="font-size: 3em">12</span><span style="font-size: 3em">34</span></div>', "12 34"),
    ('Inbox <span style="vertical-align: top; font-size: 70%">20</span>', "Inbox 20"),
    ("12<select><option>5</option></select>", "12 5"),
    (
        'Key<input autocomplete="current-password" value="x"/><input style="-webkit-text-security: disc" value="x"/>',
        "Key",
    ),
    ('<label><input type="checkbox" checked="" style="opacity: 0"/><span></span>Nuts</label>', "☒ Nuts"),
    ('<img class="icon" src="a.png" alt="Yes"/><img class="icon" src="b.png" alt="No"/>', "Yes No"),
    (
        '<table><tr><td>Task</td><td>Friday</td></tr><tr><td>Watering</td><td><svg aria-label="Team B"></svg></table>',
        GRID,
    ),
    ('<table role="presentation"><tr><td><h2>A</h2><td><h2>B</h2><tr><td>a<td>b</table>', "## A\n\n## B\n\na\n\nb"),
    ("<table><tr><th><p>A</p><table><tr><td>B</table></th><th></th></table>", "A\n\nB"),
    ('<p style="mso-list:l0 level1 lfo1"><span style="mso-list:Ignore">A</span>Annex</p>', "- A Annex"),
    (
        '<p>A<a role="doc-noteref" href="#n">[1]</a></p><aside id="n"><span class="label">[<a role="doc-backlink">1</a>'
        "]</span><p>Small</p></aside>",
        "A[^1]\n\n[^1]: Small",
    ),
    ('<p>A <a class="noteref" href="#n">1</a></p><div id="n"><h2>Notes</h2></div>', "A 1\n\n## Notes"),
    ('<div class="row"><span>Total</span><span>12</span></div>', "Total 12"),
    ('<span style="display: block">One</span><span style="display: block">Two</span>', "One  \nTwo"),
    ('<span style="float: left; display: block; font: bold 3em serif">H</span>edgehogs', "Hedgehogs"),
    ('<p>In a wo<span style="float: left"><p>Box</p></span>rd.</p>', "In a word.\n\nBox"),
    (
        '<div style="font-family: Consolas"><p>def f(x):</p><p>&#160; return x</p></div>',
        "```\ndef f(x):\n  return x\n```",
    ),
    ("<p><tt>def f(x):</tt></p> <p>    <tt>return x</tt></p>", "```\ndef f(x):\n    return x\n```"),
    ('<p><font face="Courier New">The party agrees.</font></p>', "The party agrees."),
    ('<a role="doc-noteref" href="#n">Newts</a><p id="n">Small</p>', "Newts[^1]\n\n[^1]: Small"),
    ('<div style="white-space: pre-wrap">One\nTwo</div>', "One  \nTwo"),
    ('<input type="checkbox" checked=""/> Nuts <input type="radio"/>Milk', "☒ Nuts ☐ Milk"),
    ('Size: <select><option>S</option><option selected="">M</option></select>', "Size: M"),
    ('<select><option disabled="">Choose</option><optgroup><option>S</option></optgroup></select>', "S"),
    ('<select><option hidden="" selected="">Choose</option><option>S</option></select>', "Choose"),
    ('<select multiple=""><option selected="">S<option>M<option selected="">L</select>', "S, L"),
    ('<input value="Ada"/><input type="password" value="x"/><textarea>One\nTwo</textarea>', "Ada One  \nTwo"),
    ("<ruby>東<rp>（</rp><rt>とう</rt><rp>）</rp>京<rp>(<rt>きょう<rp>)</ruby>へ", "東(とう)京(きょう)へ"),
    (f"Add {HALF} cup", r"Add $\frac{1}{2}$ cup"),
    ('<m:math display="block"><m:msqrt><m:mi>x</m:mi></m:msqrt></m:math>', r"$$\sqrt{x}$$"),
    (f'<span class="katex"><span>{HALF}</span><span aria-hidden="true">21</span></span>', r"$\frac{1}{2}$"),
    (
        f'<span class="mwe-math-element"><span style="display: none">{HALF}</span><img src="h.svg"/></span>',
        r"$\frac{1}{2}$",
    ),
    ('<span class="MathJax_Preview">x2</span><script type="math/tex">x^2</script>', "$x^2$"),
    ("<pre><div>a = 1</div><div><br/></div><div>  b</div>\nc</pre>", "```\na = 1\n\n  b\nc\n```"),
    (
        "<ol><div><li>Open</li></div><div><li>Start<ul><li>slowly</li></ul></li></div></ol>",
        "1. Open\n2. Start\n   - slowly",
    ),
    ('<ul><li>Open</li><ol style="list-style-type: lower-alpha"><li>slowly</li></ol></ul>', "- Open\n  - a. slowly"),
    (
        '<p style="mso-list:l0 level1 lfo1"><span style="mso-list:Ignore">1.<span>&#160;</span></span>Open</p><p style='
        '"mso-list:l0 level2 lfo1"><span class="greek"><span style="mso-list:Ignore">·</span></span>slowly</p>',
        "1. Open\n   - slowly",
    ),
    ("<table><tr><td><h4>Task</h4><td><h4>Friday</h4><tr><td>Watering<td>Team B</table>", GRID),
    ('<table border="1"><tr><td>Task<td>Friday<tr><td>Watering<td><table><tr><td>Team B</table></table>', GRID),
    ("<table><tfoot><tr><td>Watering<td>Team B</tfoot><thead><tr><th>Task<th>Friday</thead></table>", GRID),
    (
        '<p>Nine<a id="r" epub:type="noteref" href="#n"><sup>7</sup></a></p>'
        '<aside id="n"><p><a href="#r">7</a> Or ten.</p></aside><p>End</p>',
        "Nine[^1]\n\nEnd\n\n[^1]: Or ten.",
    ),
    (
        '<p>Nine<a href="#_ftn1" name="_ftnref1">[1]</a></p>'
        '<div id="ftn1"><p><a href="#_ftnref1" name="_ftn1">[1]</a> Or ten.</p><p>Or more.</p></div>',
        "Nine[^1]\n\n[^1]: Or ten.\n\n    Or more.",
    ),
]


def page(body, head="", **settings):
    return convert(f"<!doctype html><html><head>{head}</head><body>{body}</body></html>".encode(), **settings)


@pytest.mark.parametrize(("body", "expected"), FEATURES)
def test_a_page_and_a_book_give_what_a_word_document_would(body, expected):
    chapter = f'<html><head><link rel="stylesheet" href="a.css"/></head><body>{body}</body></html>'
    parts = {"Book/Text/a 1.xhtml": chapter, "Book/Text/a.css": SHEET, "Book/Text/b.xhtml": "<html/>"}
    head = f"<style>{SHEET}</style>"
    for conversion in (page(body, head), page(body, head, hidden="include"), convert(book(**parts))):
        assert (conversion.markdown, conversion.warnings) == (f"{expected}\n", [])


@pytest.mark.parametrize(
    ("title", "body", "expected"),
    [
        ("Opening\n hours", "<h2>Summer</h2>", "# Opening hours\n\n## Summer\n"),
        ("Hours | Garden Club", "<h1>Hours</h1>", "# Hours\n"),
        ("Hours", "<p>Hours</p>", "Hours\n"),
        ("App", '<div id="root"></div>', "\n"),
        ("Untitled Document", "<p>Text</p>", "Text\n"),
    ],
)
def test_a_page_without_a_main_heading_gets_its_title(title, body, expected):
    assert page(body, f"<title>{title}</title>").markdown == expected


@pytest.mark.parametrize(
    "other",
    [
        f"<nav><h2>Menu</h2>{MENU}<ul hidden><li><a href='/more'>More</a></ul></nav>",
        f'<div role="navigation">You are here: {MENU}</div>',
        f'<div role="navigation"><h3>Index</h3><p role="heading">Contents</p>{MENU}<span>Page 2 of 10</span></div>',
        '<nav><table><tr><th>Cities<td><a href="/a">Leeds</a> · <a href="/b">York</a></table></nav>',
        '<header><nav><a href="/a"><p>All that you need for the garden in spring</p></a></nav></header>',
        '<a class="headerlink" href="#top">¶</a>',
        "<dialog><p>Sign in</p></dialog>",
        '<form role="search"><label>Search <input></label><button>Go</button></form>',
        '<a class="skip-link" href="#main">Skip to content</a>',
        '<div id="cookie-banner">We use cookies. <a href="/privacy">More</a></div>',
        '<div class="CookieConsent">Мы используем куки. <button>Хорошо</button></div>',
        '<div role="dialog" aria-label="Cookies"><p>We use cookies.</p></div>',
        '<div class="gdpr"><p>We use cookies.</p><button>Accept</button></div>',
        '<div id="onetrust-consent-sdk"><table><tr><td>Vendor<td>Purpose</table></div>',
        '<noscript><img height="1" width="1" style="display:none" src="https://example.org/tr"></noscript>',
        '<img src="/tr" style="width: 1px; height: 1px"><iframe src="x" width="0" height="0"></iframe>',
        '<img class="site-logo" src="logo.png"><img src="dot.png" width="16" height="16">',
        '<svg viewBox="0 0 24 24"><path d="M0 0"/></svg><svg aria-hidden="true"><path d="M0 0"/></svg>',
        '<button><span style="position: absolute; left: -9999px">Close</span></button>',
        '<div role="dialog" hidden>Sign in</div><p style="display: none">Text</p><p hidden>&zwnj;&nbsp;</p>',
    ],
)
def test_what_is_no_content_is_left_out_without_a_warning(other):
    conversion = page(f"{other}<main><p>Text</p></main>")
    assert (conversion.markdown, conversion.warnings) == ("Text\n", [])


@pytest.mark.parametrize(
    "body",
    [
        f"<nav>{MENU}<main>Kept</main>",
        f"<nav>{MENU}<p>Kept: 9 to 5</p></nav><p>Text</p>",
        "<h1>Index</h1><nav><a href='/a'>Kept</a></nav>",
        "<h1>Index</h1><nav><a href='/a'>Kept</a></nav><footer>Garden Club</footer>",
        f"<p>Text</p><nav>{MENU}<h2>Kept</h2><ul><li>Monday</ul></nav>",
        f"<p>Text</p><nav>{MENU}<span>Kept 0100 123</span></nav>",
        f"<p>Text</p><nav>{MENU}<span>Kept until 24 May</span></nav>",
        f"<p>Text</p><nav>{MENU}<a href='mailto:Kept@example.org'>Kept@example.org</a></nav>",
        "<p>Text</p><nav><a href='/leave'><h3>Leave</h3><p>Kept: staff get thirty days of leave a year.</p></a></nav>",
        "<p>Text</p><nav><table><tr><th>Open<td>Daily<tr><th>Map<td><a href='/map'>Kept</a></table></nav>",
        '<p>Text</p><section id="cookie-consent"><h2>Consent</h2>Kept: we ask before we set a cookie.</section>',
        '<p>Text</p><div id="gdpr"><h2>Data</h2>Kept: cookies last a year. <button>Print</button></div>',
        '<p>Text</p><div class="cookie-banner-visible">Kept <a href="/cookies">Cookie policy</a></div>',
        "<p>Text</p><dialog open>Kept</dialog>",
        "<p>Text</p><div role='search'><input><h3><a href='/leave'>Kept</a></h3></div>",
        "<header><p>Kept</p></header><p>Text</p>",
        "<p>Text</p><aside>Kept</aside>",
        "<p>Text</p><footer>Kept</footer>",
        '<div class="cookie-banner-open"><h1>Kept</h1>We use cookies.</div><p>Text</p>',
        '<p>Text</p><div class="cookie-bars">Kept: bake the cookies.</div>',
        '<article><div class="cookie-notice">Kept: these cookies have nuts. <button>Print</button></div></article>',
        '<p>Text</p><form id="consent">Kept: I agree to the operation. <button>Sign</button></form>',
        '<p>Text</p><div id="cookie-consent"><table><tr><td>Kept<td>cookie</table></div>',
    ],
)
def test_content_is_never_taken_for_navigation_or_a_banner(body):
    assert "Kept" in page(body).markdown


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ('<img src="Page_files/map.png" alt="">', "picture_linked"),
        ('<img src="data:image/gif;base64,R0lGOD" data-src="map.png" width="1" height="1">', "picture_linked"),
        ('<table><tr><td>Fit<td><img src="tick.png" width="16" height="16"></table>', "picture_linked"),
        ('<img src="data:image/gif;base64,R0lGOD" data-lazy-src="map.png" width="1" height="1">', "picture_linked"),
        (
            '<table><tr><td>Fit<td><span><svg aria-hidden="true"><path d="M0 0"/></svg></span></table>',
            "drawing_left_out",
        ),
        ('<table><tr><td>Fit<td><i class="fas fa-check" aria-hidden="true"></i></table>', "drawing_left_out"),
        (r'<style>.y::before { content: "\f00c" }</style><table><tr><td>Fit<td class="y"></table>', "drawing_left_out"),
        ('<svg width="600" height="400"><path d="M0 0"/></svg>', "drawing_left_out"),
        ('<iframe src="https://example.org/film"></iframe>', "embedded_file"),
        ('<div role="tabpanel" hidden>Prices</div>', "hidden_content"),
        ("<table><tr><td>Text<td>1<tr hidden><td>Text<td>1</table>", "hidden_content"),
    ],
)
def test_what_a_reader_would_miss_causes_a_warning(body, code):
    assert codes(page(f"<p>Text</p>{body}")) == [code]


def test_an_entry_or_a_formula_that_is_hidden_stays_so():
    assert page("<p>Text</p><select multiple><option hidden selected>Secret</select>").markdown == "Text\n"
    for style in ("font-size: 0", "color: white", "width: 0"):
        fields = f'<input style="{style}" value="Secret"><textarea style="{style}">Secret</textarea>'
        assert page(f"<p>Text</p>{fields}").markdown == "Text\n"
    for style in ("color: white; background-color: navy", "color: white; background: none", "width: 0; flex: 1"):
        assert page(f'<p style="background: black"><input style="{style}" value="Shown">').markdown == "Shown\n"
    assert page(f'<p>Text</p><p style="color: white"><math alttext="secret"></math>{HALF}</p>').markdown == "Text\n"


def test_a_web_archive_loses_its_navigation_and_a_mail_does_not():
    message = EmailMessage()
    message["Subject"], message["From"] = "Hours", '"Saved by Blink"'
    markup = f"<title>Hours</title><nav>{MENU}<a href='/'><img src='cid:logo'></a></nav><p>Text</p>"
    message.set_content(markup, "html", headers=["Content-Location: https://example.org/"])
    message.add_related(image(), "image", "png", cid="<logo>")
    assert convert(bytes(message), name="a.mhtml").markdown == "# Hours\n\nText\n"
    for recipient in ("To", "Cc", "Bcc"):
        assert "News" in convert(f"{recipient}: ada@example.org\n".encode() + bytes(message), name="a.eml").markdown


def test_a_search_keeps_its_results_and_loses_its_controls():
    search = "<search><label>Find <input value='l'></label><ul><li><a href='https://a.invalid/'>Leave</a></ul></search>"
    assert page(f"<p>Text</p>{search}").markdown == "Text\n\n- [Leave](https://a.invalid/)\n"
    assert page(f"<header>{search}</header><p>Text</p>").markdown == "Text\n"


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('<td><i class="bi bi-check" aria-label="Yes"></i>', "Yes"),
        ('<td title="No"><span class="glyphicon glyphicon-remove"></span>', "No"),
        ('<td class="yes">', "✓"),
        ('<td><span class="yes"></span>', "✓"),
        ('<td><span class="yes" hidden></span>', ""),
        ('<td class="clear">', ""),
        ('<td class="unseen"><span class="yes"></span>', ""),
        ('<td><button><i class="fa fa-pen"></i></button>', ""),
    ],
)
def test_a_sign_that_a_style_sheet_draws_in_an_empty_cell_is_its_value(cell, shown):
    sheet = (
        r'<style>.yes:before { content: "\2713" } .clear::after, .unseen { content: "."; visibility: hidden }</style>'
    )
    conversion = page(f"<table><tr><th>Plan<th>Fit<th>Cost<tr><td>Small{cell}<td>5</table>", sheet)
    assert (conversion.markdown.splitlines()[-1], conversion.warnings) == (f"| Small | {shown} | 5 |", [])
