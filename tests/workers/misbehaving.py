"""Work for child processes. A command's id says what it does."""

import os
import re
import subprocess
import sys
import time

from docsaga.participants.participant import Result


def build():
    return perform


def perform(work):
    match work.command.id:
        case "hang":
            work.report(os.getpid(), subprocess.Popen(["sleep", "300"]).pid)
            re.match("(a+)+$", "a" * 100 + "b")  # It never lets go of the interpreter.
        case "eat":
            _meal = b"x" * 2**29
            time.sleep(300)
        case "crash":
            os.abort()
    return Result({"pid": os.getpid()})


if __name__ == "__main__":
    from docsaga.participants.participant import Work
    from docsaga.participants.runtime.children import Children, Limits
    from tests.workers import misbehaving
    from tests.workers.test_worker import command

    class Telling(Work):
        def report(self, child, grandchild):
            print(int(child), int(grandchild), flush=True)

    Children(misbehaving.build, Limits(sys.maxsize, 9), show_output=False).perform(Telling(command("hang")))
