"""Opens a store from its settings. An SDK takes long to import, so each is imported only when its type is used."""

from typing import overload

from docsaga.participants.stores.folder import FolderStore
from docsaga.participants.stores.interface import ServiceStore, Store
from docsaga.participants.stores.settings import (
    AzureSettings,
    CosSettings,
    CouchDbSettings,
    FolderSettings,
    StoreSettings,
)


@overload
def open_store(settings: AzureSettings | CosSettings | CouchDbSettings, *, setting: str) -> ServiceStore: ...
@overload
def open_store(settings: StoreSettings, *, setting: str) -> Store: ...
def open_store(settings: StoreSettings, *, setting: str) -> Store:
    """`setting` is what messages call the store: its table, such as `destinations.azure`, or `--to`."""
    match settings:
        case FolderSettings():
            return FolderStore(settings, setting)
        case AzureSettings():
            from docsaga.participants.stores.azure import AzureStore

            return AzureStore(settings, setting)
        case CosSettings():
            from docsaga.participants.stores.cos import CosStore

            return CosStore(settings, setting)
        case CouchDbSettings():
            from docsaga.participants.stores.couchdb import CouchDbStore

            return CouchDbStore(settings, setting)
