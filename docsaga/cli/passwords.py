"""Keeps the passwords in a command's arguments out of its errors, which end up in mail from cron and in logs.

Any error may quote an argument, and an address in the wrong place is not recognised as one. So the passwords are taken
from the arguments, and hidden in whatever is said.
"""

import re
import sys

_SECRET_NAME = r"[\w.-]*(?:pass|pwd|secret|token|key|sas_|sig|credential|cookie|header|2fa|otp)[\w.-]*"
_PATTERNS = (
    # The login in a URL, whose password may well lack its escapes.
    r"(?P<before>://)(?P<secret>.+)(?P<after>@)",
    # The same without a scheme.
    r"(?P<before>[^/:]:)(?P<secret>[^/]+)(?P<after>@)",
    # A value in a query, or in a connection string of rclone's, libpq's or Azure's.
    rf"""(?P<before>{_SECRET_NAME}=)(?P<secret>'(?:[^']|'')*'|"(?:[^"]|"")*"|[^,;&:]+)(?P<after>)""",
)


def without_passwords(message: str) -> str:
    for found in (each for given in sys.argv[1:] for p in _PATTERNS for each in re.finditer(p, given, re.I | re.S)):
        before, secret, after = map(_as_quoted, found.groups())
        message = re.sub(f"({before}){secret}({after})", r"\1***\2", message)
    return message


def _as_quoted(text: str) -> str:
    """A pattern that also finds the text after `repr` has added backslashes, or a path has lost doubled slashes."""
    return "".join("/?" if each == "/" else rf"\\?{re.escape(each)}" for each in text)
