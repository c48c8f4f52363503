"""The entry of the `docsaga` command, and of `python -m docsaga`."""

import os
import sys
from pathlib import Path

from docsaga.wiring.process import tune_gc


def main() -> None:
    tune_gc()
    # Python has no stream for a descriptor that was closed, as by `>&-`.
    sys.stdout, sys.stderr = (each or Path(os.devnull).open("w") for each in (sys.stdout, sys.stderr))  # noqa: SIM115
    if sys.argv[1:2] == ["run"]:
        from docsaga.participants.convert.participant import start_spare_converter

        start_spare_converter()  # The imports below leave the other cores idle.
    from docsaga.cli import main as cli

    cli.main()


if __name__ == "__main__":
    main()
