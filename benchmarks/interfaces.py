"""usage: python -m benchmarks.interfaces [DOCUMENTS]

Times every command, HTTP route, console page and client call on a small input and on one ten times larger, and prints
them, those that grew most first. The input is a mirror of 500 text files by default, and one Word file with a picture
and 20 paragraphs for every 10 of them.
"""

import io
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import docx

import docsaga
from benchmarks.measures import DOCSAGA, usage_of
from tests.documents import picture
from tests.http.served import Served

Timings = Iterator[tuple[str, float]]

_SETTINGS = """
[convert]
chunks = true

[pipelines.ask]
input = "json"
steps.ask.handler = "ask.py:run"
"""
_ROUTES = """/api/documents /api/documents?q=note-7 /api/counts /api/sources /api/participants /api/dead-letters
/api/documents/ID /api/documents/ID/events /api/documents/ID/stream /api/documents/ID/markdown /api/documents/ID/chunks
/api/documents/ID/pictures/001.png /api/documents/ID/results /api/documents/ID/zip /healthz /readyz /metrics
/ /?q=note-7 /documents/ID /documents/ID/replay /sources /participants /dead-letters /docs"""
_COMMANDS = """sync in --to out; sync in --to out --dry-run; sync in --to out --checksum; run in --to copy; status;
status --json; status ID; status in/0/note-7.txt; status out/0/note-7.txt.md; log ID; results ID; replay --check;
replay --rebuild; dead-letters; doctor; migrate; verify; verify --quick; backup saved; reconvert --outdated;
reconvert --state completed; relocate out moved --force; relocate moved out --force; prune --older-than 0;
delete --since 2020-01-01 --yes"""


def _write_input(project: Path, documents: int) -> None:
    for number in range(documents):
        (folder := project / "in" / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (folder / f"note-{number}.txt").write_text(f"Note {number}.\n" * 20)
    report = docx.Document()
    for number in range(documents // 10):
        report.add_picture(io.BytesIO(picture(number)))
        for _ in range(20):
            report.add_paragraph(f"A paragraph about picture {number}.")
    report.save(str(project / "in/report.docx"))
    for file in (project / "in").rglob("*.*"):
        os.utime(file, (time.time() - 100,) * 2)
    (project / "docsaga.toml").write_text(_SETTINGS)
    (project / "ask.py").write_text("def run(task):\n    return task.wait()\n")


def _seconds(call: Callable[[], object], rounds: int = 5) -> float:
    def once() -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(rounds))


def _client_calls(project: Path, saga_id: str) -> Timings:
    with docsaga.Client(project / "docsaga.toml", environment={}) as client:
        for name in ("status", "wait", "events", "markdown", "pictures", "chunks", "results", "retry"):
            yield f"client.{name}", _seconds(partial(getattr(client, name), saga_id))
        yield "client.list", _seconds(client.list)
        yield "client.sync", _seconds(lambda: list(client.sync(project / "in", to=project / "out")))
        yield "client.reconvert", _seconds(lambda: client.reconvert(saga_id, wait=True), 3)
        yield "client.submit", _seconds(lambda: client.submit(os.urandom(9).hex().encode(), name="a.txt", wait=True))
        numbers, ids = iter(range(10)), []
        ask = partial(client.submit_input, pipeline="ask", wait=True)
        yield "client.submit_input", _seconds(lambda: ids.append(ask(next(numbers)).id), 10)
        waiting, every = iter(ids), iter(ids)
        yield "client.signal", _seconds(lambda: client.signal(next(waiting), "ask", result=1, wait=True))
        yield "client.cancel", _seconds(lambda: client.cancel(next(waiting), wait=True))
        yield "client.delete", _seconds(lambda: client.delete(next(every), wait=True))


def _routes(project: Path, saga_id: str) -> Timings:
    with Served(project, _SETTINGS) as server:

        def call(method: str, route: str, **options: object) -> None:
            server.api.request(method, route.replace("ID", saga_id), **options).raise_for_status()

        for route in _ROUTES.split():
            yield f"GET {route}", _seconds(partial(call, "GET", route))
        for route in (
            "/api/documents/ID/retry",
            "/api/documents/ID/reconvert?wait=100",
            "/api/retries",
            "/api/reconversions",
        ):
            yield f"POST {route}", _seconds(partial(call, "POST", route), 3)
        numbers, waiting, every = iter(range(6)), iter(range(6)), iter(range(6))
        submit = "/api/documents?pipeline=ask&wait=100&id=n{}".format
        yield "POST /api/documents", _seconds(lambda: call("POST", submit(next(numbers)), json=1), 6)
        for action, options in (("signal", {"json": {"step": "ask"}}), ("cancel", {})):
            route = f"/api/documents/n{{}}/{action}?wait=100".format
            yield f"POST …/{action}", _seconds(lambda: call("POST", route(next(waiting)), **options), 3)  # noqa: B023
        yield "DELETE …", _seconds(lambda: call("DELETE", f"/api/documents/n{next(every)}?wait=100"))


def timings(project: Path, documents: int) -> Timings:
    _write_input(project, documents)
    for command in ("sync in --to out", "run in --to copy"):
        yield f"{command}, at first", usage_of(DOCSAGA, *command.split(), cwd=project).seconds
    with docsaga.Client(project / "docsaga.toml", environment={}) as client:
        saga_id = client.status(project / "out/report.docx.md").id
    yield from _client_calls(project, saga_id)
    yield from _routes(project, saga_id)
    for command in map(str.strip, _COMMANDS.split(";")):
        if command.startswith("relocate"):
            (project / command.split()[1]).rename(project / command.split()[2])
        yield command, usage_of(DOCSAGA, *command.replace("ID", saga_id).split(), cwd=project).seconds


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as scratch:
        small, large = (dict(timings(Path(scratch, str(size)), size)) for size in (count, 10 * count))
    print(f"| Work | {count:,} files, ms | {10 * count:,} files, ms | Ratio |\n|---|---|---|---|")
    for work in sorted(small, key=lambda each: small[each] - large[each]):
        print(f"| `{work}` | {1000 * small[work]:.0f} | {1000 * large[work]:.0f} | {large[work] / small[work]:.1f} |")
