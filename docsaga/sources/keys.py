"""A mirrored file's id, and its key in each kind of store: as close to its path as the store allows."""

import re
import unicodedata
from itertools import islice, product
from pathlib import PurePosixPath

from docsaga.events.values import TEXT_SUFFIXES
from docsaga.participants.intake.naming import as_text, cut, digest, document_id, document_name
from docsaga.participants.stores.interface import MAX_KEY_BYTES, MAX_SEGMENT_BYTES, RESERVED_PREFIX

_OUR_SUFFIXES = (*TEXT_SUFFIXES, ".pictures")
_MAX_NAME_BYTES = MAX_SEGMENT_BYTES - max(map(len, _OUR_SUFFIXES))
_MAX_STEM_BYTES = MAX_KEY_BYTES - len(".pictures/9999999-9999999/99999.jpeg")
_TAG_LENGTH = 8
_NOWHERE = re.compile("[\\x00-\\x1f\\x7f-\\x9f\\\\\ufffe\uffff]")
_TAGGED = re.compile(rf"(.*)~([0-9a-f]{{{_TAG_LENGTH}}})(\.[^.]*)?", re.DOTALL)
_MAX_SPELLINGS = 256
"""Enough for a name with eight underscores. Past that, as with any hash that collides, the second path is refused."""
_NO_FOLDERS = ("", ".", "..")
"""A bucket's key may have these parts, and no folder can be called so."""
_NOT_ON_WINDOWS = re.compile(r'[:*?"<>|]')


def path_text(path: str) -> str:
    """A path as the log holds it. Bytes that are not UTF-8 are escaped, in a way that keeps two paths apart."""
    if path.isascii() and "\\x" not in path:
        return path
    return as_text(path.replace("\\", "\\\\")) if "\\x" in as_text(path) else path


def raw_path(text: str) -> str:
    """The path that `path_text` made this of."""
    if "\\x" not in text:
        return text
    return re.sub(
        r"\\(?:\\|x([89a-f][0-9a-f]))", lambda match: chr(0xDC00 + int(match[1], 16)) if match[1] else "\\", text
    )


def is_path_text(text: str) -> bool:
    """Whether `path_text` could have given it."""
    return not re.search("[\0\ud800-\udfff]", text) and path_text(raw_path(text)) == text


def mirrored_id(source_key: str, path: str) -> str:
    return document_id(document_name(path), f"{source_key}\0{path}", "sync")


def folded(path: str) -> str:
    """Equal for paths that Windows or macOS treat as the same."""
    return unicodedata.normalize("NFC", path).casefold()


def stem_for(path: str, prefix: str, location: str, *, like_windows: bool = False, collides: bool = False) -> str:
    """The Markdown's key without `.md`. A name that must change gets a hash of the true one, so that none collide.

    `like_windows` is for a folder that ignores case or forbids characters, and `collides` for a path that is the
    same there as another.
    """
    *folders, name = path.split("/")
    no_last_dot = like_windows or location.startswith("azure:")
    parts = []
    for folder in folders:
        # `a.docx.md/` would be where the Markdown of `a.docx` goes.
        must_change = folder.lower().endswith(_OUR_SUFFIXES) or (no_last_dot and folder.endswith((".", " ")))
        if folder in _NO_FOLDERS:
            parts.append(f"_~{digest(folder)[:_TAG_LENGTH]}")
        else:
            parts.append(_fitted(folder, MAX_SEGMENT_BYTES, like_windows, folder if must_change else None))
    parts.append(_fitted(name, _MAX_NAME_BYTES, like_windows, path if collides else None, keeps_extension=True))
    if location.startswith("couchdb:") and not prefix and parts[0].startswith("_"):
        parts[0] = _fitted(f"-{parts[0]}", _MAX_NAME_BYTES, False, parts[0])
    stem = prefix + "/".join(parts)
    if (excess := len(stem.encode()) - _MAX_STEM_BYTES) > 0:
        folder = "/".join(parts[:-1])
        start = cut(folder, len(folder.encode()) - excess - _TAG_LENGTH - 2)
        stem = f"{prefix}{start.rpartition('/')[0]}/~{digest(*folders)[:_TAG_LENGTH]}/{parts[-1]}"
    return stem


def _fitted(name: str, max_bytes: int, like_windows: bool, tag_of: str | None, *, keeps_extension: bool = False) -> str:
    clean = _NOWHERE.sub("_", _NOT_ON_WINDOWS.sub("_", name) if like_windows else name)
    clean = f"_{clean}" if clean.startswith(RESERVED_PREFIX) else clean
    is_plain = clean == name and not ("~" in name and _is_changed_name(name))
    if is_plain and tag_of is None and len(name.encode()) <= max_bytes:
        return name
    extension = PurePosixPath(clean).suffix[:12] if keeps_extension else ""
    ending = f"~{digest(tag_of or name)[:_TAG_LENGTH]}{extension}"
    return cut(clean.removesuffix(extension), max_bytes - len(ending.encode())) + ending


def _is_changed_name(name: str) -> bool:
    """Whether its hash shows that another name is changed to this one. One that only has that shape stays as it is."""
    if "_" not in name or not (match := _TAGGED.fullmatch(name)):
        return False
    start, tag, extension = match.groups("")
    clean = start + extension
    spellings = islice(product(*("_\\" if each == "_" else each for each in clean)), _MAX_SPELLINGS)
    # A name that may not start as it does gets one more character in front.
    return any(digest(each).startswith(tag) for each in (*_NO_FOLDERS, clean[1:], *map("".join, spellings)))
