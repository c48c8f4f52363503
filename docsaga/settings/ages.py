"""Ages such as `12h` and `30d`, as the options and the settings give them."""

import re

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}


def seconds_in(age: str, subject: str) -> float:
    """Raises `ValueError`, with a message that starts with the subject and lacks its full stop."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdwy])|0", age.strip())
    if match is None:
        raise ValueError(f"{subject} takes an age such as 90s, 30m, 12h, 7d, 4w or 1y, not {age!r}")
    return float(match[1]) * _UNIT_SECONDS[match[2]] if match[1] else 0
