"""The `[convert]` table of docsaga.toml."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

GIBIBYTE = 1024**3

Count = Annotated[int, Meta(gt=0, le=2**31 - 1)]
Size = Annotated[int, Meta(gt=0, le=2**53)]


class ConvertSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pdf_engine: Literal["auto", "layout", "basic"] = "auto"
    """`auto` is `layout` where that extra is installed, and else `basic`, which needs no downloaded model."""
    ocr_languages: tuple[str, ...] = ()
    """Tesseract's codes, such as `ukr`. Without any, every installed language is read."""
    hidden: Literal["omit", "include"] = "omit"
    """What becomes of content that a reader of the document does not see."""
    chunks: bool = False
    chunk_characters: Annotated[int, Meta(ge=100, le=10**7)] = 2000

    max_file_bytes: Size = GIBIBYTE
    max_unpacked_bytes: Size = 2 * GIBIBYTE
    max_markup_bytes: Size = 256 * 1024**2
    """The XML of an office file, which takes many times its size in memory. A sheet's is streamed, and not counted."""
    max_pages: Count = 10_000
    """Pages of a PDF or a TIFF, slides of a deck or sheets of a workbook."""
    max_cells: Count = 20_000_000
    max_pictures: Count = 10_000
    max_picture_pixels: Size = 250_000_000

    timeout_seconds: Annotated[float, Meta(gt=0, le=10**9)] = 1200
    memory_limit_bytes: Size = 8 * GIBIBYTE
    documents_per_process: Count = 1000
