"""Runs a `docsaga` command in a fork of a process that has done its imports, which take most of a short command's time.

A command that needs an interpreter of its own, or runs in the background, is started in the usual way.
"""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

_READ_AT_START = ("PYTHON", "LC_", "LANG", "TZ", "LD_PRELOAD")
"""The starts of the variables that would have no effect in a fork."""
_context = multiprocessing.get_context("forkserver")
_fixed_variables = None


def begin():
    """What docsaga imports only on demand is left out, so that a missing or circular import still shows."""
    from multiprocessing import forkserver

    global _fixed_variables
    _context.set_forkserver_preload(["docsaga.__main__", "docsaga.cli.main"])
    forkserver.ensure_running()
    _fixed_variables = _read_at_start(os.environ)


def can_run(environment):
    return _read_at_start(environment) == _fixed_variables


def run(command, folder, environment, timeout_seconds):
    """As `subprocess.run` with captured text."""
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        process = _context.Process(target=_main, args=(command, folder, environment, stdout.name, stderr.name))
        process.start()
        process.join(timeout_seconds)
        said = [Path(each.name).read_text() for each in (stdout, stderr)]
    if (status := process.exitcode) is None:
        process.kill()
        raise subprocess.TimeoutExpired(command, timeout_seconds, *said)
    process.close()
    return subprocess.CompletedProcess(command, status, *said)


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


def _main(command, folder, environment, *outputs):
    from docsaga.__main__ import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY), descriptor)
    sys.argv = list(map(str, command))
    try:
        main()
    finally:  # What the interpreter does at its exit, and a fork would skip.
        threading._shutdown()
        atexit._run_exitfuncs()
