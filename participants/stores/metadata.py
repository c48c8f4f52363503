"""The metadata entry that identifies a blob or an S3 object as docsaga's, and holds its stamp."""

import os
import re
from collections.abc import Mapping

from docsaga.participants.stores.interface import Condition, Stamp

# Azure allows no hyphen in a name, and some proxies drop a header with an underscore.
_NAME = "docsaga"


def metadata_for(condition: Condition | None) -> dict[str, str]:
    """The value is `<nonce>` or `<nonce>:<owner>:<fence>`. The nonce tells two writes of the same bytes apart."""
    stamp = f":{condition.stamp.owner}:{condition.stamp.fence}" if condition else ""
    return {_NAME: os.urandom(8).hex() + stamp}


def entry_in(metadata: Mapping[str, str] | None) -> str:
    """The entry's value, or an empty string. Servers differ in the case of the names that they return."""
    return next((value for name, value in (metadata or {}).items() if name.lower() == _NAME), "")


def stamp_in(entry: str) -> Stamp | None:
    match = re.fullmatch(r"[0-9a-f]+:([a-z0-9]*):([0-9]{1,19})", entry)
    return Stamp(match[1], int(match[2])) if match else None
