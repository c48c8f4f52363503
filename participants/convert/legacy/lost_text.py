"""Warns of the alt text and the WordArt in a .doc or .ppt file that its parser did not give.

Both are properties of an OfficeArt shape ([MS-ODRAW], section 2.3). They are not added to the output, because a search
for them cannot tell whether the shape is hidden or deleted.
"""

from docsaga.participants.convert import model
from docsaga.participants.convert.context import Context
from docsaga.participants.convert.grids import as_lines
from docsaga.participants.convert.legacy.compound_files import read_streams
from docsaga.participants.convert.legacy.office_art import DESCRIPTION, DRAWING_STREAMS, PICTURE, WORD_ART, shapes_in
from docsaga.participants.convert.notices import WarningCode


def warn_of_lost_text(content: bytes, blocks: list[model.Block], context: Context) -> None:
    streams = read_streams(content, "Data", *DRAWING_STREAMS).values()
    shapes = [shape for stream in streams for shape in shapes_in(stream) if shape.data]
    saved = {
        # Of pictures alone: Office makes up alt text for other shapes, from the text in them.
        "alt text": {shape.string(DESCRIPTION) for shape in shapes if PICTURE in shape.values} - {""},
        "WordArt": {shape.string(WORD_ART) for shape in shapes if not shape.is_hidden} - {""},
    }
    if not any(saved.values()):
        return
    pieces = model.leaves(as_lines(blocks))
    given = " ".join(" ".join(p.description if isinstance(p, model.Image) else model.plain(p) for p in pieces).split())
    context.notices.place = ""
    for what, texts in saved.items():
        if any(" ".join(text.split()) not in given for text in texts):
            context.notices.add(WarningCode.CONTENT_NOT_READ, what)
