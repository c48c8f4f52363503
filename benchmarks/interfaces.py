"""usage: python -m benchmarks.interfaces [DOCUMENTS]

Times every command, HTTP route, console page and client call on a small input and on one ten times larger, and prints
them, those whose CPU time grew most first. The input is a mirror of 500 text files by default, a tenth as many files
that are skipped, and one Word file with a picture and 20 paragraphs for every 10 of them.
"""

import io
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import docx
import psutil

import docsaga
from benchmarks.measures import DOCSAGA, usage_of
from tests.documents import picture
from tests.http.served import Served, eventually


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


Timings = Iterator[tuple[str, Cost]]

_SETTINGS = """
convert.chunks = true
sync.drive = { source = "in", to = ["out"] }
tokens.reader = { secret = "secret-of-the-reader", role = "reader", sources = ["drive"] }

[pipelines.ask]
input = "json"
steps.ask.handler = "ask.py:run"
"""
_LISTS = """/api/documents /api/documents?q=note-7 /api/documents?source=drive /api/documents?outdated=true /api/counts
/api/sources /api/sources/drive/files /api/sources/drive/files?condition=current / /?q=note-7 /?source=drive
/?outdated=true /sources /sources/drive/files /sources/drive/files?condition=skipped /documents/ID"""
"""These are also asked for with a token that is limited to the source."""
_ROUTES = """/api/participants /api/dead-letters /api/documents/ID /api/documents/ID/events /api/documents/ID/stream
/api/documents/ID/markdown /api/documents/ID/chunks /api/documents/ID/pictures/001.png /api/documents/ID/original
/api/documents/ID/results /api/documents/ID/zip /healthz /readyz /metrics /documents/ID?view=revisions
/documents/ID?view=pictures /documents/ID?view=events /documents/ID/replay /participants /dead-letters /docs"""
_POSTS = """/api/documents/ID/retry /api/documents/ID/reconvert?wait=100 /api/retries /api/reconversions
/api/sources/drive/sync"""
_COMMANDS = """--version; sync; sync --dry-run; sync --checksum; sync --report report.csv; run in --to copy; status;
status --json; status --source drive; status --outdated; status ID; status in/0/note-7.txt; status out/0/note-7.txt.md;
log ID; markdown ID; results ID; replay --check; replay --rebuild; dead-letters; doctor; migrate; verify;
verify --quick; backup saved; reconvert --outdated; reconvert --source drive; relocate copy moved --force;
relocate moved copy --force; prune --older-than 0; prune --history 0; delete out/0/note-8.txt.md --forget; reset out;
delete --source drive --forget --yes; delete --since 2020-01-01 --yes; delete --since 2020-01-01 --forget --yes"""


