"""usage: python -m benchmarks.everything [distributed] [embedded] [run] [history] [again] [mirrors]

Prints the table of docs/performance.md; with no arguments, all of it, and then it also draws that page's chart.
It starts private servers, and installs DBOS and Celery in an environment of their own. Celery needs redis-server.
"""

import io
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import psycopg

from benchmarks.chart import draw
from benchmarks.measures import DOCSAGA, PROJECT, Line, figures_of, medians, usage_of
from benchmarks.mirrors import mirrors
from tests.servers.postgres import Postgres
from tests.servers.process import LOOPBACK, Child, free_port, wait_for_port
from tests.servers.rabbitmq import RabbitNode

PYTHON = sys.executable
PEERS = PROJECT / "benchmarks" / "peers"
PEERS_PYTHON = PROJECT / ".servers" / "peers" / "bin" / "python"
SAGAS = 5000


def install_peers() -> None:
    uv = Path(PYTHON).with_name("uv")
    subprocess.check_call([uv, "venv", "--quiet", "--allow-existing", "--python", PYTHON, PEERS_PYTHON.parents[1]])
    options = ["--quiet", "--compile-bytecode", "--python", PEERS_PYTHON]
    subprocess.check_call([uv, "pip", "install", *options, "--requirements", PEERS / "requirements.txt"])


def distributed(scratch: Path) -> Iterator[Line]:
    if not shutil.which("redis-server"):
        sys.exit("Celery keeps its results in Redis. Install redis-server.")
    install_peers()
    with ExitStack() as servers:
        broker, postgres = servers.enter_context(RabbitNode()), servers.enter_context(Postgres())
        redis = Child(["redis-server", "--bind", LOOPBACK, "--port", port := free_port(), "--save", ""], cwd=scratch)
        servers.callback(redis.kill)
        wait_for_port(port, redis)
        databases = []

        def ours(*arguments: object) -> list[float]:
            databases.append(database := postgres.new_database())
            return figures_of(PYTHON, *arguments, DOCSAGA_DATABASE_URL=database, DOCSAGA_BROKER_URL=broker.new_vhost())

        def celery() -> list[float]:
            addresses = {"BROKER_URL": broker.new_vhost(), "RESULTS_URL": f"redis://{LOOPBACK}:{port}"}
            return figures_of(PEERS_PYTHON, PEERS / "on_celery.py", 200, **addresses)

        rate, alone, limit, dbos, celery_rate, celery_alone = medians(
            lambda: ours("benchmarks/sagas.py", SAGAS),
            lambda: ours("-m", "benchmarks.shapes", "alone"),
            lambda: ours("-m", "benchmarks.no_log", SAGAS),
            lambda: figures_of(PEERS_PYTHON, PEERS / "on_dbos.py", postgres.new_database(), 200),
            celery,
        )
        with psycopg.connect(databases[0]) as log:
            query = "SELECT sum(pg_total_relation_size(name)) FROM unnest(ARRAY['events', 'sagas', 'summaries']) name"
            [(size,)] = log.execute(query)
            [(events, sagas)] = log.execute("SELECT count(*), count(DISTINCT saga_id) FROM events")
        print(
            f"One saga on PostgreSQL: {events / sagas:.1f} events, {size / sagas:,.0f} bytes with indexes",
            file=sys.stderr,
        )
    work = "Reference saga, RabbitMQ and PostgreSQL"
    yield Line(work, rate, dbos, "sagas/s", "DBOS with inline steps", 3)
    yield Line(work, rate, celery_rate, "sagas/s", "Celery", 9)
    yield Line(work, rate, limit, "sagas/s", "the same messages with no log", None)
    yield Line("One saga on an idle system", 1000 * alone, 1000 * celery_alone, "ms", "Celery", 1)


def embedded(scratch: Path) -> Iterator[Line]:
    install_peers()
    rate, dbos, large, small = medians(
        lambda: figures_of(PYTHON, "benchmarks/sagas.py", SAGAS),
        lambda: figures_of(PEERS_PYTHON, PEERS / "on_dbos.py", f"sqlite:///{tempfile.mkdtemp(dir=scratch)}/dbos", 100),
        lambda: figures_of(PYTHON, "-m", "benchmarks.shapes", "replies"),
    )
    yield Line("Reference saga, embedded", rate, dbos, "sagas/s", "DBOS on SQLite", 15)
    yield Line("A reply in a saga of 10,000 items", 1e6 * large, 1e6 * small, "µs", "in one of 100", 2)


