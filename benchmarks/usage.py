"""usage: usage.py COMMAND...

Runs a command quietly, and prints its seconds, its peak memory in MiB and its CPU seconds. A child's peak starts at
its parent's, so this parent is kept small.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)
