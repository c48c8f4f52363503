"""liteparse's inline Markdown escapes only `\\`, `*` and `_`. This reads it and writes it again, safely."""

import re

from liteparse import ParsedPage

from docsaga.participants.convert import markdown
from docsaga.participants.convert.markdown import Span, Style

EMPHASIS = {1: Style(italic=True), 2: Style(bold=True), 3: Style(bold=True, italic=True)}
NEVER = "(?!)"


def as_inline(text: str) -> str:
    """Plain text as liteparse would give it."""
    return re.sub(r"[\\*_]", r"\\\g<0>", text)


class InlineReader:
    def __init__(self, parsed: ParsedPage) -> None:
        typed = " ".join(item.text for item in parsed.text_items)
        # Backticks and tildes are markup only if the page itself has none, and a link only if the page has that link.
        ticks, tildes = (NEVER if sign in typed else sign for sign in "`~")
        addresses = "|".join(re.escape(note.uri) for note in parsed.annotations or [] if note.uri) or NEVER
        # What stands between two dollar signs is taken for LaTeX, and not escaped at all.
        formulas = "|".join(map(re.escape, re.findall(r"\$[^$*]*\*[^$]*\$", typed))) or NEVER
        self._markup = re.compile(
            rf"\\(?P<escaped>[\\*_])|(?P<formula>{formulas})"
            rf"|\[(?P<label>(?:[^\[\]]|\[[^\[\]]*\])*)\]\(<?(?P<address>{addresses})>?\)"
            rf"|{ticks}(?P<code>[^`]+){ticks}"
            r"|(?P<stars>\*{1,3})(?P<stressed>(?:\\.|[^*\\])+)(?P=stars)"
            rf"|{tildes}~(?P<struck>[^~]+)~~"
        )

    def markdown(self, text: str, style: Style) -> str:
        spans, position = [], 0
        for match in self._markup.finditer(text):
            spans += [Span(markdown.escape(text[position : match.start()]), style), self._span(match, style)]
            position = match.end()
        return markdown.styled([*spans, Span(markdown.escape(text[position:]), style)])

    def _span(self, match: re.Match[str], style: Style) -> Span:
        if match["address"]:
            return Span(markdown.link(self.markdown(match["label"], Style()), match["address"]), style)
        if match["code"]:
            return Span(f"`{markdown.one_line(markdown.printable(match['code']))}`", style)
        if match["stars"]:
            return Span(self.markdown(match["stressed"], Style()), EMPHASIS[len(match["stars"])])
        if match["struck"]:
            return Span(self.markdown(match["struck"], Style()), Style(struck=True))
        return Span(markdown.escape(match["escaped"] or match["formula"]), style)
