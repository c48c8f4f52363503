"""A full-text index of a mirror, in SQLite. docsaga calls `add` and `remove`; `python search.py WORDS` searches."""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

SCHEMA = """
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, task, document, revision, source, place);
CREATE INDEX IF NOT EXISTS passages_by_task ON passages (task);
CREATE INDEX IF NOT EXISTS passages_by_document ON passages (document, revision);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5 (text);
"""

# While a new revision is on its way, the index has both. The older is the one that stands until its undo removes it.
SEARCH = """
SELECT source, place, snippet(words, 0, '[', ']', '…', 12) FROM words JOIN passages AS found ON id = words.rowid
WHERE words MATCH ? AND revision = (SELECT min(revision) FROM passages WHERE document = found.document)
ORDER BY rank LIMIT 10
"""


@contextmanager
def index():
    with closing(sqlite3.connect(Path(__file__).with_name("index.sqlite"), timeout=60)) as connection:
        connection.executescript(SCHEMA)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection


def add(task):
    chunks = map(json.loads, task.outputs["convert"]["chunks"].read().splitlines())
    with index() as connection:
        _forget(connection, task)  # A step may run twice.
        for chunk in chunks:
            row = task.id, task.document_id, task.revision, task.source, _place(chunk)
            added = connection.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", row)
            connection.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (added.lastrowid, chunk["text"]))
    return {}


def _place(chunk):
    """A Word file or a sheet has no pages, so its heading is cited."""
    pages = chunk["pages"]
    if len(pages) > 1:
        return f"pages {pages[0]}-{pages[-1]}"
    return f"page {pages[0]}" if pages else " > ".join(chunk["headings"]) or "start"


def remove(task):
    with index() as connection:
        _forget(connection, task)


def _forget(connection, task):
    connection.execute("DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE task = ?)", (task.id,))
    connection.execute("DELETE FROM passages WHERE task = ?", (task.id,))


if __name__ == "__main__":
    query = " ".join('"' + word.replace('"', '""') + '"' for word in sys.argv[1:]) or sys.exit(__doc__)
    with index() as connection:
        for source, place, snippet in connection.execute(SEARCH, (query,)):
            print(f"{source}, {place}: {' '.join(snippet.split())}")
