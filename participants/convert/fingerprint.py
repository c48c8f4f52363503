"""Fingerprints of the converter and its settings, by which a revision is known to be outdated."""

import hashlib

from msgspec.structs import asdict

from docsaga.participants.convert.settings import ConvertSettings

CONVERTER_VERSION = 3
"""Raise it with every release that converts some file differently, or takes a newer parser."""

_OPERATIONAL = ("timeout_seconds", "memory_limit_bytes", "documents_per_process")


def fingerprints(settings: ConvertSettings) -> tuple[str, str]:
    """Of what decides the output, and of what only decides whether there is one."""
    values, defaults = asdict(settings), asdict(ConvertSettings())
    # Defaults are left out, so that a release can add a setting without outdating anything.
    changed = sorted((name, value) for name, value in values.items() if value != defaults[name])
    output = [each for each in changed if each[0] not in _OPERATIONAL]
    return _digest((CONVERTER_VERSION, output)), _digest(changed)


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
