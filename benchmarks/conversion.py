"""usage: python -m benchmarks.conversion OFFICE_FOLDER PDF_FOLDER

Prints the rows on conversion of docs/performance.md: docsaga beside its release 0.1.0 and three other converters.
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
from benchmarks.peers.convert_folder import files_in
from benchmarks.peers.environment import PEERS, PEERS_PYTHON, install_peers
from benchmarks.scan import scan
from docsaga.participants.convert.pdf.page_reader import MAX_STAMP_CHARACTERS

RELEASE = "e925262"
"""The commit of 0.1.0."""
PACKAGES = ("coordinator", "docsaga", "events", "migrations", "participants")
SAMPLES = PROJECT / "examples" / "documents"
SMALL_FILE_RUNS = 3
"""In each round, since one is so short."""


def conversion(scratch: Path, office_folder: Path, pdf_folder: Path) -> Iterator[Line]:
    if not shutil.which("tesseract"):
        sys.exit("The scanned page is read with Tesseract. Install tesseract-ocr.")
    install_peers()
    release = _extract_release(scratch / "release")
    for root in (PROJECT, release):  # As an installer does.
        for package in PACKAGES:
            compileall.compile_dir(root / package, quiet=1)
    yield from office_files(scratch, release, office_folder.resolve())
    yield from small_file(scratch, release)
    yield from text_pages(scratch, pdf_folder)
    yield from scanned_page(scratch, release)


def office_files(scratch: Path, release: Path, folder: Path) -> Iterator[Line]:
    figures = medians(
        partial(_run, scratch, PROJECT, folder),
        partial(_run, scratch, release, folder),
        partial(_peer, scratch, PEERS_PYTHON, "docling-rs", folder),
        partial(_peer, scratch, sys.executable, "anydoc", folder),
    )
    count, (seconds, *others), (converted, *others_converted) = len(files_in(folder)), figures[::2], figures[1::2]
    work = f"`run` on {count} office files, of which {converted:.0f} convert"
    peers = {"0.1.0": 2, "docling-rs": 2, "anydoc": None}
    for (name, target), theirs, done in zip(peers.items(), others, others_converted, strict=True):
        yield Line(work, count / seconds, count / theirs, "files/s", f"{name}, which converts {done:.0f}", target)


def small_file(scratch: Path, release: Path) -> Iterator[Line]:
    runs = [partial(_run, scratch, root, SAMPLES / "report.docx") for root in (PROJECT, release)]
    figures = medians(*runs * SMALL_FILE_RUNS)
    ours, theirs = (SMALL_FILE_RUNS / sum(seconds) for seconds in (figures[::4], figures[2::4]))
    yield Line("`run` on one small Word file", ours, theirs, "runs/s", "0.1.0", 1.5)


def text_pages(scratch: Path, folder: Path) -> Iterator[Line]:
    (pdfs := scratch / "pdfs").mkdir()
    pages = 0
    for number, path in enumerate(path for path in files_in(folder) if path.suffix.lower() == ".pdf"):
        pages += _copy_text_pages(path, pdfs / f"{number}.pdf")
    ours, theirs = medians(
        partial(_converting_seconds, scratch, PROJECT, "docsaga", pdfs, SAMPLES / "paper.pdf"),
        partial(_converting_seconds, scratch, PROJECT, "liteparse", pdfs, SAMPLES / "paper.pdf"),
    )
    yield Line(f"A text page of a PDF, of {pages}", 1000 * ours / pages, 1000 * theirs / pages, "ms", "liteparse", 4)


def scanned_page(scratch: Path, release: Path) -> Iterator[Line]:
    (scans := scratch / "scans").mkdir()
    cores = os.cpu_count() or 1
    for number in range(cores):
        (scans / f"{number}.pdf").write_bytes(scan([number + 1]))
    (warm_up := scratch / "line.pdf").write_bytes(scan([1], lines=1))
    ours, theirs = medians(
        partial(_converting_seconds, scratch, PROJECT, "docsaga", scans, warm_up),
        partial(_converting_seconds, scratch, release, "docsaga-0.1.0", scans, warm_up),
    )
    yield Line("Scanned pages with Tesseract, on each core", cores / ours, cores / theirs, "pages/s", "0.1.0", 4)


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


def _extract_release(folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE, *PACKAGES], cwd=PROJECT)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def _timed(scratch: Path, root: Path, *command: object, statuses: tuple[int, ...] = (0,)) -> tuple[float, str]:
    """The seconds and the output of a command, in an empty folder and with the docsaga that is in `root`."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        started = time.perf_counter()
        done = subprocess.run(
            list(map(str, command)), cwd=folder, env=environment(PYTHONPATH=str(root)), capture_output=True, text=True
        )
        seconds = time.perf_counter() - started
    if done.returncode not in statuses or not done.stdout:
        sys.exit(f"{' '.join(done.args)} failed:\n{done.stderr}")
    return seconds, done.stdout


def _run(scratch: Path, root: Path, path: Path) -> list[float]:
    """The whole command's seconds, and how many files converted. It exits with 1 if any did not."""
    seconds, output = _timed(scratch, root, sys.executable, "-m", "docsaga", "run", "--json", path, statuses=(0, 1))
    return [seconds, sum(json.loads(line).get("state") == "completed" for line in output.splitlines())]


def _peer(scratch: Path, python: Path | str, library: str, folder: Path) -> list[float]:
    """As `_run`."""
    seconds, output = _timed(scratch, PROJECT, python, PEERS / "convert_folder.py", library, folder)
    return [seconds, float(output.split()[-2])]


def _converting_seconds(scratch: Path, root: Path, library: str, folder: Path, warm_up: Path) -> list[float]:
    """Summed over the files, and without start-up."""
    _, output = _timed(scratch, root, sys.executable, PEERS / "convert_folder.py", library, folder, warm_up)
    converted, seconds = map(float, output.split()[-2:])
    if converted < len(files_in(folder)):
        sys.exit(f"{library} could not convert every PDF, so the times would not compare.")
    return [seconds]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print("| Work | docsaga | Against | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="docsaga-benchmark-") as temporary:
        for line in conversion(Path(temporary), Path(sys.argv[1]), Path(sys.argv[2])):
            print(line, flush=True)
