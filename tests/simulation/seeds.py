"""Runs seeds, and says how to see one again."""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from docsaga.reports.timeline import describe


def failure_of(world_class, seed, **options):
    try:
        world_class(seed, **options).run()
    except Exception as error:
        package = world_class.__module__.rpartition(".")[0]
        return f"{type(error).__name__}: {str(error)[:300]}\n  to reproduce: python -m {package} {seed} 1"
    return None


def show(world):
    print(world)
    try:
        world.run()
    finally:
        for at, what in world.history:
            print(f"{at:9.1f}  {what if isinstance(what, str) else f'{what[0]}  {describe(what[1])}'}")


def main(world_class):
    """With a count of 1, it also prints the seed's events."""
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 5000
    if count == 1:
        sys.exit(show(world_class(first)))
    failures = 0
    with ProcessPoolExecutor() as processes:
        results = processes.map(partial(failure_of, world_class), range(first, first + count), chunksize=25)
        for failure in filter(None, results):
            failures += 1
            print(failure, flush=True)
    print(f"{count - failures} of {count} seeds passed")
    sys.exit(bool(failures))
