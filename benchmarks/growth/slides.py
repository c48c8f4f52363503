"""Presentations that are large in one way each."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any

import pptx

from benchmarks.growth.inputs import SENTENCE, photo, saved, sized

WITH_BODY, ONLY_TITLE = 1, 5
"""Layouts."""


def _slide(deck: Any, layout: int = ONLY_TITLE) -> Any:
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.title.text = f"Slide {len(deck.slides)}"
    return slide


def photo_deck(photos: Iterable[BytesIO]) -> bytes:
    deck = pptx.Presentation()
    for picture in photos:
        _slide(deck).shapes.add_picture(picture, 0, 1_500_000, 6_000_000)
    return saved(deck)


@sized(100, "pptx")
def slide_pictures(count: int) -> bytes:
    return photo_deck(map(photo, range(count)))


@sized(50, "pptx")
def slides(count: int) -> bytes:
    """Each has eight bullets and speaker notes."""
    deck = pptx.Presentation()
    for _ in range(count):
        slide = _slide(deck, WITH_BODY)
        slide.placeholders[1].text = "\n".join([SENTENCE] * 8)
        slide.notes_slide.notes_text_frame.text = SENTENCE
    return saved(deck)


@sized(200, "pptx")
def slide_shapes(count: int) -> bytes:
    """All on one slide, in rows of ten."""
    shapes = _slide(deck := pptx.Presentation()).shapes
    shapes.turbo_add_enabled = True
    for number in range(count):
        row, column = divmod(number, 10)
        shapes.add_textbox(column * 900_000, row * 30_000, 800_000, 25_000).text_frame.text = f"Label {number}"
    return saved(deck)


@sized(100, "pptx")
def slide_table_rows(count: int) -> bytes:
    table = _slide(deck := pptx.Presentation()).shapes.add_table(count, 4, 0, 0, 8_000_000, 6_000_000).table
    for number, cell in enumerate(table.iter_cells()):
        cell.text = f"Cell {number}"
    return saved(deck)
