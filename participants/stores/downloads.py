"""Copies an object out of a service: checks it against its length and digest, and undoes its `Content-Encoding`."""

import hashlib
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, NamedTuple

from docsaga.participants.errors import PermanentError, TransientError, UnhealthyError
from docsaga.participants.stores.interface import Entry, conflict, is_valid_key

UNDECODABLE = "undecodable"

_GZIP_MAGIC = b"\x1f\x8b"
_COMPRESSIONS = ("gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress")
"""Other values of the header, such as `aws-chunked` or a mistaken `utf-8`, leave the bytes as they are."""
_INPUT_BYTES = 2**14
"""zlib copies the unread input at the end of each gzip member, so it is given little at a time."""
_OUTPUT_BYTES = 2**18
"""The most that is inflated before the sink, which may have a size limit, sees it."""


class Download(NamedTuple):
    """An object's bytes as they are stored, and what the service says of them."""

    chunks: Iterator[bytes]
    size: int | None
    md5: bytes | None = None
    encoding: str = ""
    etag: str = ""
    is_md5: Callable[[], bool] = lambda: True
    """Whether `md5` really is one. It is asked only after a mismatch, since it may send a request."""
    remedy: str = ""
    """Another sentence for the message about a mismatch."""


def copy_download(download: Download, sink: IO[bytes], key: str, setting: str, listed: Entry | None = None) -> bool:
    """Returns False if the object is not the one that was `listed`. After an error, the sink's content is not valid."""
    is_listed = listed is not None and listed.etag.strip('"') == download.etag.removeprefix("W/").strip('"')
    # A weak ETag is that of bytes which the service has transcoded, so it says nothing about the listed ones.
    is_comparable = listed and listed.etag and download.etag and not download.etag.startswith("W/")
    is_replaced = bool(is_comparable and not is_listed)
    if listed and not (is_listed or is_valid_key(key)):
        raise conflict(key)  # Something on the way may have resolved the key to another object's.
    size = listed.size if listed and is_comparable and not is_replaced else download.size
    stored = _checked(download._replace(size=size), key, setting)
    for chunk in _decoded(stored, download.encoding, key, setting):
        _write(chunk, sink)
    return not is_replaced


def _checked(download: Download, key: str, setting: str) -> Iterator[bytes]:
    size, md5 = 0, hashlib.md5(usedforsecurity=False)
    for chunk in download.chunks:
        size += len(chunk)
        if download.md5:
            md5.update(chunk)
        yield chunk
    if download.size not in (None, size):
        message = f"The service at {setting} sent {size:,} bytes of {key}, which has {download.size:,}."
        raise TransientError("damaged", message, acted=False)
    if download.md5 and md5.digest() != download.md5 and download.is_md5():
        message = f"What the service at {setting} sent of {key} does not match its MD5. If that lasts, upload it again."
        raise TransientError("damaged", f"{message} {download.remedy}".rstrip(), acted=False)


def _decoded(stored: Iterator[bytes], encoding: str, key: str, setting: str) -> Iterator[bytes]:
    compressions = [name for each in encoding.lower().split(",") if (name := each.strip()) in _COMPRESSIONS]
    if not compressions:
        yield from stored
        return
    if compressions not in (["gzip"], ["x-gzip"], ["deflate"]):
        raise _undecodable(key, setting, f"the Content-Encoding {', '.join(compressions)}, which docsaga cannot undo")
    start = b""
    while len(start) < len(_GZIP_MAGIC) and (chunk := next(stored, None)) is not None:
        start += chunk
    whole = chain([start], stored)
    if start.startswith(_GZIP_MAGIC):
        window_bits = 16 + zlib.MAX_WBITS
    elif compressions == ["deflate"] and start:
        has_header = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start[:2]) % 31 == 0
        window_bits = zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS
    else:
        yield from whole  # Upload tools set the header on a whole folder, whatever is in it.
        return
    try:
        yield from _inflated(whole, window_bits)
    except zlib.error:
        for _ in stored:  # Raises if the damage was done on the way, which another attempt may avoid.
            pass
        raise _undecodable(key, setting, f"{compressions[0]} content that is damaged or cut short") from None


def _inflated(chunks: Iterator[bytes], window_bits: int) -> Iterator[bytes]:
    """Of every member, since gzip files that are joined are one file. Zeros may follow a member."""
    member = zlib.decompressobj(window_bits)
    for data in (chunk[at : at + _INPUT_BYTES] for chunk in chunks for at in range(0, len(chunk), _INPUT_BYTES)):
        while data := data.lstrip(b"\0") if member.eof else data:
            member = zlib.decompressobj(window_bits) if member.eof else member
            while not member.eof and (inflated := member.decompress(data, _OUTPUT_BYTES)):
                yield inflated
                data = member.unconsumed_tail
            data = member.unused_data
    if not member.eof:
        raise zlib.error


def _undecodable(key: str, setting: str, what: str) -> PermanentError:
    return PermanentError(UNDECODABLE, f"{key} in {setting} has {what}. Upload it again, plain or with gzip.", False)


def _write(chunk: bytes, sink: IO[bytes]) -> None:
    """A full local disk is reported as such, and not as a network error."""
    try:
        sink.write(chunk)
    except OSError as error:
        message = f"A download could not be saved on this machine: {error.strerror}. Check its temporary folder."
        raise UnhealthyError("unavailable", message, acted=False) from None
