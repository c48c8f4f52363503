"""The `[convert]` table of docsaga.toml."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from docsaga.participants.stores.secret import Secret

GIBIBYTE = 1024**3

Count = Annotated[int, Meta(gt=0, le=2**31 - 1)]
Size = Annotated[int, Meta(gt=0, le=2**53)]


class DoclingServeSettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    api_key: Secret | None = None
    options: dict[str, Any] = {}
    """The server's own options for a conversion, such as `do_ocr`."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", self.url) or self.url.rstrip("/").endswith("/v1"):
            raise ValueError('url must be like "http://gpu:5001", without a password, a query or /v1')


class ConvertSettings(Struct, frozen=True, forbid_unknown_fields=True):
    readers: dict[str, Any] = {}
    """By extension or format, in lower case and without the dot. `readers.py` has the defaults."""
    docling_serve: DoclingServeSettings | None = None
    pdf_engine: Literal["auto", "layout", "basic"] = "auto"
    """`auto` is `layout` where that extra is installed, and else `basic`, which needs no downloaded model."""
    ocr_languages: tuple[str, ...] = ()
    """Tesseract's codes, such as `ukr`. Without any, every installed language is read."""
    hidden: Literal["omit", "include"] = "omit"
    """What becomes of content that a reader of the document does not see."""
    chunks: bool = False
    chunk_characters: Annotated[int, Meta(ge=100, le=10**7)] = 2000
    chunk_tokens: Annotated[int, Meta(ge=32, le=10**6)] | None = None
    """Takes the place of `chunk_characters`. It counts the special tokens that a model adds too."""
    chunk_tokenizer: str | None = None
    """A tokenizer.json, relative to the settings, or a model's name on Hugging Face."""
    docling_json: bool = False

    max_file_bytes: Size = GIBIBYTE
    max_unpacked_bytes: Size = 2 * GIBIBYTE
    max_markup_bytes: Size = 256 * 1024**2
    """The XML of an office file, which takes many times its size in memory. A sheet's is streamed, and not counted."""
    max_pages: Count = 10_000
    """Pages of a PDF or a TIFF, slides of a deck or sheets of a workbook."""
    max_members: Count = 10_000
    """Files in an archive, or messages in a mailbox."""
    max_cells: Count = 20_000_000
    max_pictures: Count = 10_000
    max_picture_pixels: Size = 250_000_000

    timeout_seconds: Annotated[float, Meta(gt=0, le=10**9)] = 1200
    memory_limit_bytes: Size = 8 * GIBIBYTE
    documents_per_process: Count = 1000

    def __post_init__(self) -> None:
        for key, reader in self.readers.items():  # msgspec would not say which entry it refuses.
            if not isinstance(reader, str):
                raise ValueError(f'readers.{key} must be the name of a reader in quotes, such as "text"')
        if (self.chunk_tokens is None) != (self.chunk_tokenizer is None):
            raise ValueError("chunk_tokens and chunk_tokenizer go together. Set both, or neither")
