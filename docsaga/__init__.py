"""Turns documents into Markdown and pictures, and delivers them everywhere or nowhere."""

# Every worker process and handler imports this package, so a name is loaded only when it is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from docsaga.errors import Error, RequestError, ServiceError, SyncError, UsageError, WaitTimeoutError
    from docsaga.events.summary import Delivery, Summary, Wait
    from docsaga.events.values import Notice, Problem
    from docsaga.mirror.passes import FileChange
    from docsaga.participants.convert.chunks import Chunk
    from docsaga.python.client import Client
else:
    _NAMES_BY_MODULE = {
        "python.client": ("Client",),
        "mirror.passes": ("FileChange",),
        "errors": ("Error", "RequestError", "ServiceError", "SyncError", "UsageError", "WaitTimeoutError"),
        "events.summary": ("Delivery", "Summary", "Wait"),
        "events.values": ("Notice", "Problem"),
        "participants.convert.chunks": ("Chunk",),
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Chunk",
    "Client",
    "Delivery",
    "Error",
    "FileChange",
    "Notice",
    "Problem",
    "RequestError",
    "ServiceError",
    "Summary",
    "SyncError",
    "UsageError",
    "Wait",
    "WaitTimeoutError",
]
