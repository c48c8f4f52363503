"""Warns of the alt text of pictures in a .doc or .ppt file that its parser did not give.

Both store it as a property of an OfficeArt shape ([MS-ODRAW], section 2.3.4.2). It is not added to the output,
because a search for it cannot tell whether its shape is hidden or deleted.
"""

from collections.abc import Iterator

from docsaga.participants.convert import model
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.legacy.compound_files import open_container
from docsaga.participants.convert.legacy.office_art import DESCRIPTION, picture_shapes
from docsaga.participants.convert.notices import WarningCode

STREAMS = ("Data", "0Table", "1Table", "PowerPoint Document")


def warn_of_lost_alt_text(content: bytes, blocks: list[model.Block], context: Context) -> None:
    with open_container(content) as container:
        streams = [container.openstream(name).read() for name in STREAMS if container.exists(name)]
    if not (saved := {text for stream in streams for text in _descriptions(stream)}):
        return
    pieces = model.leaves(as_lines(blocks))
    given = " ".join(" ".join(p.description if isinstance(p, model.Image) else model.plain(p) for p in pieces).split())
    if any(text not in given for text in saved):
        context.notices.place = ""
        context.notices.add(WarningCode.CONTENT_NOT_READ, "alt text")


def _descriptions(stream: bytes) -> Iterator[str]:
    """Of pictures alone: Office makes up alt text for other shapes, from the text in them."""
    for shape in picture_shapes(stream):
        if DESCRIPTION in shape.data:
            yield " ".join(shape.string(DESCRIPTION).split())
