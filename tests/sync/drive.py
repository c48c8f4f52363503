"""A site with a folder `drive`, which is mirrored to `mirror`."""

import csv
import os
import re
import stat
import time
from urllib.parse import unquote

import yaml

from tests.documents import word_document
from tests.site import PROJECT, files_under

WITH_PASSWORD = PROJECT / "tests/convert/files/password.docx"


def save(site, path, text="Some words.", pictures=1, *, content=None):
    """As if some time ago, so that a pass need not wait for the file to settle."""
    file = site.write(f"drive/{path}", word_document(text, pictures) if content is None else content)
    os.utime(file, ns=(time.time_ns() - 100 * 10**9,) * 2)
    return file


def save_texts(site, paths):
    """Each says its own path."""
    for path in paths:
        save(site, path, content=path.encode())


def report(site, *options, expect=0):
    """By path, the status in the report of one more pass."""
    sync(site, "--report", "report.csv", *options, expect=expect)
    with (site / "report.csv").open(encoding="utf-8-sig") as file:
        return {row["path"]: row["status"] for row in csv.DictReader(file)}


def sync(site, *options, expect=0):
    """By path, what changed."""
    return {each["path"]: each for each in site.json("sync", "drive", "--to", "mirror", *options, expect=expect)}


def changes(site, *options, expect=0):
    return {path: each["change"] for path, each in sync(site, *options, expect=expect).items()}


def split(markdown):
    """The front matter, as a YAML parser reads it, and the rest."""
    _, front_matter, body = markdown.decode().split("---\n", 2)
    return yaml.safe_load(front_matter), body


def mirrored(files):
    """By source path: the front matter, the body without its links, and its pictures. Nothing else may be there."""
    documents, accounted = {}, set()
    for key in (key for key in files if key.endswith(".md")):
        fields, body = split(files[key])
        folder = key.removesuffix(key.rpartition("/")[2])
        pictures = [folder + unquote(link) for link in re.findall(r"!\[.*?\]\((.*?)\)", body)]
        documents[fields["source"]] = fields, re.sub(r"\]\(.*?\)", "]", body), [files[each] for each in pictures]
        accounted |= {key, *pictures, f"{key.removesuffix('.md')}.chunks.jsonl"}
    assert files.keys() <= accounted
    return documents


def texts(site, folder="mirror"):
    return {path: body.split("\n")[1] for path, (_, body, _) in mirrored(files_under(site / folder)).items()}


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def reasons(site, *command):
    """By path, why the report says that it was skipped, and what the command printed."""
    said = site.call(*command, "--report", "report.csv")
    with (site / "report.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "skipped"]
    return {row["path"].removeprefix(f"{site / 'drive'}/"): row["reason"] for row in rows}, said.stdout
