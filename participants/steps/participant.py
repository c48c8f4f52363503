"""The participant for a step whose handler is a Python function."""

from functools import partial

from docsaga.events.plans import Code
from docsaga.participants.errors import TransientError
from docsaga.participants.participant import Result, Work
from docsaga.participants.runtime.children import ChildLostError, Children, Limits
from docsaga.participants.steps.handlers import build
from docsaga.participants.stores.settings import StoreSettings
from docsaga.participants.stores.working import WorkingStore

_COMMANDS_A_PROCESS = 10_000


class StepParticipant:
    def __init__(self, code: Code, working: WorkingStore, working_settings: StoreSettings) -> None:
        self._code, self._working = code, working
        limits = Limits(code.memory_limit_bytes, _COMMANDS_A_PROCESS)
        self._children = Children(partial(build, code, working_settings), limits, show_output=True)

    def perform(self, work: Work) -> Result:
        try:
            return self._children.perform(work)
        except ChildLostError as lost:
            causes = {
                "timeout": f"took over {work.command.timeout_seconds:g} s. Fix it, or raise its timeout_seconds",
                "memory": f"used over {self._code.memory_limit_bytes:,} bytes. Fix it, or raise memory_limit_bytes",
                "crashed": f"ended its process ({lost.detail}). Fix it",
            }
            raise TransientError(lost.fate, f'Step "{work.command.step}" {causes[lost.fate]}, then retry.') from None

    def check(self) -> None:
        self._working.check()
        self._children.check()

    def close(self) -> None:
        self._children.close()
