"""Tells the parts of a web page that are no content: navigation, cookie banners, tracking pixels and icons.

It goes only by what the markup says. Libraries that guess from the density of text lose short pages, tables and lists.
"""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from docsaga.participants.convert.office.markup import Element
from docsaga.participants.convert.text.lengths import pixels
from docsaga.participants.convert.text.style_sheets import GENERATED, Styles

NAVIGATION_ROLES = frozenset({"navigation", "menubar", "search"})
DIALOG_ROLES = frozenset({"dialog", "alertdialog"})
FORM_TAGS = ("button", "label", "select", "input", "textarea")
CONTROL_TAGS = (*FORM_TAGS, "a", "summary", "script", "style", "svg", "template")
CONTROL_ROLES = frozenset({"button", "menu", "menuitem", "tooltip", "toolbar", "status", "progressbar"})
HEADING_TAGS = ("h2", "h3", "h4", "h5", "h6")
PROSE_TAGS = ("p", "address", "td", "dd", "blockquote", "pre", "figcaption")
MIN_PROSE_CHARACTERS = 30
"""Of text outside a paragraph. Less, between links, is a label such as "You are here"."""
MIN_FACT_DIGITS = 2
"""Of a time, a date, a price or a phone number. One digit is a count, as of the things in a basket."""
PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d{1,3}(?:\s*(?:of|/)\s*\d+)?\W*", re.IGNORECASE)
CONTACT_SCHEMES = ("tel:", "mailto:")
CONSENT_TOOLS = re.compile(
    r"onetrust-(?:consent|banner|pc)-sdk|cybotcookiebotdialog|usercentrics-root|didomi-host|qc-cmp2-container"
    r"|truste-consent-track|osano-cm-window|cmplz-cookiebanner(?:-container)?|borlabscookiebox|cky-consent-container"
    r"|cookie-law-info-bar|iubenda-cs-banner|cc-window"
)
"""The ids and classes that the common consent tools give their banners."""
BANNER_NAME = re.compile(r"cookies?[-_ ]*(?:banner|consent|popup|pop-up|modal|dialog|overlay)|consent[-_ ]*banner")
POSSIBLE_NAME = re.compile(r"cookies?[-_ ]*(?:notice|notification|bar|message|law|warning|alert|hinweis)|consent|gdpr")
"""A recipe, a policy or a patient's form may have these too."""
MAX_BANNER_CHARACTERS = 1500
SKIP_LINK = re.compile(r"skip[-_]?(?:link|to|nav|main|content)|\bskip(?![\w-])|jump-?link")
PERMALINK, PERMALINK_SIGNS = re.compile(r"headerlink|hash-link|anchor|permalink"), ("¶", "#", "§", "🔗")
SCREEN_READER_NAME = re.compile(r"sr-only|visually-?hidden|screen-?reader|assistive")
ICON_NAME = re.compile(r"(?<![a-z])(?:icons?|logo|avatar|emoji|smiley|spinner|spacer|octicon|fa)(?![a-z])")
FONT_ICON_NAME = re.compile(r"icon|(?<![a-z])(?:fa[srlb]?(?![a-z])|(?:bi|mdi|ti|ri|ion|ph|la|pi)-)")
"""The classes of the common icon fonts."""
LATE_SOURCES = ("data-src", "data-lazy-src", "data-original", "data-lazy")
"""Where the common scripts for loading pictures late keep their addresses."""
SIDES = ("width", "height")
MAX_ICON_PIXELS = 48
MAX_ICON_PARTS = 3
"""An icon may have a hidden label and a tooltip beside it."""
MAX_TRACKER_PIXELS = 1


def tracking_pixels(root: Element, styles: Styles) -> Iterator[Element]:
    """Also spacers, and frames of no size."""
    for element in root.iter("img", "iframe"):
        tiny = [side is not None and side <= MAX_TRACKER_PIXELS for side in _size(element, styles)]
        # A script would put the real picture in its place, and give it a size.
        if not any(element.get(name) for name in (*LATE_SOURCES, "srcset", "data-srcset")) and (
            all(tiny) or (any(tiny) and not element.get("alt", "").strip())
        ):
            yield element


