"""`pytest --quick`, which leaves out each test that needs root, a server, a browser or a running docsaga.

Whatever starts one of those calls `leave_out` first, so a new test needs no mark.
"""

import os

REASON = "left out by --quick"

_is_quick = False


def begin():
    """Without a PATH, the tests do the same whichever programs a machine has."""
    global _is_quick
    _is_quick, os.environ["PATH"] = True, ""


def leave_out():
    if _is_quick:
        import pytest  # The benchmarks also start servers, in processes whose start is timed.

        pytest.skip(REASON)
