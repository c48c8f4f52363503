"""An upload worker's destination: its store, and the mark that the store must have."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from docsaga.participants.errors import UNMARKED, UnhealthyError
from docsaga.participants.stores import marks
from docsaga.participants.stores.folder import FolderStore, checking_mark
from docsaga.participants.stores.interface import Store


class Place:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.mark: str | None = None
        """From the latest command that named one, or else the one that was found there."""
        self._folder = marks.folder_of(store.location)
        self._is_prepared = self._is_verified = self._must_exist = False

    @contextmanager
    def present(self, mark: str | None, sample: Sequence[str], *, may_be_new: bool) -> Iterator[Store]:
        """Gives the store for one command. Raises `UnhealthyError` if the place is not there, or goes meanwhile."""
        if mark and mark != self.mark:
            self.mark, self._is_verified = mark, False
        if self.mark is None:
            self._find_mark(sample, may_be_new)
        elif (self._folder or not self._is_verified) and not isinstance(self.store, FolderStore):
            self._verify()  # A folder store does that as it is opened.
        store = self._checked_store()
        with store.opened() if isinstance(store, FolderStore) else nullcontext(store) as store:
            try:
                yield store
            except UnhealthyError as error:
                if error.code != UNMARKED:
                    raise
                # The command may have written something before the drive went.
                raise UnhealthyError(error.code, error.message, True) from None

    def check(self) -> None:
        """A folder is made only for a command, since a worker cannot know whether the log has used it before."""
        if self.mark:
            self._verify()
        elif marks.is_missing_folder(self.store) and not self._must_exist:
            return
        store = self._checked_store()
        if not self._is_prepared:
            store.prepare()
            self._is_prepared = True
        store.check()

    def _checked_store(self) -> Store:
        return checking_mark(self.store, self.mark) if self.mark else self.store

    def _verify(self) -> None:
        assert self.mark is not None
        marks.require_mark(self.store, self.mark)
        self._is_verified = True

    def _find_mark(self, sample: Sequence[str], may_be_new: bool) -> None:
        """The log knows no mark before its first delivery there, nor for what format 1 delivered."""
        marks.require_sample(self.store, sample)
        is_bare = self._folder and not may_be_new and not marks.read_mark(self.store)
        if self._folder and is_bare and (marks.is_missing_folder(self.store) or _is_empty(self._folder)):
            raise marks.not_there(self.store.location)
        self._must_exist = True
        self.mark = marks.set_up(self.store)


def _is_empty(folder: str) -> bool:
    try:
        return not os.listdir(folder)  # noqa: PTH208
    except OSError:
        return False  # The store will say what is wrong with it.
