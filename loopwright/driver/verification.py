"""`verify`: runs a program as the system's compiler builds it and as Loopwright does, and compares the two."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loopwright.driver import written_files
from loopwright.driver.cxx_database import request_for
from loopwright.driver.host_tools import host_flags, run_host
from loopwright.driver.languages import language_of
from loopwright.driver.launch import cached_program
from loopwright.driver.linking import is_linker_input
from loopwright.driver.request import Request
from loopwright.driver.runs import Line, Outcome, Trial, differences
from loopwright.driver.written_files import Content
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.scratch import scratch_folder

_MOST_SHOWN = 5


def verify(request: Request, trial: Trial) -> tuple[bool, str]:
    """Whether the programs agree, and a report."""
    optimised = cached_program(request)
    with scratch_folder(optimised.parent) as scratch:
        original = _build_original(request, scratch)
        at_first = written_files.stamps()
        before = trial.run(original)
        between = written_files.stamps()
        old = written_files.contents(written_files.changed(at_first, between))
        after = trial.run(optimised)
    new = written_files.contents(old.keys() | written_files.changed(between, written_files.stamps()))
    report = _Report(trial)
    report.compare_lines(before.lines, after.lines)
    for path in sorted(old.keys() | new.keys()):
        report.compare_file(path, at_first[path].size if path in at_first else 0, old.get(path), new.get(path))
    report.conclude(before, after, request.settings.fp_model == "strict")
    return report.agrees, "\n".join(report.lines)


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
    objects = [scratch / f"{index}.o" for index in range(len(jobs))]
    openmp: list[str] = []
    for (compiler, path, flags), made in zip(jobs, objects, strict=True):
        own = exact if compiler == "FC" else request_for(path, exact)
        openmp += ["-fopenmp"] * own.settings.openmp
        run_host(compiler, [*flags, *host_flags(own), *["-fopenmp"] * own.settings.openmp, "-c", path, "-o", made])
    compilers = {compiler for compiler, _, _ in jobs}
    linker = next((each for each in ("FC", "CXX") if each in compilers), "CC")
    libraries = [*request.link_flags, *openmp[:1], *["-lstdc++"] * (compilers >= {"FC", "CXX"}), "-lm"]
    run_host(linker, [*objects, *filter(is_linker_input, request.inputs), "-o", scratch / "original", *libraries])
    return scratch / "original"


def _fortran_jobs(paths: Sequence[Path], request: Request, scratch: Path) -> list[tuple[str, Path, list[str]]]:
    from loopwright.driver.fortran_files import in_build_order
    from loopwright.driver.fortran_source import language_flags

    return [
        ("FC", file.path, [f"-J{scratch}", f"-I{scratch}", "-fcoarray=single", *language_flags(file, request)])
        for file in with_deep_stack(lambda: in_build_order(paths, request))
    ]


class _Report:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.lines, self.compared, self.agrees = trial, list[str](), 0, True
        self.may_be_rounding = False

    def fail(self, text: str) -> None:
        self.agrees = False
        self.lines.append(text)

    def compare_lines(self, original: Sequence[Line], optimised: Sequence[Line], file: Path | None = None) -> None:
        unequal, where = differences(original, optimised), f" of {file}" if file else ""
        wrong = [each for each in unequal if each.distance > self.trial.tolerance]
        self.compared += len(original)
        for _, one, other in wrong[:_MOST_SHOWN]:
            self.lines.append(f"line {min(each[0] for each in (one, other) if each)}{where} differs")
            for label, line in (("original: ", one), ("optimised:", other)):
                self.lines.append(f"  {label} {line[1] if line else '(no such line)'}")
        subject = f"the files {file}" if file else "the outputs"
        if wrong:
            self.fail(f"DIFFERENT: {len(wrong)} of {max(len(original), len(optimised))} lines{where}")
            self.may_be_rounding |= all(math.isfinite(each.distance) for each in wrong)
        elif unequal:
            most = max(each.distance for each in unequal)
            self.lines.append(f"{subject} agree: reals differ by at most {most:.1e} of their size")
        elif original:
            self.lines.append(f"{subject} are identical")

    def compare_file(self, path: Path, size_before: int, original: Content | None, optimised: Content | None) -> None:
        if original is None or optimised is None:
            self.fail(f"DIFFERENT: only the {'original' if original else 'optimised'} program leaves {path}")
        elif original.text is not None and optimised.text is not None:
            is_appended = len(optimised.text) > len(original.text) > size_before and optimised.text.startswith(
                original.text
            )
            starts = (size_before, len(original.text)) if is_appended else (0, 0)
            one, other = original.text[starts[0] :], optimised.text[starts[1] :]
            self.compare_lines(self.trial.lines_of(one), self.trial.lines_of(other), path)
        elif original.digest == optimised.digest:
            self.compared += 1
            self.lines.append(f"the files {path} are identical")
        else:
            self.fail(f"DIFFERENT: the bytes of {path}")
            self.may_be_rounding = True

    def conclude(self, original: Outcome, optimised: Outcome, is_strict: bool) -> None:
        if not self.compared and self.agrees:
            self.fail("there is no output to compare")
        if original.status != optimised.status:
            self.fail(f"DIFFERENT: the original exits with {original.status}, the optimised with {optimised.status}")
        elif original.status:
            self.fail(f"both programs fail, with exit status {original.status}")
        if self.may_be_rounding and not is_strict:
            self.lines.append("help: with -ffp-model=strict no rounding differs, which tells whether that is all")
        times = f"original {original.seconds:.3f} s, optimised {optimised.seconds:.3f} s"
        self.lines.append(f"{times}: speed-up {original.seconds / optimised.seconds:.2f}")
