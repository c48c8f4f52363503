"""Tunes Python's search for cycles."""

import gc


def tune_gc() -> None:
    """Imports, and thousands of sagas in memory, make many objects and few cycles. The default searches after 700."""
    gc.set_threshold(150_000, 20, 20)
