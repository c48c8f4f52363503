"""usage: python benchmarks/sagas.py [SAGAS [IN_FLIGHT]]

Runs the reference saga on what DOCSAGA_DATABASE_URL and DOCSAGA_BROKER_URL name, by default SQLite and the in-process
bus, and prints sagas a second. Events cannot be deleted, so name a database and a virtual host that can be thrown away.
"""

import sys

from reference import IN_FLIGHT, rig

if __name__ == "__main__":
    sagas = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
    with rig() as ready:
        seconds = ready.run(sagas, in_flight=int(sys.argv[2]) if len(sys.argv) > 2 else IN_FLIGHT)
    print(f"{sagas} sagas in {seconds:.2f} s; sagas a second: {sagas / seconds:.1f}")
