"""Runs `loopwright` in forks of a process that has imported the compiler, which is half of a small build.

Run as a script, this is that process: each line of its standard input is a command, and each line of
its output the exit status.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import loopwright.cli.main
from loopwright.support.bytecode import remember_methods

MOST_SECONDS = 300
_NOT_THE_COMPILER = tuple(f"loopwright.{each}" for each in ("runtime", "__main__", "driver.loading"))


def import_the_compiler():
    """Forked processes then start warm."""
    for module in pkgutil.walk_packages(loopwright.__path__, "loopwright."):
        if not module.name.startswith(_NOT_THE_COMPILER):
            importlib.import_module(module.name)


@cache
def _server():
    return subprocess.Popen([sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def run_warm(arguments, folder, variables, given):
    """As `subprocess.run` would, with text."""
    with TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("input", "output", "error")]
        for path, text in zip(streams, (given, "", ""), strict=True):
            path.write_text(text)
        order = [arguments, str(Path(folder).absolute()), variables, list(map(str, streams))]
        print(json.dumps(order), file=_server().stdin, flush=True)
        status = int(_server().stdout.readline())
        return subprocess.CompletedProcess(
            arguments, status, *(each.read_text(errors="replace") for each in streams[1:])
        )


def _become(arguments, folder, variables, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.argv[1:] = arguments
    signal.alarm(MOST_SECONDS)
    loopwright.cli.main.main()


if __name__ == "__main__":
    import_the_compiler()
    remember_methods()
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            _become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
