"""This process: the user that it runs as, and its search for cycles."""

import gc
import os
import pwd
from functools import cache

from docsaga.participants.intake.naming import as_text


@cache
def system_user() -> str:
    """The actor of its requests, unless they name another. `getpass.getuser` would believe the variable USER."""
    try:
        return as_text(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:  # A container's user may have no name.
        return f"uid {os.getuid()}"


def tune_gc() -> None:
    """Imports, and thousands of sagas in memory, make many objects and few cycles. The default searches after 700."""
    gc.set_threshold(150_000, 20, 20)
