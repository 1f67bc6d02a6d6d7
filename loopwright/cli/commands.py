"""What each command of `loopwright` does with its flags. Imports are late, so that each pays only for what it uses."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from loopwright.cli.options import Command
from loopwright.cli.reporting import Reporter
from loopwright.support.diagnostics import Refusal
from loopwright.support.process import become

if TYPE_CHECKING:
    from loopwright.driver.runs import Trial


def _build(command: Command) -> int:
    from loopwright.driver.build import build

    build(command.request)
    return 0


def _translate(command: Command) -> int:
    from loopwright.driver.build import translate

    translate(command.request)
    return 0


def _run(command: Command) -> int:
    from loopwright.driver.launch import cached_program

    request = command.request
    program = cached = cached_program(request)
    words = [request.inputs[0].stem, *command.arguments]
    if request.transport == "mpi" and (launcher := _mpi_launcher(program, request.images or 1)):
        words = [*launcher, str(program), *command.arguments]
        program = Path(words[0])
    elif request.images is not None:
        os.environ["LOOPWRIGHT_IMAGES"] = str(request.images)
    try:
        if not request.settings.profile:
            become(program, words)
        from loopwright.driver.profiling import run_profiled

        status, profile = run_profiled(program, words, cached.parent)
    except OSError as error:
        text = f"cannot run {program}: {error.strerror}"
        raise Refusal("cannot-run", None, text, help="set LOOPWRIGHT_CACHE to a folder that allows programs") from None
    print(f"\n{profile}", file=sys.stderr)
    return status


def _mpi_launcher(program: Path, images: int) -> list[str]:
    """Nothing if the program has no coarrays."""
    from loopwright.driver import mpi

    return mpi.launcher(images) if mpi.TRANSPORT in program.read_bytes() else []


def _explain(command: Command) -> int:
    from loopwright.driver.explaining import entries, page, text
    from loopwright.driver.inputs import protect_sources
    from loopwright.support.files import write_whole

    request, flags = command.request, command.flags
    if flags.html or request.output:
        output = request.output or Path(request.inputs[0].with_suffix(".html").name)
        protect_sources([output], request)
        write_whole(output, page.page(entries.Explanation(request, has_pictures=True)))
        print(f"wrote {output}", file=sys.stderr)
        return 0
    assert isinstance(request.report, Reporter)
    show = replace(request.report, to_output=True)
    nothing = (
        "there are no loop nests" if request.settings.auto else "there are no directives, and the scheduler is off"
    )
    for message in list(text.messages(entries.Explanation(request), flags.brief)) or [nothing]:
        show(message.rstrip() if show.as_json else message)
    return 0


def _trial(command: Command) -> Trial:
    from loopwright.driver.runs import Trial
    from loopwright.support.source import read_bytes

    request, flags = command.request, command.flags
    usual = 0 if request.settings.fp_model == "strict" else 1e-6
    given = read_bytes(flags.input) if flags.input else b""
    tolerance = usual if flags.tolerance is None else flags.tolerance
    return Trial(request.inputs[0].stem, command.arguments, given, tolerance, flags.ignore)


def _verify(command: Command) -> int:
    from loopwright.driver.verification import verify

    agree, report = verify(command.request, _trial(command))
    print(report)
    return int(not agree)


def _tune(command: Command) -> int:
    from loopwright.driver.inputs import protect_sources
    from loopwright.driver.tuning.search import tune
    from loopwright.support.files import write_all
    from loopwright.support.source import read_bytes

    request, flags = command.request, command.flags
    outputs = {path: path.with_suffix(f".tuned{path.suffix}") for path in request.inputs if not flags.in_place}
    outputs = {request.inputs[0]: request.output} if request.output else outputs
    protect_sources(list(outputs.values()), request, *filter(None, [flags.input]))
    if not os.access(folder := (request.output or request.inputs[0]).parent, os.W_OK):
        raise Refusal("cannot-write", None, f"cannot write in {folder}", help="choose another place with -o")
    tuned = tune(request, _trial(command), flags.time_limit, partial(print, file=sys.stderr))
    for target, directives in tuned.directives.items():
        print(f"{target}:", *directives, sep="\n    ")
    if tuned.directives:
        times = f"as it was {tuned.untuned_seconds:.3f} s, tuned {tuned.seconds:.3f} s"
        print(f"{times}: speed-up {tuned.untuned_seconds / tuned.seconds:.2f}")
    else:
        hint = "; with --no-auto, `tune` writes the best even so" if request.settings.auto else ""
        print(f"no directives that were tried beat the program as it is{hint}")
    unchanged = {request.inputs[0]: read_bytes(request.inputs[0])} if request.output else {}
    files = {outputs.get(path, path): content for path, content in (tuned.texts or unchanged).items()}
    write_all(files)
    for output in files:
        print(f"wrote {output}")
    return 0


COMMANDS: dict[str, Callable[[Command], int]] = {
    "run": _run,
    "build": _build,
    "translate": _translate,
    "explain": _explain,
    "verify": _verify,
    "tune": _tune,
}
