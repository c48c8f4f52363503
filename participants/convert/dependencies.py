"""What a conversion can depend on, and the value that each of those things has now.

A conversion records the ones that shaped its output, and is outdated once one of them has another value.
It imports no parser, so that a client can ask it too.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec

from msgspec.structs import asdict

from docsaga.events.conversion import Dependencies
from docsaga.participants.convert import formats, readers
from docsaga.participants.convert.formats import Format
from docsaga.participants.convert.pdf.ocr import installation
from docsaga.participants.convert.readers import Choice, Readers
from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import WorkError

CONVERTER_VERSION = 3
"""Raise it with a release that changes what all readers share. For one reader, raise the `version` of its entry."""

HIDDEN, PDF_ENGINE, OCR = "hidden", "pdf_engine", "ocr"
LIBRARIES = {
    "docling": "docling-slim",
    "pdfium": "pypdfium2",
    **{name: name for name in ("lxml", "markdown-it-py", "firecrawl-anydoc", "xlrd", "office-oxide")},
    **{name: name for name in ("msdoc2docx", "ppt2pptx", "python-oxmsg", "rapidocr")},
}
"""By the first word of an engine's name, its distribution."""
TESSERACT = "tesseract"
OF_AN_UNKNOWN_CONVERTER = Dependencies((("converter", "unknown"),))

_ALWAYS = ("converter", "chunks", "docling_json")
_EVERY_READER = "readers"
_OPERATIONAL = ("timeout_seconds", "memory_limit_bytes", "documents_per_process")
_EXTENSION = re.compile(r"\.(?!\d+$)\w{1,12}")
"""Anything else after a name's last dot is part of the name, or a serial number."""
_MAX_EXTENSIONS = 40
"""An archive with more kinds of member depends on all of `[convert.readers]`, so that its record stays short."""
_DIGEST_DIGITS = 12
"""Hexadecimal. Two settings of one home do not share so many by chance."""


def fingerprints(settings: ConvertSettings) -> tuple[str, str]:
    """Of all the settings that can decide some output, and of those that can decide whether there is one."""
    changed = sorted(_changed(settings).items())
    return _digest((CONVERTER_VERSION, [each for each in changed if each[0] not in _OPERATIONAL])), _digest(changed)


def settings_values(settings: ConvertSettings) -> dict[str, str]:
    """Defaults are left out, so that a release can add a setting without outdating anything."""
    values = {name: str(value) for name, value in _changed(settings).items() if name.startswith(("max_", HIDDEN))}
    values["converter"] = str(CONVERTER_VERSION)
    if settings.chunks:
        tokens = settings.chunk_tokens and f"{settings.chunk_tokens} {_digest(settings.chunk_tokenizer)}"
        values["chunks"] = tokens or str(settings.chunk_characters)
    if settings.docling_json:
        values["docling_json"] = "true"
    if settings.docling_serve and settings.docling_serve.options:
        values[readers.DOCLING_SERVE] = _digest(sorted(settings.docling_serve.options.items()))
    return values | dict(_reader_values(settings))


def engine_values(
    settings: ConvertSettings, *, with_versions: bool, only: Collection[str] | None = None
) -> dict[str, str]:
    """Of this machine. One that lacks Tesseract or the layout engine says nothing about what those have read.

    `only` names the engines to ask about, since it takes a while to start Tesseract or look up a version.
    """
    names = {PDF_ENGINE, OCR, *((TESSERACT, *LIBRARIES) if with_versions else ())}
    names = names if only is None else names.intersection(only)
    values = {}
    if PDF_ENGINE in names and (settings.pdf_engine == "basic" or wants_layout(settings)):
        values[PDF_ENGINE] = "basic" if settings.pdf_engine == "basic" else "layout"
    with suppress(WorkError):  # Tesseract cannot be started.
        if names & {OCR, TESSERACT} and (languages := settings.ocr_languages or installation.languages()):
            values |= {OCR: "+".join(languages)} if OCR in names else {}
            values |= {TESSERACT: installation.version()} if TESSERACT in names else {}
    return values | _versions(name for name in LIBRARIES if name in names)


