"""usage: on_dbos.py DATABASE_URL SECONDS PROCESSES THREADS

The reference saga as a DBOS workflow whose 16 steps run inline, which is DBOS at its fastest. Each thread of each
process runs one after another. It prints sagas a second.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.queues import SimpleQueue
from multiprocessing.synchronize import Barrier, Lock

from dbos import DBOS


@DBOS.step()
def idle(value: object) -> object:
    return value


@DBOS.workflow()
def reference(number: int) -> object:
    pictures = idle([f"{number}/pictures/{index}.png" for index in range(7)])
    return idle(len([idle(f"{cloud}/{picture}") for cloud in ("azure", "ibm") for picture in pictures]))


def run_until(deadline: float) -> int:
    done = 0
    while time.perf_counter() < deadline:
        assert reference(done) == 14
        done += 1
    return done


def work(url: str, seconds: float, threads: int, launching: Lock, ready: Barrier, rates: SimpleQueue) -> None:
    with launching:
        DBOS(config={"name": "reference", "system_database_url": url, "log_level": "ERROR"})
        DBOS.launch()
        run_until(time.perf_counter() + 0.2)
    ready.wait()
    with ThreadPoolExecutor(threads) as pool:
        started = time.perf_counter()
        rates.put(sum(pool.map(run_until, [started + seconds] * threads)) / (time.perf_counter() - started))
    DBOS.destroy()


if __name__ == "__main__":
    url, seconds, processes, threads = sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
    context = multiprocessing.get_context("fork")
    shared = context.Lock(), context.Barrier(processes), context.SimpleQueue()
    workers = [context.Process(target=work, args=(url, seconds, threads, *shared)) for _ in range(processes)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("A DBOS process failed.")
    print(sum(shared[2].get() for _ in workers))
