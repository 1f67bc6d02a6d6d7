"""`verify`: runs a program as the system's compiler builds it and as Loopwright does, and compares the two."""

from __future__ import annotations

import math
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from loopwright.driver.host_tools import host_flags, run_host
from loopwright.driver.languages import language_of
from loopwright.driver.launch import cached_program
from loopwright.driver.linking import is_linker_input
from loopwright.driver.request import Request
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.source import read_bytes

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?)")
_MOST_SHOWN = 5


@dataclass(frozen=True)
class Trial:
    """How both programs are run and compared."""

    arguments: Sequence[str] = ()
    input_file: Path | None = None
    tolerance: float = 0
    """The relative difference that two reals may have."""
    ignored: re.Pattern[str] | None = None
    """Finds the lines that are not compared."""


@dataclass(frozen=True)
class _Outcome:
    status: int
    lines: list[tuple[int, str]]
    seconds: float


def verify(request: Request, trial: Trial) -> tuple[bool, str]:
    """Whether the programs agree, and a report."""
    given = read_bytes(trial.input_file) if trial.input_file else b""
    optimised = cached_program(request)
    with TemporaryDirectory(dir=optimised.parent) as scratch:
        original = _build_original(request, Path(scratch))
        before, after = (_run(each, request.inputs[0].stem, trial, given) for each in (original, optimised))
    return _compare(before, after, trial.tolerance)


def _build_original(request: Request, scratch: Path) -> Path:
    """To the system's compiler, directives are comments. It fuses no multiply-add, so its bits are the source's."""
    fortran = [path for path in request.inputs if language_of(path) == "fortran"]
    jobs = _fortran_jobs(fortran, request, scratch) if fortran else []
    for path in request.inputs:
        if language_of(path) == "cxx":
            jobs.append(("CC" if path.suffix == ".c" else "CXX", path, []))
        elif path not in fortran and not is_linker_input(path):
            raise Refusal("bad-option", None, f"`verify` has no system compiler for {path}")
    exact = replace(request, settings=replace(request.settings, fp_model="strict"))
    openmp = ["-fopenmp"] * request.settings.openmp
    objects = [scratch / f"{index}.o" for index in range(len(jobs))]
    for (compiler, path, flags), made in zip(jobs, objects, strict=True):
        run_host(compiler, [*flags, *host_flags(exact), *openmp, "-c", path, "-o", made])
    compilers = {compiler for compiler, _, _ in jobs}
    linker = next((each for each in ("FC", "CXX") if each in compilers), "CC")
    libraries = [*request.link_flags, *openmp, *["-lstdc++"] * (compilers >= {"FC", "CXX"}), "-lm"]
    run_host(linker, [*objects, *filter(is_linker_input, request.inputs), "-o", scratch / "original", *libraries])
    return scratch / "original"


def _fortran_jobs(paths: Sequence[Path], request: Request, scratch: Path) -> list[tuple[str, Path, list[str]]]:
    from loopwright.driver.fortran_files import in_build_order
    from loopwright.driver.fortran_source import language_flags

    return [
        ("FC", file.path, [f"-J{scratch}", f"-I{scratch}", "-fcoarray=single", *language_flags(file, request)])
        for file in with_deep_stack(lambda: in_build_order(paths, request))
    ]


def _run(program: Path, name: str, trial: Trial, given: bytes) -> _Outcome:
    start = perf_counter()
    try:
        result = subprocess.run(
            [name, *trial.arguments],
            executable=program,
            input=given,
            stdout=subprocess.PIPE,
            env={**os.environ, "LOOPWRIGHT_IMAGES": "1"},
            check=False,
        )
    except OSError as error:
        raise Refusal("cannot-run", None, f"cannot run {program}: {error.strerror}") from None
    seconds = perf_counter() - start
    lines = enumerate(result.stdout.decode(errors="backslashreplace").splitlines(), 1)
    kept = [(number, line) for number, line in lines if not (trial.ignored and trial.ignored.search(line))]
    return _Outcome(result.returncode, kept, seconds)


def _compare(original: _Outcome, optimised: _Outcome, tolerance: float) -> tuple[bool, str]:
    pairs = zip_longest(original.lines, optimised.lines)
    unequal = [
        (_distance(one[1], other[1]) if one and other else math.inf, one, other)
        for one, other in pairs
        if not (one and other and one[1] == other[1])
    ]
    wrong = [(one, other) for distance, one, other in unequal if distance > tolerance]
    report = []
    for one, other in wrong[:_MOST_SHOWN]:
        report.append(f"line {(one or other)[0]} differs")
        for label, line in (("original: ", one), ("optimised:", other)):
            report.append(f"  {label} {line[1] if line else '(no such line)'}")
    if wrong:
        report.append(f"DIFFERENT: {len(wrong)} of {max(len(original.lines), len(optimised.lines))} lines")
    elif unequal:
        report.append(
            f"the outputs agree: reals differ by at most {max(each[0] for each in unequal):.1e} of their size"
        )
    else:
        report.append("the outputs are identical" if original.lines else "there is no output to compare")
    if original.status != optimised.status:
        report.append(f"DIFFERENT: the original exits with {original.status}, the optimised with {optimised.status}")
    elif original.status:
        report.append(f"both programs fail, with exit status {original.status}")
    times = f"original {original.seconds:.3f} s, optimised {optimised.seconds:.3f} s"
    report.append(f"{times}: speed-up {original.seconds / optimised.seconds:.2f}")
    return not wrong and original.status == optimised.status == 0 and bool(original.lines), "\n".join(report)


def _distance(one: str, other: str) -> float:
    """The largest relative difference between the reals of two lines. Infinite if words or integers differ."""
    pieces = ([piece for word in line.split() for piece in _NUMBER.split(word) if piece] for line in (one, other))
    distances = [_relative_difference(*pair) for pair in zip_longest(*pieces, fillvalue="") if pair[0] != pair[1]]
    return max(distances, default=0)


def _relative_difference(*words: str) -> float:
    if not all(map(_NUMBER.fullmatch, words)) or all(word.lstrip("+-").isdecimal() for word in words):
        return math.inf
    one, other = (float(word.lower().replace("d", "e")) for word in words)
    if math.isinf(one) or math.isinf(other):
        return math.inf
    return 0 if one == other else abs(one - other) / max(abs(one), abs(other))
