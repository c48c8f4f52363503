"""python -m tests.power_cut [SEED] [--short]. It prints each broken promise once, with the first cut that broke it."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from tests.power_cut.run import LONG, SHORT, PowerCutRun


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.power_cut", description="Cut the power under real commands.")
    parser.add_argument("seed", nargs="?", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="the size that `make test` runs")
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the disks are unmounted.
    with (
        tempfile.TemporaryDirectory(prefix="docsaga-power-") as folder,
        PowerCutRun(Path(folder), arguments.seed, SHORT if arguments.short else LONG) as run,
    ):
        findings = run.run()
    columns = {"Seed": arguments.seed, "Commands": len(run.recordings)}
    columns |= {name.capitalize(): run.counts[name] for name in ("states checked", "cuts", "kills")}
    columns |= {"Violations": len(findings)}
    cells = (f"{value:,}" for value in columns.values())
    print(f"\n| {' | '.join(columns)} |", "|---" * len(columns) + "|", f"| {' | '.join(cells)} |", sep="\n")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
