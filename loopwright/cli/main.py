"""`loopwright`: picks the command. Imports are late, so that each command pays only for what it uses."""

from __future__ import annotations

import os
import signal
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import NoReturn

from loopwright.cli.ending import exit_after
from loopwright.cli.options import parse
from loopwright.cli.reporting import reporter_for
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal


def main() -> NoReturn:
    exit_after(lambda: _dispatch(sys.argv[1:]))


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] in (["clawfc"], ["sac2c"]):
        return int(resolve_name(f"loopwright.cli.{arguments[0]}:main")(arguments[1:]))
    split = arguments.index("--") if arguments[:1] in (["run"], ["verify"]) and "--" in arguments else len(arguments)
    command, request, flags = parse(arguments[:split])
    if command == "run":
        _run(request, arguments[split + 1 :])
    if command == "verify":
        return _verify(request, flags, arguments[split + 1 :])
    from loopwright.driver.build import build, explain, translate

    if command == "translate":
        translate(request)
    elif command == "build":
        build(request)
    else:
        explain(replace(request, report=replace(reporter_for(arguments), to_output=True)))
    return 0


def _verify(request: Request, flags: Namespace, arguments: list[str]) -> int:
    from loopwright.driver.verification import Trial, verify

    usual = 0 if request.settings.fp_model == "strict" else 1e-6
    tolerance = usual if flags.tolerance is None else flags.tolerance
    agree, report = verify(request, Trial(arguments, flags.input, tolerance, flags.ignore))
    print(report)
    return int(not agree)


def _run(request: Request, arguments: list[str]) -> NoReturn:
    from loopwright.driver import mpi
    from loopwright.driver.launch import cached_program

    program = cached_program(request)
    command = [request.inputs[0].stem, *arguments]
    if request.transport == "mpi" and mpi.TRANSPORT in program.read_bytes():
        command = [*mpi.launcher(request.images or 1), str(program), *arguments]
        program = Path(command[0])
    elif request.images is not None:
        os.environ["LOOPWRIGHT_IMAGES"] = str(request.images)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execv(program, command)
    except OSError as error:
        text = f"cannot run {program}: {error.strerror}"
        raise Refusal("cannot-run", None, text, help="set LOOPWRIGHT_CACHE to a folder that allows programs") from None
