"""Which page headers and footers a reader sees. Word keeps the text of those that were switched off."""

import re
from collections.abc import Iterator

from docsaga.participants.convert.office.markup import Element, R, W, is_on, text_of
from docsaga.participants.convert.office.package_context import PackageContext

PAGE_FIELD = re.compile(r"PAGE", re.IGNORECASE)


def displayed_parts(context: PackageContext, body: Element, main: str, kind: str) -> Iterator[str]:
    """A section takes over from the one before it whatever it does not define itself."""
    defined: dict[str, str | None] = {}
    for section in body.iter(f"{W}sectPr"):
        references = [(found.get(f"{W}type", "default"), found) for found in section.iterfind(f"{W}{kind}Reference")]
        defined |= {pages: reference.get(f"{R}id") for pages, reference in references}
        if "first" in defined and is_on(section, f"{W}titlePg"):
            yield context.package.target(main, defined["first"])
        if "default" in defined:
            yield context.package.target(main, defined["default"])
    even = [found for found in body.iter(f"{W}{kind}Reference") if found.get(f"{W}type") == "even"]
    settings = map(context.package.parse, context.package.related(main, "settings"))
    if even and any(root is not None and is_on(root, f"{W}evenAndOddHeaders") for root in settings):
        yield from (context.package.target(main, reference.get(f"{R}id")) for reference in even)


def has_page_number(story: Element) -> bool:
    simple = (field.get(f"{W}instr", "") for field in story.iter(f"{W}fldSimple"))
    return any(map(PAGE_FIELD.search, [text_of(story, f"{W}instrText"), *simple]))
