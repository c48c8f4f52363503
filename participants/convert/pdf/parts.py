"""What reading a range of pages gives, and how the parts of a PDF are joined into its blocks."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, structs

from docsaga.events.conversion import Dependencies
from docsaga.participants.convert import model
from docsaga.participants.convert.dependencies import OF_AN_UNKNOWN_CONVERTER
from docsaga.participants.convert.input_errors import check_limit
from docsaga.participants.convert.notices import Notices, Occurrence
from docsaga.participants.convert.pdf.continued_lists import with_depths_continued, with_nested_items_together
from docsaga.participants.convert.pdf.continued_tables import joined_blocks, with_edge_rows
from docsaga.participants.convert.pdf.continued_text import with_sentences_joined
from docsaga.participants.convert.pdf.headings import with_headings
from docsaga.participants.convert.pdf.page_content import PageContent
from docsaga.participants.convert.pdf.running_headers import RunningHeaders, without_page_numbers
from docsaga.participants.convert.result import PictureEntry
from docsaga.participants.convert.settings import ConvertSettings


class Part(Struct, frozen=True):
    pages: list[PageContent]
    pictures: list[PictureEntry]
    notices: list[Occurrence]
    engines: list[str]
    dependencies: Dependencies = OF_AN_UNKNOWN_CONVERTER
    """Each part has its own, since the workers may be upgraded or get new settings between two of them."""


class Joined(NamedTuple):
    blocks: list[model.Block]
    pictures: list[PictureEntry]
    engine: str


def join(parts: Iterable[Part], settings: ConvertSettings, notices: Notices) -> Joined:
    pages: list[PageContent] = []
    pictures: list[PictureEntry] = []
    numbers: dict[str, int] = {}
    engines: dict[str, None] = {}
    for part in parts:
        names = {}
        # Each part numbers its pictures from 1. A picture and its preview share a number.
        for _, group in groupby(part.pictures, lambda picture: picture.name.partition(".")[0]):
            versions = list(group)
            is_new = versions[0].sha256 not in numbers
            number = numbers.setdefault(versions[0].sha256, len(numbers) + 1)
            check_limit(settings, "max_pictures", number, "pictures")
            for version in versions:
                names[version.name] = f"{number:03}.{version.name.partition('.')[2]}"
                pictures += [version._replace(name=names[version.name])] if is_new else []
        is_renamed = any(old != new for old, new in names.items())
        pages += [_with_picture_names(page, names) for page in part.pages] if is_renamed else part.pages
        notices.extend(part.notices)
        engines |= dict.fromkeys(part.engines)
    pages = without_page_numbers(pages)
    running = RunningHeaders(pages)
    steps = with_edge_rows, with_headings, with_depths_continued, with_sentences_joined, with_nested_items_together
    for step in steps:
        pages = step(pages, running)
    return Joined(joined_blocks(pages, running), pictures, " + ".join(engines))


def _with_picture_names(page: PageContent, names: dict[str, str]) -> PageContent:
    blocks = model.with_picture_names([piece.block for piece in page.pieces], names)
    pieces = [structs.replace(piece, block=block) for piece, block in zip(page.pieces, blocks, strict=True)]
    return structs.replace(page, pieces=pieces)
