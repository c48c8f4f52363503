"""The health check of a store that a worker depends on."""

from docsaga.participants.stores.interface import Store


class Health:
    """Prepares the store only until that first works: a folder that vanishes later may be a lost mount."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._prepared = False

    def check(self) -> None:
        if not self._prepared:
            self._store.prepare()
            self._prepared = True
        self._store.check()
