"""Carries out a convert command in the child process, and saves the results in the working store.

A command's `item` says what to do:

    None                  Convert the file. For a long PDF, answer only {"parts": [{"first", "last", "size"}, ...]}.
    {"part": a part}      Convert those pages, and answer with references to the saved files.
    {"join": [answers]}   Answer as for a short file, from the parts' answers in order.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from typing import IO

import msgspec

from docsaga.events.commands import Command
from docsaga.events.conversion import Converted
from docsaga.events.values import CHUNKS_SUFFIX, CHUNKS_TYPE, DOCLING_SUFFIX, JSON_TYPE, MARKDOWN_TYPE, File
from docsaga.participants.convert.converter import Converter
from docsaga.participants.convert.error_classification import ConverterError
from docsaga.participants.convert.properties import read_properties
from docsaga.participants.convert.result import Conversion, JoinedConversion, PageRange, Picture
from docsaga.participants.intake.naming import output_name
from docsaga.participants.participant import Result, Work
from docsaga.participants.steps.errors import HandlerError
from docsaga.participants.stores.working import WorkingStore

KEPT_OPEN_SECONDS = 10


class _PartFiles(msgspec.Struct):
    """The answer to a part. The list of its pictures is a file too, since there may be thousands."""

    pages: File
    pictures: File
    properties: File | None = None
    """With the first part, since joining does not open the file."""


class ConvertCommands:
    def __init__(self, converter: Converter, working: WorkingStore, *, hands_over_flushes: bool = False) -> None:
        self._converter, self._working, self._hands_over_flushes = converter, working, hands_over_flushes
        self._original = _LastOriginal(working)

    def perform(self, work: Work) -> Result:
        command, item = work.command, work.command.item or {}
        try:
            with self._working.flushing_once(trusts_folders=True):
                if "join" in item:
                    result = self._join(command, msgspec.convert(item["join"], list[_PartFiles]))
                elif "part" in item:
                    result = self._part(work, PageRange(item["part"]["first"], item["part"]["last"]))
                else:
                    result = self._whole(work)
                return result._replace(unflushed=self._working.hand_over_flushes() if self._hands_over_flushes else ())
        except (ConverterError, HandlerError) as error:  # The traceback goes where `delete` reaches it.
            kept = self._keep(command, "traceback.txt", error.traceback, "text/plain; charset=utf-8")
            raise error.with_traceback_in(self._working.store.location.removeprefix("folder:") + kept.key) from None

    def _whole(self, work: Work) -> Result:
        command = work.command
        with self._working.open(command.document.original) as source:
            outcome = self._converter.convert_or_split(source, command.document.name, work.report)
        if isinstance(outcome, Conversion):
            properties = self._keep_json(command, "properties.json", outcome.properties)
            return self._result(command, outcome, self._keep_pictures(command, outcome.pictures), properties)
        return Result({"parts": [{**pages._asdict(), "size": pages.size} for pages in outcome]})

    def _part(self, work: Work, pages: PageRange) -> Result:
        command = work.command
        with self._original.opened(command.document.original) as source:
            part, pictures = self._converter.convert_range(source, command.document.name, pages, work.report)
            properties = read_properties(source, command.document.name) if pages.first == 1 else None
        listed = msgspec.json.encode(self._keep_pictures(command, pictures))
        files = _PartFiles(
            self._keep(command, "pages.msgpack", msgspec.msgpack.encode(part), "application/msgpack"),
            self._keep(command, "pictures.json", listed, JSON_TYPE),
            self._keep_json(command, "properties.json", properties),
        )
        return Result(msgspec.to_builtins(files))

    def _join(self, command: Command, answers: list[_PartFiles]) -> Result:
        from docsaga.participants.convert.pdf.parts import Part

        parts = [msgspec.msgpack.decode(self._working.read(answer.pages), type=Part) for answer in answers]
        lists = (msgspec.json.decode(self._working.read(answer.pictures), type=list[File]) for answer in answers)
        kept = {file.sha256: file for files in lists for file in files}
        joined = self._converter.join(parts, command.document.name, lambda sha256: self._working.read(kept[sha256]))
        pictures = [msgspec.structs.replace(kept[p.sha256], name=f"pictures/{p.name}") for p in joined.pictures]
        return self._result(command, joined, pictures, answers[0].properties)

    def _result(
        self, command: Command, conversion: Conversion | JoinedConversion, pictures: list[File], properties: File | None
    ) -> Result:
        name, markdown = output_name(command.document.name), conversion.markdown.encode()
        # Alt text is the document's text, so it stays out of the reply.
        descriptions = {f"pictures/{p.name}": p.description for p in conversion.pictures if p.description}
        docling, docling_name = conversion.docling_json, output_name(command.document.name, DOCLING_SUFFIX)
        chunks, chunks_name = conversion.chunks, output_name(command.document.name, CHUNKS_SUFFIX)
        output = Converted(
            self._keep(command, name, markdown, MARKDOWN_TYPE),
            pictures,
            conversion.engine,
            None if chunks is None else self._keep(command, chunks_name, chunks, CHUNKS_TYPE),
            self._keep_json(command, "descriptions.json", descriptions),
            properties,
            None if docling is None else self._keep(command, docling_name, docling, JSON_TYPE),
            conversion.dependencies,
        )
        return Result(msgspec.to_builtins(output), tuple(conversion.warnings))

    def _keep_pictures(self, command: Command, pictures: list[Picture]) -> list[File]:
        return [self._keep(command, f"pictures/{p.name}", p.content, p.content_type) for p in pictures]

    def _keep_json(self, command: Command, name: str, texts: dict[str, str] | None) -> File | None:
        return self._keep(command, name, msgspec.json.encode(texts), JSON_TYPE) if texts else None

    def _keep(self, command: Command, name: str, content: bytes, content_type: str) -> File:
        saga_id, submission = command.saga_id, command.document.submission
        return self._working.keep(saga_id, submission, BytesIO(content), name=name, content_type=content_type)


class _LastOriginal:
    """Keeps a long file open for a moment, so that a process fetches it once and not for each of its parts."""

    def __init__(self, working: WorkingStore) -> None:
        self._working = working
        self._open: dict[str, IO[bytes]] = {}
        """At most one, by its key. Whoever takes it out closes it or puts it back."""
        self._timer = threading.Timer(KEPT_OPEN_SECONDS, self._close)

    @contextmanager
    def opened(self, original: File) -> Iterator[IO[bytes]]:
        self._timer.cancel()
        source = self._open.pop(original.key, None) or self._working.open(original)
        self._close()
        try:
            yield source
        finally:
            self._open[original.key] = source
            self._timer = threading.Timer(KEPT_OPEN_SECONDS, self._close)
            self._timer.daemon = True
            self._timer.start()

    def _close(self) -> None:
        with suppress(KeyError):
            self._open.popitem()[1].close()
