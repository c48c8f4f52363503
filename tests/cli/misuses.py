"""Gives an address in every place of every command, and where there is no place for it. Prints what fails, as JSON."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout

import typer

from docsaga.cli.main import app, main


def misuses(address):
    yield from ([address], [f"--{address}"], ["--config", address, "status"])
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield [name, *[address] * (len(arguments) + 1)]
        if arguments:
            yield [name, *[address] * len(arguments)]
        required = ["a.txt"] * sum(each.required for each in arguments)
        for option in (each for each in command.params if each not in arguments and not each.is_flag):
            yield [name, *required, f"{option.opts[0]}={address}"]


if __name__ == "__main__":
    for arguments in [each for address in sys.argv[1:] for each in misuses(address)]:
        sys.argv[1:], said = arguments, io.TextIOWrapper(io.BytesIO(), write_through=True)
        os.environ.pop("DOCSAGA_CONFIG", None)
        try:
            with redirect_stdout(said), redirect_stderr(said):
                main()
        except SystemExit as ended:
            if ended.code:
                print(json.dumps([arguments, said.buffer.getvalue().decode()]))
