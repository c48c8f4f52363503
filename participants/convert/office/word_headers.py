"""Which page headers and footers a reader sees. Word keeps the text of those that were switched off."""

import re
from collections.abc import Iterator

from docsaga.participants.convert.office.markup import FALSE, Element, R, W, text_of
from docsaga.participants.convert.office.preparation import Preparation

PAGE_FIELD = re.compile(r"PAGE", re.IGNORECASE)


def shown_parts(work: Preparation, body: Element, main: str, kind: str) -> Iterator[str]:
    """A section takes over from the one before it whatever it does not define itself."""
    defined: dict[str, str | None] = {}
    for section in body.iter(f"{W}sectPr"):
        references = [(found.get(f"{W}type", "default"), found) for found in section.iterfind(f"{W}{kind}Reference")]
        defined |= {pages: reference.get(f"{R}id") for pages, reference in references}
        if "first" in defined and _is_on(section, "titlePg"):
            yield work.package.target(main, defined["first"])
        if "default" in defined:
            yield work.package.target(main, defined["default"])
    even = [found for found in body.iter(f"{W}{kind}Reference") if found.get(f"{W}type") == "even"]
    settings = map(work.package.parse, work.package.related(main, "settings"))
    if even and any(root is not None and _is_on(root, "evenAndOddHeaders") for root in settings):
        yield from (work.package.target(main, reference.get(f"{R}id")) for reference in even)


def has_page_number(story: Element) -> bool:
    simple = (field.get(f"{W}instr", "") for field in story.iter(f"{W}fldSimple"))
    return any(map(PAGE_FIELD.search, [text_of(story, f"{W}instrText"), *simple]))


def _is_on(owner: Element, name: str) -> bool:
    return any(setting.get(f"{W}val") not in FALSE for setting in owner.iterfind(W + name))
