"""What a search of a picture has found to overwrite."""

MAX_VALUE_BYTES = 4096
"""No part of a location is longer, and a damaged length must not wipe out the picture."""


class Findings:
    """A maker's private data may repeat a location in any form. So all of it goes, if the picture has one anywhere."""

    def __init__(self) -> None:
        self._replacements: list[tuple[int, bytes]] = []
        self._private: list[tuple[int, int]] = []
        self._has_location = False

    def replace(self, start: int, replacement: bytes) -> None:
        self._replacements.append((start, replacement))
        self._has_location = True

    def add_private(self, start: int, end: int, has_location: bool) -> None:
        self._private.append((start, end))
        self._has_location |= has_location

    def applied_to(self, content: bytes) -> bytes:
        if not self._has_location:
            return content
        result = bytearray(content)
        for start, end in self._private:
            result[start:end] = bytes(end - start)
        for start, replacement in self._replacements:
            result[start : start + len(replacement)] = replacement[: len(content) - start]
        return bytes(result)
