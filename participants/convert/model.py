"""The document model: the typed blocks that every reader gives, and that `writer.py` turns into Markdown.

A string here is always the document's own text, never markup, and a line break in it is "\\n".
A list of blocks goes through msgspec as it is: `msgspec.msgpack.decode(data, type=list[Block])`.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct, structs


class Style(NamedTuple):
    bold: bool = False
    italic: bool = False
    struck: bool = False
    script: str = ""
    """Empty, `sub` or `sup`."""
    code: bool = False


PLAIN = Style()
SCRIPTS = {"subscript": "sub", "superscript": "sup"}
"""By the names that Office gives them."""


class _Node(Struct, frozen=True, tag=True, omit_defaults=True):
    pass


class Styled(_Node, frozen=True):
    text: "Text"
    style: Style


class Link(_Node, frozen=True):
    text: "Text"
    address: str


class Image(_Node, frozen=True):
    name: str
    """As `Pictures.keep` returned it."""
    description: str = ""


class Formula(_Node, frozen=True):
    latex: str
    display: bool = False


class NoteReference(_Node, frozen=True):
    label: str
    """That of a `Note`. The reader makes it up, of letters, digits and hyphens."""


Inline: TypeAlias = str | Styled | Link | Image | Formula | NoteReference
Text: TypeAlias = Inline | tuple[Inline, ...]
"""What a paragraph or a cell holds. Most are a bare string, which keeps a large table small."""


class _Block(_Node, frozen=True, kw_only=True):
    page: int | None = None
    """The page or slide on which it starts, counted from 1, in a format that has them."""
    last_page: int | None = None
    """That on which its last sentence ends, if this is a later one."""


class Heading(_Block, frozen=True):
    text: Text
    level: int
    member: str = ""
    """The name of the member of an archive that starts here. Its pages are counted from 1 again."""


class Paragraph(_Block, frozen=True):
    """A picture or a formula that stands alone is a paragraph too."""

    text: Text
    continues: bool = False
    """It is the rest of the paragraph or item before, from the first sentence that starts on a new page."""


class ListItem(_Block, frozen=True):
    """Items that follow one another are one list."""

    text: Text
    marker: str = ""
    """The number as it is shown, such as "3." or "(b)". A bullet has none."""
    depth: int = 0
    """An item belongs to the nearest one before it that is less deep."""


class Table(_Block, frozen=True):
    rows: list[tuple[Text, ...]]
    """The first is the header. `grids.grid` lays out merged cells."""
    page_starts: list[int] = []
    """For each further page that it goes on over, the first of its rows there."""


class Code(_Block, frozen=True):
    text: str
    language: str = ""


class Aside(_Block, frozen=True):
    """Speaker notes, a comment or a page header, set apart from the text around it. A quotation has no label."""

    label: str
    blocks: "list[Block]"


class Note(_Block, frozen=True):
    """A footnote."""

    label: str
    blocks: "list[Block]"


class Rule(_Block, frozen=True):
    """A line across the page."""


Block: TypeAlias = Heading | Paragraph | ListItem | Table | Code | Aside | Note | Rule


def joined(texts: Iterable[Text], separator: str = "") -> Text:
    """Joins the texts that are not empty, as `str.join` does."""
    filled = list(filter(None, texts))
    if len(filled) == 1 and isinstance(filled[0], str):
        return filled[0]
    pieces: list[Inline] = []
    strings: list[str] = []
    for index, text in enumerate(filled):
        for piece in (separator if index else "", *inlines(text)):
            if isinstance(piece, str):
                strings.append(piece)
            else:
                pieces += ["".join(strings), piece]
                strings.clear()
    whole = tuple(filter(None, [*pieces, "".join(strings)]))
    return whole[0] if len(whole) == 1 else whole or ""


def checkbox(is_checked: bool) -> str:
    return "☒ " if is_checked else "☐ "


def styled(text: Text, style: Style) -> Text:
    return Styled(text, style) if text and style != PLAIN else text


def inlines(text: Text) -> tuple[Inline, ...]:
    return text if isinstance(text, tuple) else (text,)


def leaves(text: Text) -> Iterator[str | Image | Formula | NoteReference]:
    """The pieces of a text, without the styles and links around them."""
    for piece in inlines(text):
        if isinstance(piece, Styled | Link):
            yield from leaves(piece.text)
        else:
            yield piece


def plain(text: Text) -> str:
    """The characters alone."""
    return text if isinstance(text, str) else "".join(piece for piece in leaves(text) if isinstance(piece, str))


def cut(text: Text, length: int) -> tuple[Text, Text]:
    """What has the first `length` of its characters, and the rest. Both keep their styles and links."""
    if isinstance(text, str):
        return text[:length], text[length:]
    halves: tuple[list[Text], list[Text]] = [], []
    for piece in inlines(text):
        size = len(plain(piece))
        if isinstance(piece, str) or not 0 < length < size:
            parts = cut(piece, max(0, length)) if isinstance(piece, str) else (piece, "") if length > 0 else ("", piece)
        else:
            assert isinstance(piece, Styled | Link)
            head, rest = cut(piece.text, length)
            parts = structs.replace(piece, text=head), structs.replace(piece, text=rest)
        for half, part in zip(halves, parts, strict=True):
            half.append(part)
        length -= size
    return joined(halves[0]), joined(halves[1])


def is_blank(text: Text) -> bool:
    if isinstance(text, str):
        return not text.strip()
    if isinstance(text, tuple):
        return all(map(is_blank, text))
    return isinstance(text, Styled) and is_blank(text.text)


def pages_of(block: Block) -> range:
    further = len(block.page_starts) if isinstance(block, Table) else 0
    return range(block.page, (block.last_page or block.page + further) + 1) if block.page else range(0)


def on_page(block: Block, page: int | None) -> Block:
    return block if page == block.page else structs.replace(block, page=page)


def with_picture_names(blocks: list[Block], names: Mapping[str, str], note_prefix: str = "") -> list[Block]:
    """The blocks with their pictures and notes renamed, for joining parts of a document that were read apart."""

    def renamed(value: Any) -> Any:
        if isinstance(value, Image):
            return Image(names[value.name], value.description)
        if isinstance(value, Note | NoteReference):
            value = structs.replace(value, label=note_prefix + value.label)
        if isinstance(value, _Node):
            return type(value)(**{name: renamed(getattr(value, name)) for name in value.__struct_fields__})
        return type(value)(map(renamed, value)) if type(value) in (list, tuple) else value

    return list(map(renamed, blocks))
