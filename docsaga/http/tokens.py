"""The tokens that a server accepts: its own, and those of the settings as they are now."""

import os
import re
import secrets
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from docsaga.errors import UsageError
from docsaga.events.log.reading import Reach
from docsaga.events.logger import log
from docsaga.participants.stores.secret import Secret
from docsaga.settings.loader import reload_tokens
from docsaga.settings.mistakes import wrong
from docsaga.settings.schema import NAME_PATTERN, SERVER_TOKEN, Role, Settings, TokenSettings
from docsaga.wiring.resources import Resources

TOKEN_FILE = "token"

Permission = Literal["read", "submit", "signal", "manage", "monitor", "operate"]
"""`monitor` and `operate` are for what tells of the whole system, so no token that is limited to sources has them."""

_PERMISSIONS: dict[Role, tuple[Permission, ...]] = {
    "reader": ("read", "monitor"),
    "submitter": ("read", "monitor", "submit"),
    "reviewer": ("read", "monitor", "signal"),
    "admin": ("read", "monitor", "submit", "signal", "manage", "operate"),
}
_SECRET_PATTERN = r"[!-~]+"
_SECRET_FORM = "must hold a token of ASCII letters, digits and signs, with no spaces."
_FRESH_SECONDS = 1
"""How long a token outlives its removal from the settings. They are not read for every request."""


class Token(NamedTuple):
    name: str
    secret: Secret
    role: Role
    sources: tuple[str, ...] | None

    @property
    def is_limited(self) -> bool:
        return self.sources is not None

    @property
    def owner(self) -> str | None:
        """Of its uploads."""
        return self.name if self.is_limited else None

    @property
    def reach(self) -> Reach | None:
        """None is all that the log has."""
        return None if self.may("operate") else Reach(self.sources, self.owner, with_withdrawn=self.may("manage"))

    def may(self, permission: Permission) -> bool:
        return permission in _PERMISSIONS[self.role] and not (self.is_limited and permission in ("monitor", "operate"))


def load_token(resources: Resources) -> str:
    """The secret of the server's own token."""
    if resources.settings.token:
        token, source = resources.settings.token.reveal(), "DOCSAGA_TOKEN, or token in the settings,"
    else:
        path = resources.home / TOKEN_FILE
        if not path.exists():
            # Linked into place whole, with mode 0600, so two servers that start together agree on one.
            with tempfile.NamedTemporaryFile(dir=resources.home, buffering=0) as draft, suppress(FileExistsError):
                draft.write(f"{secrets.token_urlsafe(32)}\n".encode())
                os.fsync(draft.fileno())
                os.link(draft.name, path)
        token, source = path.read_text("utf-8-sig", errors="replace"), str(path)
    if not re.fullmatch(_SECRET_PATTERN, token := token.strip()):
        raise UsageError(f"{source} {_SECRET_FORM}")
    return token


class Tokens:
    def __init__(self, settings: Settings, server_secret: str) -> None:
        """Raises `UsageError` for a token that is wrong. One that becomes so later is no longer accepted."""
        self._file, self._own = settings.file, Token(SERVER_TOKEN, Secret(server_secret), "admin", None)
        self._tokens, faults = self._checked(settings.tokens)
        for fault in faults:
            raise fault
        self._read_at, self._lock = time.monotonic(), threading.Lock()
        self._warned: set[str] = set()

    def current(self) -> list[Token]:
        with self._lock:
            if self._file and time.monotonic() - self._read_at > _FRESH_SECONDS:
                self._reload(self._file)
                self._read_at = time.monotonic()
            return self._tokens

    def _reload(self, file: str) -> None:
        try:
            tables, unreadable = reload_tokens(file)
        except UsageError as error:
            warnings = {f"{error} The tokens stay as they were."}
        else:
            self._tokens, faults = self._checked(tables)
            warnings = {f"{each} That token is refused." for each in (*unreadable, *faults)}
        for warning in sorted(warnings - self._warned):
            log.warning(warning)
        self._warned = warnings

    def _checked(self, tables: Mapping[str, TokenSettings]) -> tuple[list[Token], list[UsageError]]:
        named = [
            Token(name, Secret(each.secret.reveal().strip()), each.role, each.sources) for name, each in tables.items()
        ]
        uses = Counter(token.secret for token in (self._own, *named))
        tokens, faults = [self._own], list[UsageError]()
        for token in named:
            if token.name == SERVER_TOKEN or not re.fullmatch(NAME_PATTERN, token.name):
                fault = f"A name is up to 40 letters, digits, hyphens and underscores, and is not {SERVER_TOKEN}."
            elif not re.fullmatch(_SECRET_PATTERN, token.secret.reveal()):
                fault = f"Its secret {_SECRET_FORM}"
            elif uses[token.secret] > 1:
                fault = "Another token has the same secret. Give each its own."
            else:
                tokens.append(token)
                continue
            faults.append(wrong(self._file, f"tokens.{token.name}", fault))
        return tokens, faults
