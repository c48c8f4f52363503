"""Carries finished Markdown through Docling.

What Docling would drop, move or re-encode is taken out of the package beforehand, and a marker is typed in its place.
Docling passes the marker on as text, wherever it stands, and the export swaps it for the Markdown.
"""

import re

from docsaga.participants.convert import markdown

# Unicode keeps these two code points for a program's internal use.
MARKER = re.compile("\ufdd0([0-9]{1,9})\ufdd1")


class Markers:
    def __init__(self) -> None:
        self._markdown: dict[str, str] = {}
        self._blocks: set[str] = set()

    def inline(self, content: str) -> str:
        if not content:
            return ""
        number = str(len(self._markdown))
        self._markdown[number] = content
        return f"\ufdd0{number}\ufdd1"

    def block(self, content: str) -> str:
        """For a table, list or quotation. Its marker must be a paragraph of its own."""
        marker = self.inline(content)
        self._blocks.add(marker)
        return marker

    def link(self, text: str, address: str) -> str:
        return self.inline(markdown.link(self.expand(text), address))

    def styled(self, text: str, style: markdown.Style) -> str:
        if style == markdown.Style() or not text.strip():
            return text
        return self.inline(markdown.tagged(self.expand(text), style))

    def is_block(self, text: str) -> bool:
        return text in self._blocks

    def expand(self, text: str) -> str:
        """Inline Markdown for a text that may hold markers."""
        if "\ufdd0" not in text:
            return markdown.escape(text)
        return markdown.concatenate(
            self._markdown.get(piece, "") if index % 2 else markdown.escape(piece)
            for index, piece in enumerate(MARKER.split(text))
        )

    def paragraph(self, text: str) -> str:
        return self.expand(text) if self.is_block(text) else markdown.paragraph(self.expand(text))
