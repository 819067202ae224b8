"""The command line: arguments and printing only. Heavy libraries load once a command needs them."""

import gc
import importlib
import os
import sys
from collections.abc import Sequence

from neolink.cli import exit_codes
from neolink.cli.commands import parse
from neolink.cli.console import Console


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code. Without `argv`, this is the whole process."""
    if argv is not None:
        return _execute(argv)
    # Imports and query results make millions of lasting objects, which need no frequent scans.
    gc.set_threshold(200_000, 20, 100)
    # The thread that talks to Neo4j needs the interpreter briefly and often, while others compute.
    sys.setswitchinterval(0.0005)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = _execute(sys.argv[1:])
    if code in exit_codes.CUT_SHORT:
        os._exit(code)  # Other threads may be deep in a kernel, or blocked on the output.
    gc.freeze()  # Or the exit would scan all those objects once more.
    return code


def _execute(argv: Sequence[str]) -> int:
    console = Console(json="--json" in argv)
    with exit_codes.watching_signals() as signals:
        try:
            if parsed := parse(argv):
                command, args = parsed
                console = Console(args.quiet, args.json)
                module, function = command.handler.split(".")
                with console.catching_warnings():
                    handlers = importlib.import_module(f"neolink.cli.{module}")
                    getattr(handlers, function)(args, console)
            sys.stdout.flush()
        except exit_codes.Reported as failure:
            return failure.code
        except (Exception, KeyboardInterrupt) as error:
            if (ending := exit_codes.ending_of(error, signals)) is None:
                raise
            console.fail(*ending)
            return ending.code
    return 0
