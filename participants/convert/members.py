"""Makes the files inside a file part of its document: a mail's attachments, and the members of an archive."""

from collections.abc import Callable
from itertools import groupby
from typing import IO

from msgspec import structs

from docsaga.participants.convert import markdown, model
from docsaga.participants.convert.context import Contents, Context, FileContext, ReadResult, Usage, engine_name
from docsaga.participants.convert.error_classification import is_damage
from docsaga.participants.convert.input_errors import InputError, NotTakenError, corrupt
from docsaga.participants.convert.model import Block, Heading
from docsaga.participants.convert.notices import WarningCode
from docsaga.participants.errors import PermanentError

MAX_DEPTH = 3
"""A file in an archive in a mail in a mailbox is still converted."""
NAME_CHARACTERS = 100
"""Of a name in a warning."""


class Members:
    """Gathers the members of an archive or a mailbox, each under its heading."""

    def __init__(self, context: FileContext) -> None:
        self._context = context
        self._blocks: list[Block] = []
        self._engines = dict.fromkeys([engine_name("docsaga")])
        self._count = 0
        self._first_fault: InputError | PermanentError | None = None

    def add(self, name: str, unpack: Callable[[], IO[bytes]], file_name: str = "") -> None:
        """A member with a `file_name` has no real name, so its own title is its heading."""
        context = self._context

        def read() -> Contents:
            with unpack() as source:
                return context.read_inner(source, file_name or name.rpartition("/")[2], context)

        try:
            contents = read_nested(read, context)
        except (InputError, PermanentError) as error:
            if isinstance(error, InputError) and error.code == "too_large":
                raise
            if not isinstance(error, NotTakenError):
                self._first_fault = self._first_fault or _of_the_whole(name, error)
            context.notices.add(WarningCode.MEMBER_LEFT_OUT, left_out(name, error))
            return
        self._count += 1
        self._engines |= dict.fromkeys(contents.engine.split(" + "))
        blocks = merged(contents, context, short_name(name), f"member-{self._count}-")
        name = _as_text(name)
        if file_name and blocks and isinstance(title := blocks[0], Heading) and not model.is_blank(title.text):
            self._blocks += [Heading(title.text, 1, name), *(_inside(block, name, 0) for block in blocks[1:])]
        else:
            self._blocks += [Heading(name, 1, name), *(_inside(block, name, 1) for block in blocks)]

    def result(self) -> ReadResult:
        """Fails if faults have left nothing, so that a mirror keeps what it had."""
        if self._first_fault and not self._count:
            raise self._first_fault
        return self._blocks, " + ".join(self._engines)


def _of_the_whole(name: str, error: InputError | PermanentError) -> InputError | PermanentError:
    """A member's error, as that of an archive which has nothing else."""
    if isinstance(error, PermanentError):
        return error
    reason = f"has no member that can be read: {short_name(name)} {error.reason}"
    return InputError(error.code, reason, summary=error.summary)


def _inside(block: Block, member: str, levels: int) -> Block:
    if not isinstance(block, Heading):
        return block
    return structs.replace(block, level=block.level + levels, member=block.member and f"{member}/{block.member}")


def _as_text(name: str) -> str:
    return markdown.one_line(markdown.printable(name)) or "unnamed"


def short_name(name: str) -> str:
    return _as_text(name)[-NAME_CHARACTERS:]


def left_out(name: str, error: InputError | PermanentError) -> str:
    """For a warning. A reader's own message stays out of it, since that may quote the file."""
    summary = error.summary if isinstance(error, InputError) else f"was refused by its reader as {error.code}"
    return f"{short_name(name)} {summary}"


def read_nested(read: Callable[[], Contents], outer: FileContext) -> Contents:
    """Raises `InputError` for any fault of the inner file, and `PermanentError` if its reader refuses it."""
    if outer.depth >= MAX_DEPTH:
        reason = "is nested too deeply. Unpack it and submit that."
        raise InputError("unsupported", reason, summary="is nested too deeply")
    before = outer.usage.snapshot()
    try:
        return read()
    except InputError as error:
        if error.limit:  # A mail only leaves the attachment out, and goes on with the next.
            outer.notices.depends_on(error.limit)
            outer.usage.restore(before)
        raise
    except Exception as error:
        if is_damage(error):
            raise corrupt() from None
        raise


def count(blocks: list[Block], usage: Usage) -> None:
    """Each file is held to the limits as it is read, and here all of them together."""
    pages = (page for block in blocks for page in model.pages_of(block))
    usage.add("max_pages", max(pages, default=0), "pages")
    rows = (row for block in blocks if isinstance(block, model.Table) for row in block.rows)
    usage.add("max_cells", sum(map(len, rows)), "cells")


def merged(contents: Contents, outer: Context, place: str, note_prefix: str) -> list[Block]:
    """An inner file's blocks, once its pictures and warnings are the outer file's. `place` names it in warnings."""
    names = {}
    for _, group in groupby(contents.pictures, lambda picture: picture.name.partition(".")[0]):
        versions = list(group)
        original = versions[0]
        extension = original.name.partition(".")[2]
        names[versions[-1].name] = outer.pictures.keep(original.content, original.description, extension)
    outer.notices.extend(
        [(code, f"{own} in {place}" if own else place, times) for code, own, times in contents.notices.occurrences()]
    )
    return model.with_picture_names(contents.blocks, names, note_prefix)
