"""Imports a handler's file under a module name that holds its path.

`multiprocessing` sends a function to a spawned process as its module's name. This module poses as the package of such
names, so any process can import them, and a file called `json.py` hides nothing.
"""

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from urllib.parse import quote, unquote_to_bytes

__path__: list[str] = []


class _Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        package, _dot, path = name.rpartition(".")
        if package != __name__:
            return None
        return importlib.util.spec_from_file_location(name, os.fsdecode(unquote_to_bytes(path)))


sys.meta_path.append(_Finder())


def import_file(path: Path) -> ModuleType:
    # Last on the path, so that the handler's neighbours can be imported and can hide nothing.
    sys.path.append(str(path.parent))
    return importlib.import_module(f"{__name__}.{quote(os.fsencode(path)).replace('.', '%2E')}")
