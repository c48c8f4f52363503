"""usage: python -m tests.simulation [FIRST_SEED [COUNT]]

With a count of 1, it also prints the seed's events.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from docsaga.reports.timeline import describe
from tests.simulation.seeds import failure_of
from tests.simulation.world import World


def show(seed):
    world = World(seed)
    print(
        "faults:", ", ".join(world.odds), "; stores:", {each.location[-2]: each.kind for each in world.stores.values()}
    )
    try:
        world.run()
    finally:
        for at, what in world.history:
            print(f"{at:9.1f}  {what if isinstance(what, str) else f'{what[0]}  {describe(what[1])}'}")


if __name__ == "__main__":
    first = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 5000
    if count == 1:
        sys.exit(show(first))
    failures = 0
    with ProcessPoolExecutor() as processes:
        for failure in filter(None, processes.map(failure_of, range(first, first + count), chunksize=25)):
            failures += 1
            print(failure, flush=True)
    print(f"{count - failures} of {count} seeds passed")
    sys.exit(bool(failures))
