"""The convert participant: it runs the converter in child processes, and saves the results in the working store."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from importlib import import_module

from docsaga.participants.convert.settings import ConvertSettings
from docsaga.participants.errors import PermanentError, RefusedError, TransientError, UnhealthyError, WorkError
from docsaga.participants.participant import Result, Work
from docsaga.participants.runtime.children import Child, ChildLostError, Children, Limits, Performer
from docsaga.participants.runtime.sizing import processes_that_fit
from docsaga.participants.stores.opening import open_store
from docsaga.participants.stores.settings import StoreSettings
from docsaga.participants.stores.working import WorkingStore

_USUAL_MEMORY_BYTES = 2 * 2**30
"""What is set aside for each process. Few documents come near it."""
_started_early: list[Child] = []
"""Any that no participant takes end with this process."""


class ConvertParticipant:
    def __init__(
        self, settings: ConvertSettings, working: WorkingStore, working_settings: StoreSettings, folder: str = "."
    ) -> None:
        """`folder` is that of the settings."""
        self._settings, self._working = settings, working
        limits = Limits(settings.memory_limit_bytes, settings.documents_per_process)
        # Parsers print pieces of the document in their error messages.
        build = partial(_build, settings, working_settings, folder)
        self._children = Children(build, limits, show_output=False, spares=_started_early)

    def perform(self, work: Work) -> Result:
        try:
            result = self._children.perform(work)
        except ChildLostError as lost:
            raise self._explain(lost, work) from None
        if result.unflushed:
            work.step_aside()  # The child is free for the next document.
            self._working.flush(result.unflushed)
        return result._replace(unflushed=())

    def _explain(self, lost: ChildLostError, work: Work) -> WorkError:
        name = work.command.document.name
        if lost.fate == "timeout":
            # The machine may only have been busy, so the file is not marked as unconvertible.
            message = f"{name} took over {work.command.timeout_seconds:g} s to convert."
            return PermanentError("timeout", f"{message} Split it, or raise convert.timeout_seconds and retry.")
        if lost.fate == "memory":
            message = f"{name} needs over {self._settings.memory_limit_bytes / 2**20:.0f} MiB of memory to convert."
            return RefusedError("too_large", f"{message} Split it, or raise convert.memory_limit_bytes and retry.")
        message = f"The converter crashed on {name} ({lost.detail})."
        return TransientError(
            "crashed", f"{message} Check that the machine has enough memory, or save a new copy and submit that."
        )

    def check(self) -> None:
        self._working.check()
        self._children.check()

    def close(self) -> None:
        self._children.close()


def converter_count(settings: ConvertSettings) -> int:
    return processes_that_fit(min(_USUAL_MEMORY_BYTES, settings.memory_limit_bytes))


def start_spare_converter() -> None:
    """Before the settings or the files are known."""
    with suppress(UnhealthyError):
        if processes_that_fit(_USUAL_MEMORY_BYTES) > 1:
            _started_early.append(child := Child(show_output=False))
            child.warm_up(partial(_warm_up, with_docling=False))


def start_converters_early(settings: ConvertSettings, names: Collection[str]) -> None:
    """For the files with these names. Docling takes longer to import than most files take to convert."""
    presentations = 0 if settings.readers else sum(name.lower().endswith(".pptx") for name in names)
    with suppress(UnhealthyError):
        for number in range(min(len(names), converter_count(settings))):
            if number == len(_started_early):
                _started_early.append(Child(show_output=False))
            _started_early[number].warm_up(partial(_warm_up, with_docling=number < presentations))


def _warm_up(*, with_docling: bool) -> None:
    """Runs in the child."""
    from docsaga.participants.convert.converter import configure_process

    configure_process()
    for module in ("commands", *(["office.powerpoint.reader"] if with_docling else [])):
        import_module(f"{__package__}.{module}")


def _build(settings: ConvertSettings, working_settings: StoreSettings, folder: str = ".") -> Performer:
    """Runs in the child, which is the only process that imports parsers."""
    from docsaga.participants.convert.commands import ConvertCommands
    from docsaga.participants.convert.converter import Converter

    if settings.readers or settings.chunk_tokenizer:
        os.chdir(folder)  # The files that the settings name are relative to it.
    working = WorkingStore(open_store(working_settings, setting="working"))
    return ConvertCommands(Converter(settings), working, hands_over_flushes=True).perform