def _write_input(project: Path, documents: int) -> None:
    for number in range(documents):
        (folder := project / "in" / str(number // 100)).mkdir(parents=True, exist_ok=True)
        (folder / f"note-{number}.txt").write_text(f"Note {number}.\n" * 20)
        if number % 10 == 0:
            (folder / f"program-{number}.exe").write_bytes(b"MZ")
    _write_report(project, documents, "first")
    (project / "docsaga.toml").write_text(_SETTINGS)
    (project / "ask.py").write_text("def run(task):\n    return task.wait()\n")


def _write_report(project: Path, documents: int, edition: str) -> None:
    """One paragraph in 20 differs between editions."""
    report = docx.Document()
    for number in range(documents // 10):
        report.add_picture(io.BytesIO(picture(number)))
        report.add_paragraph(f"The {edition} caption of picture {number}.")
        for _ in range(19):
            report.add_paragraph(f"A paragraph about picture {number}.")
    report.save(str(project / "in/report.docx"))
    for file in (project / "in").rglob("*.*") if edition == "first" else [project / "in/report.docx"]:
        os.utime(file, (time.time() - 100,) * 2)


def _cost(call: Callable[[], object], rounds: int = 5, cpu_clock: Callable[[], float] = time.process_time) -> Cost:
    """The median time, and the mean CPU time, since another process's is counted in coarse ticks."""
    seconds, cpu_started = [], cpu_clock()
    for _ in range(rounds):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return Cost(statistics.median(seconds), (cpu_clock() - cpu_started) / rounds)


def _command(project: Path, command: str) -> Cost:
    usage = usage_of(DOCSAGA, *command.split(), cwd=project)
    return Cost(usage.seconds, usage.cpu_seconds)


def _client_calls(project: Path, saga_id: str) -> Timings:
    with docsaga.Client(project / "docsaga.toml", environment={}) as client:
        for name in ("status", "wait", "events", "markdown", "pictures", "chunks", "results", "retry"):
            yield f"client.{name}", _cost(partial(getattr(client, name), saga_id))
        yield "client.list", _cost(client.list)
        yield "client.list(source)", _cost(partial(client.list, source="drive", outdated=True))
        yield "client.sync", _cost(lambda: list(client.sync()))
        yield "client.reconvert", _cost(lambda: client.reconvert(saga_id, wait=True), 3)
        yield "client.submit", _cost(lambda: client.submit(os.urandom(9).hex().encode(), name="a.txt", wait=True))
        numbers, ids = iter(range(10)), []
        ask = partial(client.submit_input, pipeline="ask", wait=True)
        yield "client.submit_input", _cost(lambda: ids.append(ask(next(numbers)).id), 10)
        waiting, every = iter(ids), iter(ids)
        yield "client.signal", _cost(lambda: client.signal(next(waiting), "ask", result=1, wait=True))
        yield "client.cancel", _cost(lambda: client.cancel(next(waiting), wait=True))
        yield "client.delete", _cost(lambda: client.delete(next(every), wait=True))


def _routes(project: Path, saga_id: str) -> Timings:
    with Served(project, _SETTINGS) as server:

        def call(method: str, route: str, **options: object) -> None:
            server.api.request(method, route.replace("ID", saga_id), **options).raise_for_status()

        process = psutil.Process(server.child.pid)
        cost = partial(_cost, cpu_clock=lambda: sum(process.cpu_times()[:2]))
        eventually(lambda: '"synced"' in server.child.output())
        reader = {"Authorization": "Bearer secret-of-the-reader"}
        for route in (*_LISTS.split(), *_ROUTES.split()):
            yield f"GET {route}", cost(partial(call, "GET", route))
        for route in _LISTS.split():
            yield f"GET {route}, as a reader", cost(partial(call, "GET", route, headers=reader))
        numbers, waiting, every = iter(range(6)), iter(range(6)), iter(range(6))
        submit = "/api/documents?pipeline=ask&wait=100&id=n{}".format
        yield "POST /api/documents", cost(lambda: call("POST", submit(next(numbers)), json=1), 6)
        for action, options in (("signal", {"json": {"step": "ask"}}), ("cancel", {})):
            route = f"/api/documents/n{{}}/{action}?wait=100".format
            yield f"POST …/{action}", cost(lambda: call("POST", route(next(waiting)), **options), 3)  # noqa: B023
        for forget in ("false", "true"):
            route = f"/api/documents/n{{}}?wait=100&forget={forget}".format
            yield f"DELETE …?forget={forget}", cost(lambda: call("DELETE", route(next(every))), 3)  # noqa: B023
        for route in _POSTS.split():
            yield f"POST {route}", cost(partial(call, "POST", route), 3)


def timings(project: Path, documents: int) -> Timings:
    _write_input(project, documents)
    for command in ("sync", "run in --to copy"):
        yield f"{command}, at first", _command(project, command)
    _write_report(project, documents, "second")
    yield "sync, after one edit", _command(project, "sync")
    with docsaga.Client(project / "docsaga.toml", environment={}) as client:
        saga_id = client.status(project / "out/report.docx.md").id
    yield from _routes(project, saga_id)
    yield from _client_calls(project, saga_id)
    for command in map(str.strip, _COMMANDS.split(";")):
        if command.startswith("relocate"):
            (project / command.split()[1]).rename(project / command.split()[2])
        elif command.startswith("reset"):
            # The mirror moves to another destination, and the old one is lost.
            (project / "docsaga.toml").write_text(_SETTINGS.replace('["out"]', '["new"]'))
            yield "sync, to a new destination", _command(project, "sync")
            shutil.rmtree(project / "out")
        yield command, _command(project, command.replace("ID", saga_id))


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
    with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as scratch:
        small, large = (dict(timings(Path(scratch, str(size)), size)) for size in (count, 10 * count))
    print(f"| Work | {count:,} files: ms | CPU ms | {10 * count:,} files: ms | CPU ms |\n|---|---|---|---|---|")
    for work in sorted(small, key=lambda each: small[each].cpu_seconds - large[each].cpu_seconds):
        print(f"| `{work}` |", *(f"{1000 * figure:.0f} |" for figure in (*small[work], *large[work])))
