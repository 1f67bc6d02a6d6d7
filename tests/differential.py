"""Builds generated programs in every way, and compares what they print with the system compiler's unoptimised build.

    python tests/differential.py columns kernels --seeds 0:100 --count 10 --keep failures

Each seed gives one program of `count` routines. A program that fails is left in the folder `keep`, with the reason.
"""

import argparse
import gc
import importlib
import itertools
import shutil
import sys
import traceback
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from in_process import Died, carry_out, seed_range, under_caps
from programs import REFERENCES, run
from warm import import_the_compiler

from loopwright.driver import build, cxx, mpi
from loopwright.frontends.cxx import selection
from loopwright.frontends.cxx.finishing import completion

STRICT = "-ffp-model=strict"
MOST_CPU_SECONDS = 150


class NoReference(Exception):
    """The fault is the generator's or the system compiler's."""


@dataclass(frozen=True)
class Route:
    flags: tuple[str, ...]
    threads: tuple[int, ...] = (1, 2, 7)
    host_flags: tuple[str, ...] | None = None
    """The program is translated, and the system's compiler builds it with these."""
    machine: dict = field(default_factory=dict)
    """Settings that replace the host's. LLVM splits vectors that are too wide for the host."""
    environment: dict = field(default_factory=dict)
    way: str = "native"
    """The value of `--route`."""


_OFFLOAD = ("-fopenmp", "-fopenacc", "-foffload=disable")
_EMULATED = {"LOOPWRIGHT_GPU": "emulate", "LOOPWRIGHT_GPU_LEAST_WORK": "0"}
_WIDE_AND_SMALL = {"vector_bytes": 64, "vector_registers": 32, "l1_bytes": 4 << 10, "l2_bytes": 16 << 10}
ROUTES = {
    "unoptimised": Route(("-O0", STRICT), threads=(2,)),
    "unscheduled": Route(("-O1",), threads=(1,)),
    "strict": Route((STRICT,)),
    "default": Route(()),
    "other-machine": Route((STRICT,), machine={**_WIDE_AND_SMALL, "l3_bytes": 64 << 10}),
    "translated": Route(("--auto", STRICT), host_flags=("-fopenmp",)),
    "sequential-source": Route(("--target", "none", STRICT), threads=(1,), host_flags=()),
    "openacc-source": Route(("--target", "gpu", STRICT), threads=(2,), host_flags=_OFFLOAD),
    "offload-source": Route(("--target", "gpu", "--directive", "openmp", STRICT), threads=(3,), host_flags=_OFFLOAD),
    "automatic-openacc": Route(("--auto", "--target", "gpu", STRICT), threads=(2,), host_flags=_OFFLOAD),
    "automatic-offload": Route(
        ("--auto", "--target", "gpu", "--directive", "openmp", STRICT), threads=(3,), host_flags=_OFFLOAD
    ),
    "by-source": Route((), way="source"),
    "emulated-gpu": Route(("--target", "gpu", STRICT), threads=(2,), environment=_EMULATED),
    "images": Route((), threads=(1,)),
    "images-by-source": Route(("-O1",), threads=(1,), way="source"),
    "images-by-mpi": Route(("--comm", "mpi"), threads=(1,), environment={"LOOPWRIGHT_NODE_SHARING": "off"}),
}


@contextmanager
def taking_every_nest():
    """A nest of C or C++ that can be lifted goes through LLVM, however little that gains."""
    with (
        patch.object(completion, "LEAST_WORK", -1e300),
        patch.object(selection, "_futility", lambda lifted: None),
        patch.object(selection, "_weakness", lambda lifted: None),
        patch.object(cxx, "gains", lambda nest: True),
    ):
        yield


def generated(generator, seed, count):
    return importlib.import_module(f"generators.{generator}").program(seed, count)


def check(program, folder, routes=None):
    """Raises unless every route prints what it should. Gives the number of builds."""
    source = folder / f"program{program.suffix}"
    source.write_text(program.text)
    plainer = source.with_stem("plainer") if program.plainer else source
    plainer.write_text(program.plainer or program.text)
    expected = program.expected
    if expected is None:
        try:
            expected = run([_built_by_host(plainer, folder / "reference")], folder).stdout
        except AssertionError as error:
            raise NoReference from error
    assert expected.strip(), "the reference printed nothing"
    for name in routes or program.routes:
        route, wanted = ROUTES[name], expected
        executable = _built(program, source if route.host_flags is None else plainer, folder / name, route)
        launcher = mpi.launcher(program.images) if "mpi" in route.flags else []
        for threads in route.threads:
            environment = {"OMP_NUM_THREADS": str(threads), "LOOPWRIGHT_IMAGES": str(program.images)}
            output = run([*launcher, executable], folder, env=environment | route.environment).stdout
            if threads == route.threads[0] and not program.is_exact and STRICT not in route.flags:
                wanted = output
            _assert_same(output, wanted, f"{name} on {threads} threads")
    return len(routes or program.routes)


def _built(program, source, executable, route):
    is_native = route.host_flags is None
    output = executable if is_native else executable.with_suffix(".c" if program.suffix == ".sac" else program.suffix)
    command = ["build", "--route", route.way] if is_native else ["translate"]
    with_machine = build.with_machine
    with ExitStack() as stack:
        stack.enter_context(
            patch.object(build, "with_machine", lambda *given: replace(with_machine(*given), **route.machine))
        )
        if route.machine:
            stack.enter_context(taking_every_nest())
        carry_out(*command, source, "-J", source.parent, *program.flags, *route.flags, "-o", output)
    return executable if is_native else _built_by_host(output, executable, *route.host_flags)


def _built_by_host(source, executable, *flags):
    long_lines = ["-ffree-line-length-none"] * (source.suffix == ".f90")
    command = [*REFERENCES[source.suffix], "-w", "-ffp-contract=off", *long_lines, *flags]
    run([*command, source, "-o", executable, "-lm"], source.parent)
    return executable


def _assert_same(output, expected, how):
    pairs = itertools.zip_longest(*([line.split() for line in text.splitlines()] for text in (output, expected)))
    wrong = [f"  got {' '.join(got or [])}\n  not {' '.join(wanted or [])}" for got, wanted in pairs if got != wanted]
    if wrong:
        raise AssertionError("\n".join([f"{how}: {len(wrong)} lines differ", *wrong[:6]]))


def _try(generator, seed, folder, options):
    """What to say of a program that does not fail."""
    try:
        builds = check(generated(generator, seed, options.count), folder, options.routes)
    except NoReference:
        return "skipped, since the reference fails"
    except Exception:
        (folder / "failure.txt").write_text(traceback.format_exc())
        sys.exit(1)
    return f"{options.count} routines agree in {builds} builds"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("generators", nargs="+", help="modules of tests/generators")
    parser.add_argument("--seeds", default="0:10", type=seed_range)
    parser.add_argument("--count", default=10, type=int)
    parser.add_argument("--routes", type=lambda text: text.split(","), help=", ".join(ROUTES))
    parser.add_argument("--keep", default="failures", type=Path)
    options = parser.parse_args()
    import_the_compiler()
    gc.freeze()
    failures = 0
    for seed, generator in itertools.product(options.seeds, options.generators):
        with TemporaryDirectory() as scratch:
            try:
                outcome = under_caps(partial(_try, generator, seed, Path(scratch), options), MOST_CPU_SECONDS)
            except Died as death:
                failures += 1
                kept = shutil.copytree(scratch, options.keep / f"{generator}-{seed}", dirs_exist_ok=True)
                outcome = f"FAILED with {death}; see {kept}"
        print(f"{generator} {seed}: {outcome}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