def of_file(name: str, found: Format, *, is_inner: bool) -> dict[str, str]:
    """For `Notices.used`: what decides who reads a file, and for one inside another whether it is taken."""
    kind, extension = readers.kind_of(found), formats.extension_of(name)
    if kind not in readers.DEFAULTS:
        return {f"keys {_kind_of_ending(extension)}": ""}
    is_usual = kind == _promised(extension) and (extension in readers.DOCUMENT_EXTENSIONS or not is_inner)
    return {_format_name(kind): "", f"{'extension' if is_usual else 'keys'} {_kind_of_ending(extension)}": ""}


def recorded(values: Mapping[str, str], used: Mapping[str, str], engine: str) -> Dependencies:
    """Of a conversion, from `settings_values`, `Notices.used`, and the names and versions of what has read it."""
    names = {*_ALWAYS, *used} - {PDF_ENGINE, OCR}
    by_extension = {name for name in names if name.startswith(("extension ", "keys "))}
    if len(by_extension) > _MAX_EXTENSIONS:
        names = {*names, _EVERY_READER} - by_extension
    versions = dict(part.partition(" ")[::2] for part in engine.split(" + "))
    engines = _versions(versions.keys() & LIBRARIES)
    if TESSERACT in versions:
        engines[TESSERACT] = versions[TESSERACT]
    engines |= {name: used[name] for name in (PDF_ENGINE, OCR) if name in used}
    return Dependencies(tuple((name, values.get(name, "")) for name in sorted(names)), tuple(sorted(engines.items())))


def wants_layout(settings: ConvertSettings) -> bool:
    """Whether PDFs are read with Docling's models."""
    return settings.pdf_engine == "layout" or (settings.pdf_engine == "auto" and bool(find_spec("docling_ibm_models")))


def _reader_values(settings: ConvertSettings) -> Iterator[tuple[str, str]]:
    """`format` is who reads a format, `extension` any exception for an extension, and `keys` its lines as they are."""
    table = Readers(settings.readers)

    def reader(name: str, kind: Format) -> str:
        return _described(table.choose(name, kind), kind)

    yield from ((_format_name(kind), value) for kind in readers.DEFAULTS if (value := reader("", kind)))
    by_ending: dict[str, list[tuple[str, str]]] = {}
    for key, chosen in settings.readers.items():
        if key != readers.EVERY_FORMAT:
            by_ending.setdefault(_kind_of_ending(formats.extension_of(f".{key}")), []).append((key, chosen))
    for ending, lines in by_ending.items():
        yield f"keys {ending}", _digest(lines)
        kinds = ((key, _promised(formats.extension_of(f".{key}"))) for key, _ in lines)
        choices = ((key, reader(f".{key}", kind), reader("", kind)) for key, kind in kinds)
        if exceptions := [(key, own) for key, own, usual in choices if own != usual]:
            yield f"extension {ending}", _digest(exceptions)
    if settings.readers:
        yield _EVERY_READER, _digest(sorted(settings.readers.items()))


def _described(choice: Choice | None, kind: Format) -> str:
    """Nothing for the first version of the format's default reader."""
    if choice is None:
        return ""
    if choice.entry.version > 1:
        return f"{choice.reader} {choice.entry.version}"
    return "" if choice.reader == readers.DEFAULTS[kind].reader else choice.reader


def _format_name(kind: Format) -> str:
    return f"format {kind.name or 'text'}"


def _promised(extension: str) -> Format:
    return formats.BY_EXTENSION.get(extension, formats.OTHER_TEXT)


def _kind_of_ending(extension: str) -> str:
    return extension if _EXTENSION.fullmatch(extension) else "other"


def _changed(settings: ConvertSettings) -> dict[str, object]:
    defaults = asdict(ConvertSettings())
    return {name: value for name, value in asdict(settings).items() if value != defaults[name]}


def _versions(engines: Iterable[str]) -> dict[str, str]:
    return {engine: version for engine in engines if (version := version_of(LIBRARIES[engine]))}


@cache
def version_of(distribution: str) -> str | None:
    """None if it is not installed."""
    from importlib.metadata import PackageNotFoundError, version

    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:_DIGEST_DIGITS]
