"""What a reader is given besides the file, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.model import Block, Link, Text
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.result import Picture
from docsaga.participants.convert.settings import ConvertSettings

ReadResult = tuple[list[Block], str]
"""A document's blocks, and the engine that read them."""


class Contents(NamedTuple):
    """All that was read from a file, before it is written as Markdown."""

    blocks: list[Block]
    pictures: list[Picture]
    notices: Notices
    engine: str


@dataclass
class Context:
    settings: ConvertSettings
    pictures: Pictures
    notices: Notices

    def check_cells(self, count: int) -> None:
        check_limit(self.settings, "max_cells", count, "cells")

    def check_markup(self, content: bytes | str) -> None:
        check_limit(self.settings, "max_markup_bytes", len(content), "bytes of text")

    def check_pages(self, count: int, unit: str) -> None:
        check_limit(self.settings, "max_pages", count, unit)

    def missing_picture(self, description: str, address: str) -> Text:
        """Warns of a picture that is not in the file, and returns what replaces it. `address` is where it is, if known.

        That becomes a link and not a picture, so that a viewer of the Markdown does not fetch it either.
        """
        self.notices.add(WarningCode.PICTURE_LINKED if address else WarningCode.PART_MISSING)
        label = " ".join(description.split())
        return Link(label or "Linked picture", address) if address else label


@dataclass
class MailContext(Context):
    read_attachment: Callable[[bytes, str], Contents]
    """Takes its content and its name."""
    depth: int
    """The number of mails that this file is inside."""


@cache
def engine_name(distribution: str) -> str:
    """A library's name and version, for the log."""
    from importlib.metadata import version

    return f"{distribution.removesuffix('-slim')} {version(distribution)}"
