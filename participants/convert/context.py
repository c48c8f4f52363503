"""What a reader is given besides the file, and what it returns."""

import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import IO, NamedTuple

from docsaga.participants.convert.dependencies import HIDDEN, version_of
from docsaga.participants.convert.formats import Format
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.model import Block, Link, Text
from docsaga.participants.convert.notices import Notices, WarningCode
from docsaga.participants.convert.pictures import Pictures
from docsaga.participants.convert.readers import Entry
from docsaga.participants.convert.result import Picture
from docsaga.participants.convert.settings import ConvertSettings

Progress = Callable[[int, int], None]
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

    def omits(self, is_hidden: bool) -> bool:
        """Whether something is left out because it is hidden. If it is hidden, the output depends on the setting."""
        if is_hidden:
            self.notices.depends_on(HIDDEN)
        return is_hidden and self.settings.hidden == "omit"

    def looks_for_hidden(self) -> bool:
        """For a search that is made only if hidden content is left out. Without it, there may be some."""
        if self.settings.hidden == "include":
            self.notices.depends_on(HIDDEN)
        return self.settings.hidden == "omit"

    def check_cells(self, count: int) -> None:
        check_limit(self.settings, "max_cells", count, "cells")

    def check_fragment(self, content: bytes | str) -> None:
        """For markup that is only a part of its file, or was made from it, and so is not added up."""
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


class Usage:
    """How much of each limit a file and all the files inside it have used."""

    def __init__(self, settings: ConvertSettings) -> None:
        self._settings = settings
        self._used: Counter[str] = Counter()

    def check(self, setting: str, amount: int, unit: str) -> None:
        """Refuses an amount for which there is no room, without counting it."""
        check_limit(self._settings, setting, self._used[setting] + amount, unit)

    def add(self, setting: str, amount: int, unit: str) -> None:
        self.check(setting, amount, unit)
        self._used[setting] += amount

    def snapshot(self) -> Counter[str]:
        return self._used.copy()

    def restore(self, snapshot: Counter[str]) -> None:
        """Gives back what a file that is left out has used. What it did unpack stays counted, to bound the work."""
        self._used = snapshot | Counter(max_unpacked_bytes=self._used["max_unpacked_bytes"])

    def add_unpacked(self, source: IO[bytes]) -> None:
        """Counts a ZIP's content. zipfile never yields more than an entry declares, so that bounds the work."""
        with zipfile.ZipFile(source) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        source.seek(0)
        self.add("max_unpacked_bytes", size, "bytes when unpacked")


@dataclass
class FileContext(Context):
    """For a reader that needs to know its file, or to have the files inside it read."""

    name: str
    format: Format
    reader: str
    """As the settings name it."""
    usage: Usage
    depth: int
    """The number of mails and archives that this file is inside."""
    read_inner: Callable[[IO[bytes], str, "FileContext"], Contents]
    """Takes an attachment or a member, its name, and this context."""
    progress: Progress

    def check_markup(self, size_bytes: int) -> None:
        """Adds this file's text to that of the other members and attachments. Call it once for a file."""
        self.usage.add("max_markup_bytes", size_bytes, "bytes of text")


def read_with(entry: Entry, source: IO[bytes], context: FileContext) -> ReadResult:
    """Imports the entry's function and its parser, and calls it."""
    module, _, name = entry.function.rpartition(".")
    function: Callable[..., ReadResult] = getattr(import_module(f"{__package__}.{module}"), name)
    source.seek(0)
    return function(source if entry.takes == "stream" else source.read(), context)


def engine_name(distribution: str) -> str:
    """A library's name and version, for the log."""
    return f"{distribution.removesuffix('-slim')} {version_of(distribution)}"
