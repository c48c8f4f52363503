"""An index of a mirror's chunks and their embeddings, in SQLite. docsaga calls `add` and `remove`."""

import json
import os
import sqlite3
from contextlib import closing, contextmanager
from heapq import nlargest
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime would report its use to Microsoft.
from onnxruntime import InferenceSession

MODEL = "Xenova/all-MiniLM-L6-v2"
SCHEMA = """
CREATE TABLE IF NOT EXISTS chunks (task, document, revision, file, title, chunk, sha256, vector);
CREATE INDEX IF NOT EXISTS by_task ON chunks (task);
CREATE INDEX IF NOT EXISTS by_document ON chunks (document, revision);
CREATE INDEX IF NOT EXISTS by_text ON chunks (sha256);
"""
# While a new revision is on its way, the index has both. The older stands until its undo removes it.
CURRENT = """
SELECT file, title, chunk, vector FROM chunks AS found
WHERE revision = (SELECT min(revision) FROM chunks WHERE document = found.document)
"""

model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
tokenizer.enable_truncation(256)
tokenizer.no_padding()


def embed(text):
    """The mean of the tokens' vectors, scaled to length 1."""
    ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    vector = model.run(None, inputs)[0][0].mean(axis=0)
    return vector / np.linalg.norm(vector)


@contextmanager
def index():
    with closing(sqlite3.connect(Path(__file__).with_name("index.sqlite"), timeout=60)) as connection:
        connection.executescript(SCHEMA)
        with connection:
            yield connection


def add(task):
    document = task.id, task.document_id, task.revision, task.source, task.properties.get("title")
    rows, embedded = [], 0
    with index() as connection:
        for line in task.outputs["convert"]["chunks"].read().splitlines():
            chunk = json.loads(line)
            known = connection.execute("SELECT vector FROM chunks WHERE sha256 = ?", (chunk["sha256"],)).fetchone()
            embedded += not known
            rows.append((*document, line, chunk["sha256"], known[0] if known else embed(chunk["text"]).tobytes()))
        connection.execute("DELETE FROM chunks WHERE task = ?", (task.id,))  # A step may run twice.
        connection.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    return {"chunks": len(rows), "embedded": embedded}


def remove(task):
    with index() as connection:
        connection.execute("DELETE FROM chunks WHERE task = ?", (task.id,))


def nearest(question, count):
    wanted = embed(question)
    with index() as connection:
        rows = nlargest(count, connection.execute(CURRENT), lambda row: np.frombuffer(row[3], np.float32) @ wanted)
    return [{"file": file, "title": title, **json.loads(chunk)} for file, title, chunk, _ in rows]
