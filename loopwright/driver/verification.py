"""`verify`: runs a program as the system's compiler builds it and as Loopwright does, and compares the two."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from loopwright.driver.host_tools import host_flags, run_host
from loopwright.driver.languages import language_of
from loopwright.driver.launch import cached_program
from loopwright.driver.linking import is_linker_input
from loopwright.driver.request import Request
from loopwright.driver.runs import Outcome, Trial, differences
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack

_MOST_SHOWN = 5


def verify(request: Request, trial: Trial) -> tuple[bool, str]:
    """Whether the programs agree, and a report."""
    optimised = cached_program(request)
    with TemporaryDirectory(dir=optimised.parent) as scratch:
        original = _build_original(request, Path(scratch))
        before, after = trial.run(original), trial.run(optimised)
    return _compare(before, after, trial.tolerance)


def _build_original(request: Request, scratch: Path) -> Path:
    """To the system's compiler, directives are comments. It fuses no multiply-add, so its bits are the source's."""
    if any(language_of(path) == "sac" for path in request.inputs):
        # No system compiler reads SaC, so the original is its plainest translation to C.
        plain = replace(request.settings, auto=False, fp_model="strict", target="none", directive="none")
        return cached_program(replace(request, route="source", settings=plain))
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


def _compare(original: Outcome, optimised: Outcome, tolerance: float) -> tuple[bool, str]:
    unequal = differences(original, optimised)
    wrong = [(one, other) for distance, one, other in unequal if distance > tolerance]
    report = []
    for one, other in wrong[:_MOST_SHOWN]:
        report.append(f"line {min(each[0] for each in (one, other) if each)} differs")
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
