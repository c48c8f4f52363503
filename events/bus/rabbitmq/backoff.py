"""How long to wait before trying again."""

import random

_FIRST_SECONDS = 0.05
_MAX_SECONDS = 5.0


def delay_seconds(failures: int) -> float:
    """Doubles with each failure in a row. The jitter keeps processes that failed together from returning together."""
    return min(_FIRST_SECONDS * 2.0 ** min(failures, 16), _MAX_SECONDS) * random.uniform(0.5, 1)
