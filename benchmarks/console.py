"""usage: python -m benchmarks.console [FOLDER]

Times each page of the console for a mirror of 100,000 files, as an admin and as a reader of that one source. It does so
twice: with every document current, and with every one outdated. The log is filled in FOLDER, unless that has one.
"""

import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.measures import DOCSAGA, PROJECT, environment
from docsaga.sources.keys import mirrored_id
from tests.http.served import TOKEN, Served

FILES = 100_000
TARGET_MILLISECONDS = 200
_ROUNDS = 7
_SHARES = {"report.docx": 90, "broken.docx": 2, "program.exe": 3, "gone.docx": 5}
"""In hundredths of the files: those that are current, failed, skipped and held back."""
_SETTINGS = """
sync.drive = { source = "drive", to = "out" }
tokens.reader = { secret = "secret-of-the-reader", role = "reader", sources = ["drive"] }
"""
_PAGES = """/ /?source=drive /?state=failed /?q=4711+report /?q=nothing /?source=drive&outdated=true /documents/ID
/documents/ID?view=events /sources /sources/drive/files /sources/drive/files?condition=current&after=9
/sources/drive/files?condition=failed /sources/drive/files?condition=held /sources/drive/files?condition=skipped
/participants /dead-letters /docs"""


def fill(project: Path) -> None:
    """Syncs one file of each kind, and repeats its rows. Only a failed one needs its events to be listed."""
    (project / "drive").mkdir(parents=True)
    for name in ("report.docx", "gone.docx"):
        shutil.copy2(PROJECT / "examples/documents/report.docx", project / "drive" / name)
    (project / "drive/broken.docx").write_bytes(b"PK\3\4 and no more")
    (project / "drive/program.exe").write_bytes(b"MZ")
    (project / "docsaga.toml").write_text(_SETTINGS)
    time.sleep(1)  # Until the files count as finished.
    subprocess.run([DOCSAGA, "sync"], cwd=project, env=environment(), capture_output=True, check=False)
    with closing(sqlite3.connect(project / ".docsaga/log.sqlite")) as log, log:
        log.execute(
            "UPDATE files SET status = 'held', reason = 'Many are gone.', counted_at = 1 WHERE path = 'gone.docx'"
        )
        rows = {name: list(_rows(log, name)) for name in _SHARES}
        names = random.Random(0).choices(list(_SHARES), list(_SHARES.values()), k=FILES - len(_SHARES))
        for number, name in enumerate(names):
            path = f"{number // 100}/{number}-{name}"
            old_id, new_id = mirrored_id("drive", name), mirrored_id("drive", path)
            for table, row in rows[name]:
                values = [
                    each.replace(old_id, new_id).replace(name, path) if type(each) is str else each for each in row
                ]
                log.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)
        log.execute("UPDATE sagas SET updated_at = updated_at - rowid")
    # No pass may find out that the files are not there.
    shutil.rmtree(project / "drive")


def _rows(log: sqlite3.Connection, name: str) -> Iterator[tuple[str, tuple[object, ...]]]:
    keys = dict.fromkeys(("sagas", "summaries", "files"), "id") | ({"events": "saga_id"} if "broken" in name else {})
    for table, key in keys.items():
        for row in log.execute(f"SELECT * FROM {table} WHERE {key} = ?", [mirrored_id("drive", name)]).fetchall():
            yield table, row


def timings(project: Path, settings: str) -> dict[tuple[str, str], tuple[float, float]]:
    """By page and token, the median milliseconds, and the mean of the server's CPU milliseconds."""
    found = {}
    with Served(project, settings) as server:
        process = psutil.Process(server.child.pid)
        for page in _PAGES.split():
            for token, secret in (("admin", TOKEN), ("reader", "secret-of-the-reader")):
                address = page.replace("ID", mirrored_id("drive", "report.docx"))
                headers, seconds = {"Authorization": f"Bearer {secret}"}, []
                if server.api.get(address, headers=headers).status_code == 403:
                    continue
                cpu_seconds = sum(process.cpu_times()[:2])
                for _ in range(_ROUNDS):
                    seconds.append(server.api.get(address, headers=headers).raise_for_status().elapsed.total_seconds())
                cpu_seconds = sum(process.cpu_times()[:2]) - cpu_seconds
                found[page, token] = 1000 * statistics.median(seconds), 1000 * cpu_seconds / _ROUNDS
    return found


def main(project: Path) -> None:
    if not (project / ".docsaga").exists():
        fill(project)
    cases = timings(project, _SETTINGS), timings(project, f"{_SETTINGS}convert.chunks = true\n")
    print("| Page | Token | Current: ms | CPU ms | Outdated: ms | CPU ms |\n|---|---|---|---|---|---|")
    for page, token in cases[0]:
        print(f"| `{page}` | {token} |", *(f"{figure:.0f} |" for case in cases for figure in case[page, token]))
    slowest = max(milliseconds for case in cases for milliseconds, _ in case.values())
    verdict = "met" if slowest <= TARGET_MILLISECONDS else "MISSED"
    print(f"The slowest takes {slowest:.0f} ms. The target of {TARGET_MILLISECONDS} ms is {verdict}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
