"""The user that this process runs as, who is the actor of its requests unless they name another."""

import os
import pwd
from functools import cache

from docsaga.participants.intake.naming import as_text


@cache
def system_user() -> str:
    """Not `getpass.getuser`, which believes the variable USER. A container's user may have no name."""
    try:
        return as_text(pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:
        return f"uid {os.getuid()}"