def write_copies(folder: Path, samples: dict[str, bytes], count: int) -> None:
    """Each differs in its archive's comment, so each is a document of its own."""
    folder.mkdir()
    for number in range(count):
        name, content = list(samples.items())[number % len(samples)]
        with zipfile.ZipFile(copy := io.BytesIO(content), "a") as archive:
            archive.comment = b"%d" % number
        (folder / f"{number}-{name}").write_bytes(copy.getvalue())


def run(scratch: Path) -> Iterator[Line]:
    samples = {path.name: path.read_bytes() for path in sorted((PROJECT / "examples/documents").glob("*.???x"))}
    write_copies(scratch / "in", samples, 500)

    def files_a_second(*command: object) -> list[float]:
        # With LibreOffice on the path, plain Docling would start it for every drawing.
        return [500 / usage_of(*command, cwd=Path(tempfile.mkdtemp(dir=scratch)), PATH="").seconds]

    ours, plain = medians(
        lambda: files_a_second(DOCSAGA, "run", scratch / "in"),
        lambda: files_a_second(PYTHON, PEERS / "plain_docling.py", scratch / "in", "out"),
    )
    yield Line("`run` on 500 office files", ours, plain, "files/s", "a plain Docling loop", 1.5)


_READ_AND_DECODE = """
import json, sqlite3
for (data,) in sqlite3.connect("log.sqlite").execute("SELECT data FROM events ORDER BY saga_id, version"):
    json.loads(data)
"""


def history(scratch: Path) -> Iterator[Line]:
    small, large = scratch / "small", scratch / "large"
    figures_of(PYTHON, "-m", "benchmarks.shapes", "fill", small, 1000)
    early, late = figures_of(PYTHON, "-m", "benchmarks.shapes", "fill", large, 10_000, 100_000)
    yield Line("Memory after 100,000 sagas", late, early, "MiB", "after 10,000", 1.5)

    def docsaga(home: Path, *arguments: str) -> tuple[float, float]:
        return usage_of(DOCSAGA, *arguments, cwd=home, DOCSAGA_HOME=".")

    def status_of_one(home: Path) -> tuple[float, float]:
        with closing(sqlite3.connect(home / "log.sqlite")) as log:
            [(saga_id,)] = log.execute("SELECT id FROM sagas LIMIT 1 OFFSET 500")
        return docsaga(home, "status", saga_id)

    for work, status in (("`status ID`", status_of_one), ("`status`", lambda home: docsaga(home, "status"))):
        many, _, few, _ = medians(partial(status, large), partial(status, small))
        yield Line(f"{work} with 100,000 sagas", many, few, "s", "with 1,000", 2)
    seconds, peak, reading, _, _, small_peak = medians(
        lambda: docsaga(large, "replay", "--check"),
        lambda: usage_of(PYTHON, "-c", _READ_AND_DECODE, cwd=large),
        lambda: docsaga(small, "replay", "--check"),
    )
    yield Line("`replay --check` of 100,000 sagas", seconds, reading, "s", "reading and decoding the rows", 4)
    yield Line("Its peak memory", peak, small_peak, "MiB", "with 1,000 sagas", None)


_IMPORT_AND_HASH = """
import hashlib, os, sqlalchemy
for entry in os.scandir("in"):
    with open(entry, "rb") as file:
        hashlib.sha256(file.read())
"""


def again(scratch: Path) -> Iterator[Line]:
    write_copies(scratch / "in", {"budget.xlsx": (PROJECT / "examples/documents/budget.xlsx").read_bytes()}, 10_000)
    usage_of(DOCSAGA, "run", "in", cwd=scratch)
    ours, _, floor, _ = medians(
        lambda: usage_of(DOCSAGA, "run", "in", cwd=scratch),
        lambda: usage_of(PYTHON, "-c", _IMPORT_AND_HASH, cwd=scratch),
    )
    yield Line("`run` again over 10,000 unchanged files", ours, floor, "s", "importing SQLAlchemy and hashing", 3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (distributed, embedded, run, history, again, mirrors)}
    lines = []
    print("| Work | docsaga | Against | Ratio | Target |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as folder:
            for line in parts[name](Path(folder)):
                print(line, flush=True)
                lines.append(line)
    if not sys.argv[1:]:
        (PROJECT / "docs/images/performance.svg").write_text(draw(lines))