def surroundings(root: Element, styles: Styles) -> list[Element]:
    """The navigation and the cookie banners, unless the page has nothing else, as a site's index."""
    found: list[Element] = []
    has_content = False
    walk = etree.iterwalk(root, events=("start",))
    for _, element in walk:
        if element.tag in ("title", "script", "style", "template"):
            walk.skip_subtree()
        elif _has_search_results(element):
            found += element.iter(*FORM_TAGS)
        elif _is_navigation(element):
            found += _without_prose(element, styles)
            walk.skip_subtree()
        elif element.attrib and (_is_page_link(element) or _is_cookie_banner(element, styles)):
            found.append(element)
            walk.skip_subtree()
        else:
            has_content = has_content or _is_body_content(element, styles)
    return found if has_content else []


def is_interface(element: Element) -> bool:
    """Whether it belongs to a control, a menu or a dialog, which a page hides until it is needed."""
    return any(
        each.tag in ("button", "dialog", "nav", "select", "svg")
        or _roles(each) & (CONTROL_ROLES | DIALOG_ROLES | NAVIGATION_ROLES)
        or SCREEN_READER_NAME.search(_names(each))
        for each in (element, *element.iterancestors())
    )


def is_decoration(picture: Element, styles: Styles) -> bool:
    """Whether an `img` or an `svg` is an icon or a logo, which a reader would not miss."""
    if picture.get("aria-hidden") == "true" or _roles(picture) & {"presentation", "none"}:
        return True
    sides = _size(picture, styles)
    if picture.tag == "svg":
        box = picture.get("viewbox", "").replace(",", " ").split()[2:]
        sides = list(map(pixels, box)) if box and sides == [None, None] else sides
        only_defines = all(child.tag in ("defs", "symbol", "use", "title") for child in picture)
        if only_defines or 0 in sides or next(picture.iterancestors("a", "button"), None) is not None:
            return True
    return bool(ICON_NAME.search(_names(picture))) or all(
        MAX_TRACKER_PIXELS < (s or 0) <= MAX_ICON_PIXELS for s in sides
    )


def font_icons(cell: Element, styles: Styles) -> list[Element]:
    """The elements of an empty cell that draw a sign through a style sheet, such as a tick in an icon font."""
    return [
        each
        for each in cell.iter("td", "th", "i", "span", "em", "div")
        if (styles.of(each).get(GENERATED) or FONT_ICON_NAME.search(_names(each)))
        and (each is cell or fills_cell(each))
    ]


def fills_cell(picture: Element) -> bool:
    """Whether a table's cell has nothing else, so that an icon may be all that says yes or no."""
    for outer in picture.iterancestors():
        if list(islice(outer, MAX_ICON_PARTS, MAX_ICON_PARTS + 1)) or any(map(str.strip, outer.itertext())):
            return False
        if outer.tag in ("td", "th", "a", "button"):
            return outer.tag in ("td", "th")
    return False


def _own_text(element: Element) -> str:
    return "".join(filter(None, [element.text, *(child.tail for child in element)]))


def _is_picture(element: Element, styles: Styles) -> bool:
    return element.tag == "img" and not list(tracking_pixels(element, styles)) and not is_decoration(element, styles)


def _is_body_content(element: Element, styles: Styles) -> bool:
    is_shown = _own_text(element).strip() or _is_picture(element, styles)
    return bool(is_shown) and not element.xpath("ancestor-or-self::*[self::h1 or self::header or self::footer]")


def _size(element: Element, styles: Styles) -> list[float | None]:
    """The width and the height in pixels, where they are stated."""
    styled = styles.of(element)
    # A style sheet may give a picture no size, and then stretch it by other means.
    sides = (element.get(side, "").strip() or styled.get(side, "") * ("padding" not in styled) for side in SIDES)
    return list(map(pixels, sides))


def _roles(element: Element) -> set[str]:
    return set(element.get("role", "").lower().split())


def _names(element: Element) -> str:
    return f"{element.get('id', '')} {element.get('class', '')}".lower()


def _holds_page(element: Element) -> bool:
    """As when its end tag is missing."""
    is_page = element.tag in ("html", "body", "main", "article")
    return is_page or bool(element.xpath("(.//main | .//article | .//h1 | .//*[@role='main'])[1]"))


def _is_navigation(element: Element) -> bool:
    is_marked = element.tag in ("nav", "search") or (element.get("role") and _roles(element) & NAVIGATION_ROLES)
    return bool(is_marked) and not _holds_page(element)


