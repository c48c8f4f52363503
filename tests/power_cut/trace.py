"""What a command wrote and flushed, as `strace` recorded it. No way of calling the kernel gets past that."""

import os
import re
import subprocess
from typing import NamedTuple

FLUSHES = ("fsync", "fdatasync", "syncfs")
_FLUSH_MICROSECONDS = 3000
"""Added to each flush. As on an ordinary disk, other threads then work while it lasts."""
_WITHOUT_HANDLES = "?open,?mkdir,?rmdir,?unlink,?rename,?link"
"""Only some processors have these calls."""
_CHANGES = f"openat,mkdirat,unlinkat,?renameat,renameat2,linkat,write,pwrite64,ftruncate,{_WITHOUT_HANDLES}"
_STRACE = [
    *("strace", "--follow-forks", "--seccomp-bpf", "--quiet=all", "--signal=none", "--decode-fds=path"),
    *("-xx", f"--string-limit={2**24}", f"--trace={_CHANGES},{','.join(FLUSHES)}"),
    f"--inject={','.join(FLUSHES)}:delay_enter={_FLUSH_MICROSECONDS}",
]
_UNFINISHED = " <unfinished ...>"


class Call(NamedTuple):
    """A system call that succeeded. It began and ended at these lines of the trace."""

    began: int
    ended: int
    kind: str
    """`create`, `mkdir`, `remove`, `rename`, `link`, `write`, `truncate`, or one of `FLUSHES`."""
    path: str
    source: str | None = None
    """What a rename or a link gives the new name to."""
    data: bytes = b""
    offset: int | None = None
    """Where a write starts, unless it appends, or a truncation ends."""
    is_unlinked: bool = False
    """The file or folder was open, and had lost this path."""


class Trace(NamedTuple):
    calls: list[Call]
    exit_status: int
    errors: str


def record(command, folder, environment, output):
    """Runs the command to its end. Its standard output goes to the file `output`, so that it is among the writes."""
    trace = output.with_suffix(".trace")
    with output.open("wb") as printed:
        options = {"cwd": folder, "env": environment, "stdout": printed, "stderr": subprocess.PIPE, "text": True}
        ended = subprocess.run([*_STRACE, f"--output={trace}", *command], timeout=240, **options)
    with trace.open() as lines:
        calls = sorted(call for each in _whole_calls(lines) for call in _parse(*each, str(folder)))
    trace.unlink()
    return Trace(calls, ended.returncode, ended.stderr)


def _whole_calls(lines):
    """A call is split over two lines if another thread's comes between its beginning and its end."""
    beginnings = {}
    for number, line in enumerate(lines):
        thread, text = line.rstrip().split(maxsplit=1)
        if text.endswith(_UNFINISHED):
            beginnings[thread] = number, text.removesuffix(_UNFINISHED)
        elif text.startswith("<..."):
            began, beginning = beginnings.pop(thread, (number, ""))
            yield began, number, beginning + text.partition(" resumed>")[2]
        else:
            yield number, number, text


def _parse(began, ended, text, working_folder):
    name, _, rest = text.partition("(")
    listed, _, result = rest.rpartition(" = ")
    if not result[:1].isdigit() or (name.startswith("open") and not re.search("O_CREAT|O_TRUNC", listed)):
        return
    arguments = listed.rstrip().removesuffix(")").split(", ")
    if f"?{name}" in _WITHOUT_HANDLES.split(","):
        paths = [_path(each, working_folder) for each in arguments if each.startswith('"')]
    else:
        paths = [_path(arguments[0])]
        if name.removesuffix("2").endswith("at"):
            paths = [_path(arguments[1], paths[0])]
        if name.startswith(("rename", "link")):
            paths.append(_path(arguments[3], _path(arguments[2])))
    call = Call(began, ended, name, paths[-1], is_unlinked=arguments[0].endswith("(deleted)"))
    match name.removesuffix("2").removesuffix("at"):
        case "open":
            yield call._replace(kind="create")
            if "O_TRUNC" in listed:
                yield call._replace(kind="truncate", offset=0)
        case "mkdir":
            yield call._replace(kind="mkdir")
        case "unlink" | "rmdir":
            yield call._replace(kind="remove")
        case "rename" | "link" as kind:
            yield call._replace(kind=kind, source=paths[0])
        case "write" | "pwrite64":
            offset = int(arguments[3]) if name == "pwrite64" else None
            yield call._replace(kind="write", data=_bytes(arguments[1])[: int(result)], offset=offset)
        case "ftruncate":
            yield call._replace(kind="truncate", offset=int(arguments[1]))
        case _:
            yield call


def _path(argument, folder=""):
    return os.path.normpath(os.path.join(folder, os.fsdecode(_bytes(argument))))  # noqa: PTH118


def _bytes(argument):
    """Of a string, or of the path that follows a handle. Both are written in hexadecimal."""
    start = argument.find("\\x")
    return bytes.fromhex(argument[start : argument.rfind("\\x") + 4].replace("\\x", "")) if start >= 0 else b""
