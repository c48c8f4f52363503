"""The `[convert]` table of docsaga.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

GIBIBYTE = 1024**3

Count = Annotated[int, Meta(gt=0)]


class ConvertSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pdf_engine: Literal["auto", "layout", "basic"] = "auto"
    """`auto` is `layout` where that extra is installed, and else `basic`, which needs no downloaded model."""
    ocr_languages: tuple[str, ...] = ()
    """Tesseract's codes, such as `ukr`. Without any, every installed language is read."""

    max_file_bytes: Count = GIBIBYTE
    max_unpacked_bytes: Count = 2 * GIBIBYTE
    max_markup_bytes: Count = 256 * 1024**2
    """The XML of an office file, which takes many times its size in memory. A sheet's is streamed, and not counted."""
    max_pages: Count = 10_000
    """Pages of a PDF, slides of a deck or sheets of a workbook."""
    max_cells: Count = 20_000_000
    max_pictures: Count = 10_000
    max_picture_pixels: Count = 250_000_000

    timeout_seconds: Annotated[float, Meta(gt=0)] = 1200
    memory_limit_bytes: Count = 8 * GIBIBYTE
    documents_per_process: Count = 1000
