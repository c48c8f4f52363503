"""The health check of a store that a worker depends on."""

from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import Store


class Health:
    """Prepares the store only until that first works: a folder that vanishes later may be a lost mount."""

    def __init__(self, store: Store, *, used_before: bool = False) -> None:
        """With `used_before`, not even the first time: an empty folder in its place would let an undo seem done."""
        self._store = store
        self._prepared = used_before and isinstance(store, FolderStore) and store.looks_unmounted

    def check(self) -> None:
        if not self._prepared:
            self._store.prepare()
            self._prepared = True
        self._store.check()