def _has_search_results(element: Element) -> bool:
    """Whether it is a search with links in it, outside the site's header."""
    is_search = element.tag == "search" or (element.get("role") and "search" in _roles(element))
    return bool(is_search and not _holds_page(element) and element.xpath(".//a[@href][not(ancestor::header)]"))


def _without_prose(navigation: Element, styles: Styles) -> Iterator[Element]:
    """All of it, or else its parts that hold no prose. Sites put opening hours and addresses among their links."""
    holders: set[Element] = set()
    around: set[Element] = set()
    walk = etree.iterwalk(navigation, events=("start",))
    for _, element in walk:
        is_label = element.tag in (*CONTROL_TAGS, *HEADING_TAGS, "th") or "heading" in _roles(element)
        if is_label and not (element.tag == "a" and _tells_more(element)):
            walk.skip_subtree()
        elif is_label or _is_prose(element) or _is_picture(element, styles):
            holders.add(element)
            around.update(element.iterancestors())
            walk.skip_subtree()
    waiting = [navigation]
    while waiting:
        element = waiting.pop()
        heads_prose = element.tag in HEADING_TAGS and (element.getnext() in holders or element.getnext() in around)
        if element in around:
            waiting += () if element.tag in ("table", *PROSE_TAGS) else element  # Half of one would mislead.
        elif element not in holders and not heads_prose:
            yield element


def _tells_more(link: Element) -> bool:
    """Whether it shows a phone number or a mail address, or is a card with a paragraph outside the site's header."""
    if link.get("href", "").strip().lower().startswith(CONTACT_SCHEMES):
        return any(character.isdigit() or character == "@" for character in "".join(link.itertext()))
    has_paragraph = any(len(_own_text(each).strip()) >= MIN_PROSE_CHARACTERS for each in link.iter("p"))
    return has_paragraph and next(link.iterancestors("header"), None) is None


def _is_prose(element: Element) -> bool:
    if element.tag in ("ul", "ol"):
        return element.find(".//a") is None and element.find(".//button") is None
    text = _own_text(element)
    letters, digits = sum(map(str.isalnum, text)), sum(map(str.isdigit, text))
    is_in_paragraph = element.tag in PROSE_TAGS or next(element.iterancestors(*PROSE_TAGS), None) is not None
    is_fact = digits >= MIN_FACT_DIGITS and not PAGE_NUMBER.fullmatch(text[: 2 * MIN_PROSE_CHARACTERS])
    return letters >= (1 if is_in_paragraph else MIN_PROSE_CHARACTERS) or is_fact


def _is_page_link(element: Element) -> bool:
    """Whether it only skips to the content, or is the sign beside a heading that links to that heading."""
    if element.tag != "a" or "#" not in element.get("href", ""):
        return False
    is_sign = (element.text or "").strip() in PERMALINK_SIGNS and element.find("*") is None
    return bool(SKIP_LINK.search(_names(element)) or (is_sign and PERMALINK.search(_names(element))))


def _is_cookie_banner(element: Element, styles: Styles) -> bool:
    names = f"{_names(element)} {element.get('aria-label', '').lower()}"
    is_tool = any(map(CONSENT_TOOLS.fullmatch, names.split()))
    is_dialog = element.tag == "dialog" or bool(_roles(element) & DIALOG_ROLES)
    if not (is_tool or "cookie" in names or POSSIBLE_NAME.search(names)) or _holds_page(element):
        return False
    if is_tool:
        return True
    text = "".join(element.itertext())
    if len(" ".join(text.split())) > MAX_BANNER_CHARACTERS or element.find(".//table") is not None:
        return False
    floats = is_dialog or styles.of(element).get("position") == "fixed"
    if not floats and next(element.iterancestors("main", "article"), None) is not None:
        return False
    asks = floats or bool(element.xpath(".//button | .//*[@type='submit' or @type='button' or @role='button']"))
    # Under a heading, it may be a section of a privacy policy, or a whole page that is marked as having a banner.
    has_heading = next(element.iter(*HEADING_TAGS), None) is not None
    if has_heading and not floats and not (asks and BANNER_NAME.search(names)):
        return False
    is_about_cookies = "cookie" in "".join(element.xpath(".//text()[not(ancestor::a)]")).lower()
    signs = [bool(BANNER_NAME.search(names)), is_about_cookies, asks and (floats or bool(POSSIBLE_NAME.search(names)))]
    return sum(signs) >= 2
