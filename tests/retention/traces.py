"""A person's file, and a search of bytes for what it must not leave behind once it is forgotten."""

import hashlib
import os
from pathlib import Path

NAME, TEXT = "Zelda Quimby", "Xylophone diagnosis"


def save(site, path, content):
    """Long enough ago that a pass does not wait for it to settle."""
    saved = site.write(path, content)
    os.utime(saved, (saved.stat().st_mtime - 100,) * 2)


def marks_of(*contents):
    """In lower case, since the id and the search column spell the name so."""
    return ["zelda", "quimby", "xylophone", *(hashlib.sha256(each).hexdigest() for each in contents)]


def found_in(content, marks):
    content = (content.encode() if isinstance(content, str) else content).lower()
    return [mark for mark in marks if mark.lower().encode() in content]


def traces_under(marks, *folders):
    """By path, the marks that are in a file's bytes or in any name."""
    paths = [path for folder in folders for path in Path(folder).rglob("*")]
    assert paths
    found = {str(path): found_in(path.name, marks) for path in paths}
    for path in filter(Path.is_file, paths):
        found[str(path)] += found_in(path.read_bytes(), marks)
    return {path: each for path, each in found.items() if each}
