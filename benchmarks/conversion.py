"""usage: python -m benchmarks.conversion OFFICE_FOLDER PDF_FOLDER

Prints the rows on conversion of docs/performance.md: docsaga beside three other converters, and Tesseract alone.
Any folder of Word, Excel and PowerPoint files will do, and any folder with PDFs of text.
The peers write only Markdown, and do not flush it to disk.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import pypdfium2

from benchmarks.measures import PROJECT, Line, environment, medians
from benchmarks.peers.convert_folder import Outcome, files_in
from benchmarks.peers.environment import PEERS, PEERS_PYTHON, install_peers
from benchmarks.scan import scan
from docsaga.participants.convert.pdf.page_reader import MAX_STAMP_CHARACTERS

PACKAGES = ("coordinator", "docsaga", "events", "migrations", "participants")
SAMPLES = PROJECT / "examples" / "documents"
SMALL_FILE_RUNS = 3
"""In each round, since one is so short."""
SLOWEST_FILES = 2
"""A few large files can decide a folder's time, so it is also timed without those that docling-rs is slowest on."""


def conversion(scratch: Path, office_folder: Path, pdf_folder: Path) -> Iterator[Line]:
    if not shutil.which("tesseract"):
        sys.exit("The scanned page is read with Tesseract. Install tesseract-ocr.")
    install_peers()
    for package in PACKAGES:  # As an installer does.
        compileall.compile_dir(PROJECT / package, quiet=1)
    yield from office_files(scratch, office_folder.resolve())
    yield from small_file(scratch)
    yield from text_pages(scratch, pdf_folder)
    yield from scanned_page(scratch)


def office_files(scratch: Path, folder: Path) -> Iterator[Line]:
    yield from _beside_peers(scratch, folder, "office files", 2.5)
    _, outcomes = _peer(scratch, PEERS_PYTHON, "docling-rs", folder)
    (rest := scratch / "rest").mkdir()
    slowest = {each.path for each in sorted(outcomes)[-SLOWEST_FILES:]}
    for number, path in enumerate(each.path for each in outcomes if each.path not in slowest):
        shutil.copyfile(path, rest / f"{number:06}-{Path(path).name}")
    yield from _beside_peers(scratch, rest, f"of them, without the {SLOWEST_FILES} slowest", 1)


def _beside_peers(scratch: Path, folder: Path, files: str, target: float) -> Iterator[Line]:
    figures = medians(
        partial(_run, scratch, folder),
        partial(_run_peer, scratch, PEERS_PYTHON, "docling-rs", folder),
        partial(_run_peer, scratch, sys.executable, "anydoc", folder),
    )
    count, (seconds, *others), (converted, *others_converted) = len(files_in(folder)), figures[::2], figures[1::2]
    work = f"`run` on {count} {files}, of which {converted:.0f} convert"
    peers = {"docling-rs": target, "anydoc": None}
    for (name, least), theirs, done in zip(peers.items(), others, others_converted, strict=True):
        yield Line(work, count / seconds, count / theirs, "files/s", f"{name}, which converts {done:.0f}", least)


def small_file(scratch: Path) -> Iterator[Line]:
    (folder := scratch / "small").mkdir()
    shutil.copy(SAMPLES / "report.docx", folder)
    runs = partial(_run, scratch, folder), partial(_run_peer, scratch, PEERS_PYTHON, "docling-rs", folder)
    figures = medians(*runs * SMALL_FILE_RUNS)
    ours, theirs = (SMALL_FILE_RUNS / sum(seconds) for seconds in (figures[::4], figures[2::4]))
    yield Line("`run` on one small Word file", ours, theirs, "runs/s", "docling-rs", None)


def text_pages(scratch: Path, folder: Path) -> Iterator[Line]:
    (pdfs := scratch / "pdfs").mkdir()
    pages = 0
    for number, path in enumerate(path for path in files_in(folder) if path.suffix.lower() == ".pdf"):
        pages += _copy_text_pages(path, pdfs / f"{number}.pdf")
    ours, theirs = medians(
        partial(_converting_seconds, scratch, "docsaga", pdfs, SAMPLES / "paper.pdf"),
        partial(_converting_seconds, scratch, "liteparse", pdfs, SAMPLES / "paper.pdf"),
    )
    yield Line(f"A text page of a PDF, of {pages}", 1000 * ours / pages, 1000 * theirs / pages, "ms", "liteparse", 4)


def scanned_page(scratch: Path) -> Iterator[Line]:
    (scans := scratch / "scans").mkdir()
    cores = os.cpu_count() or 1
    for number in range(cores):
        (scans / f"{number}.pdf").write_bytes(scan([number + 1]))
    (warm_up := scratch / "line.pdf").write_bytes(scan([1], lines=1))
    ours, theirs = medians(
        partial(_converting_seconds, scratch, "docsaga", scans, warm_up),
        partial(_converting_seconds, scratch, "tesseract", scans, warm_up),
    )
    yield Line("Scanned pages, on each core", cores / ours, cores / theirs, "pages/s", "Tesseract alone", None)


def _copy_text_pages(path: Path, copy: Path) -> int:
    """Returns their number. A page with hardly any text may be read by OCR, which has a row of its own."""
    with pypdfium2.PdfDocument(path) as document:
        for index in reversed(range(len(document))):
            with closing(document[index]) as page:
                has_text = page.get_textpage().count_chars() >= MAX_STAMP_CHARACTERS
            if not has_text:
                document.del_page(index)
        if len(document):
            document.save(copy)
        return len(document)


def _timed(scratch: Path, *command: object, statuses: tuple[int, ...] = (0,)) -> tuple[float, str]:
    """The seconds and the output of a command, in an empty folder."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        started = time.perf_counter()
        done = subprocess.run(list(map(str, command)), cwd=folder, env=environment(), capture_output=True, text=True)
        seconds = time.perf_counter() - started
    if done.returncode not in statuses or not done.stdout:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return seconds, done.stdout


def _run(scratch: Path, path: Path) -> list[float]:
    """The whole command's seconds, and how many files converted. It exits with 1 if any did not."""
    seconds, output = _timed(scratch, sys.executable, "-m", "docsaga", "run", "--json", path, statuses=(0, 1))
    return [seconds, sum(json.loads(line).get("state") == "completed" for line in output.splitlines())]


def _peer(scratch: Path, python: Path | str, library: str, *paths: Path) -> tuple[float, list[Outcome]]:
    seconds, output = _timed(scratch, python, PEERS / "convert_folder.py", library, *paths)
    return seconds, [Outcome(*each) for each in json.loads(output.splitlines()[-1])]


def _run_peer(scratch: Path, python: Path | str, library: str, folder: Path) -> list[float]:
    """As `_run`."""
    seconds, outcomes = _peer(scratch, python, library, folder)
    return [seconds, sum(each.is_converted for each in outcomes)]


def _converting_seconds(scratch: Path, library: str, folder: Path, warm_up: Path) -> list[float]:
    """Summed over the files, and without start-up."""
    _, outcomes = _peer(scratch, sys.executable, library, folder, warm_up)
    if not all(each.is_converted for each in outcomes):
        sys.exit(f"{library} could not convert every PDF, so the times would not compare.")
    return [sum(each.seconds for each in outcomes)]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print("| Work | docsaga | Against | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as temporary:
        for line in conversion(Path(temporary), Path(sys.argv[1]), Path(sys.argv[2])):
            print(line, flush=True)
