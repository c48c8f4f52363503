"""usage: python -m benchmarks.everything [--files OFFICE_FOLDER PDF_FOLDER] [PART...]

Prints the tables of docs/performance.md. Its parts are conversion, on_disks, far_buckets, distributed, embedded,
revisions, edits, history and mirrors; conversion needs --files. It starts private servers, and installs the peers in
an environment of their own.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.conversion import conversion
from benchmarks.coordination import distributed, embedded
from benchmarks.edits import edits
from benchmarks.history import history
from benchmarks.measures import Line
from benchmarks.mirrors import mirrors
from benchmarks.revisions import revisions
from benchmarks.small_files import far_buckets, on_disks

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.removeprefix("usage: "))
    parser.add_argument("--files", nargs=2, type=Path)
    parser.add_argument("parts", nargs="*")
    given = parser.parse_args()
    parts: dict[str, Callable[[Path], Iterator[Line]]] = {}
    if given.files:
        parts["conversion"] = lambda scratch: conversion(scratch, *given.files)
    others = (on_disks, far_buckets, distributed, embedded, revisions, edits, history, mirrors)
    parts |= {part.__name__: part for part in others}
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"{', '.join(sorted(unknown))} cannot be run")
    print("| Work | docsaga | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in given.parts or parts:
        with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as folder:
            for line in parts[name](Path(folder)):
                print(line, flush=True)
