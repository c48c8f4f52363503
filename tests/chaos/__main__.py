"""python -m tests.chaos [SEED] [--short]. A run that fails keeps its folder, with the logs and the evidence."""

import argparse
import json
import pickle
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.chaos import report
from tests.chaos.installation import Installation
from tests.chaos.run import LONG, SHORT, ChaosRun


def say(text):
    print(f"{time.strftime('%H:%M:%S')} {text}\n", end="", file=sys.stderr, flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description="Run real documents through faults.")
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="the size that `make test` runs")
    arguments = parser.parse_args()
    seed, scale = arguments.seed, SHORT if arguments.short else LONG
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the drives are unmounted.
    folder = Path(tempfile.mkdtemp(prefix="docsaga-chaos-"))
    say(f"seed {seed}, in {folder}")
    with Installation(folder, seed, scale) as installation:
        result = ChaosRun(installation.start(), seed, scale, say).run()
    (folder / "events.json").write_text(json.dumps(result.evidence.events))
    (folder / "result.pickle").write_bytes(pickle.dumps(result))
    print(*report.details(result), "", *report.table(seed, result), sep="\n")
    if result.violations:
        say(f"The evidence is in {folder}")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
