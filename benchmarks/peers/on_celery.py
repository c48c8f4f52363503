"""usage: BROKER_URL=... RESULTS_URL=... on_celery.py SAGAS PROCESSES

The reference saga as a Celery chord, with what it takes to lose no task: quorum queues, confirms and late
acknowledgements. It prints sagas a second, then the median seconds of one saga alone.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import celery

app = celery.Celery("on_celery", broker=os.environ["BROKER_URL"], backend=os.environ["RESULTS_URL"])
app.conf.task_default_queue_type = "quorum"
app.conf.broker_transport_options = {"confirm_publish": True}
app.conf.task_acks_late = True
app.conf.worker_prefetch_multiplier = 64
app.conf.worker_enable_remote_control = False


@app.task(name="upload")
def upload(key: str) -> str:
    return key


@app.task(name="close")
def close(keys: list[str]) -> int:
    return len(keys)


@app.task(name="convert", bind=True)
def convert(task: celery.Task, number: int) -> object:
    keys = [f"{cloud}/{number}/pictures/{index}.png" for cloud in ("azure", "ibm") for index in range(7)]
    return task.replace(celery.chord(map(upload.s, keys), close.s()))


def seconds_for(sagas: int) -> float:
    started = time.perf_counter()
    results = [convert.delay(number) for number in range(sagas)]
    assert {result.get(timeout=600) for result in results} == {14}
    return time.perf_counter() - started


if __name__ == "__main__":
    options = [
        "--app=on_celery",
        "--quiet",
        "worker",
        f"--concurrency={sys.argv[2]}",
        "--without-gossip",
        "--without-mingle",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "celery", *options, "--loglevel=ERROR"],
        cwd=Path(__file__).parent,
        env=os.environ | {"C_FORCE_ROOT": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as worker:
        try:
            seconds_for(10)
            sagas = int(sys.argv[1])
            print(sagas / seconds_for(sagas), statistics.median(seconds_for(1) for _ in range(30)))
        finally:
            worker.terminate()
