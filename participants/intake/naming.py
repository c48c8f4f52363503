"""Names and ids that work in every store, whatever the file was called."""

import hashlib
import re
import unicodedata
from pathlib import PurePosixPath

from anyascii import anyascii

from docsaga.events.values import ID_PATTERN
from docsaga.participants.stores.interface import MAX_SEGMENT_BYTES

_MAX_SLUG_LENGTH = 60
_MAX_NAME_BYTES = 1024
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# Windows and its shares refuse these, and Azure reads a backslash as a slash.
_UNPORTABLE = re.compile(r'[\\/:*?"<>|]')


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None


def as_text(path: str) -> str:
    """A file name that is not UTF-8 reaches Python with surrogates, which no database or broker takes."""
    return path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def document_name(given: str) -> str:
    """The last part of a path, the same from every system: macOS decomposes accents, and others do not."""
    name = unicodedata.normalize("NFC", _UNPRINTABLE.sub("_", as_text(given).rpartition("/")[2]))
    return cut(name, _MAX_NAME_BYTES) or "document"


def document_id(name: str, sha256: str, pipeline: str, owner: str | None = None) -> str:
    """An owner's ids are its own, so that it cannot learn that someone else has submitted the same file."""
    slug = re.sub("[^a-z0-9]+", "-", anyascii(name).lower()).strip("-")[:_MAX_SLUG_LENGTH].rstrip("-")
    return f"{slug or 'document'}-{digest(name, sha256, pipeline, *filter(None, [owner]))}"


def looks_derived(given_id: str) -> bool:
    """Whether `document_id` could have given it."""
    return re.fullmatch(".+-[0-9a-f]{16}", given_id) is not None


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:16]


def output_name(name: str, suffix: str = ".md") -> str:
    stem = _UNPORTABLE.sub("_", PurePosixPath(name).stem) or "document"
    return cut(stem, MAX_SEGMENT_BYTES - len(suffix)) + suffix


def cut(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")
