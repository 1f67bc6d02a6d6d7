"""Prints and parses the IR after every pass, and goes on from what was parsed.

    python tests/round_trips.py [--route ROUTE] [FILE...]

Without files, it takes every whole program of the tests.
"""

import argparse
import sys
import traceback
from functools import partial
from pathlib import Path

import loopwright.cli  # noqa: F401 (It makes xDSL quicker.)
from loopwright.dialects import prog
from loopwright.driver import languages
from loopwright.driver.ir_text import parse_ir, print_ir
from loopwright.driver.pipelines import PIPELINES, passes_of, run_passes, run_pipeline
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

ROUTES = {
    "llvm": ("to-native", "llvm", Settings()),
    "gpu": ("to-native", "llvm", Settings(target="gpu")),
    "fortran": ("to-source", "fortran", Settings(output="source")),
    "cxx": ("to-source", "cxx", Settings(output="source")),
    "mutc": ("to-mutc", "mutc", Settings(output="source", target="none", emit="mutc")),
}
"""Each has a pipeline, a target and settings."""
USUAL_ROUTES = {"fortran": ("llvm", "fortran"), "cxx": ("cxx",), "sac": ("llvm", "mutc")}


def whole_programs():
    found = Path(__file__).parent.glob("*/programs/*")
    return sorted(path for path in found if languages.language_of(path) not in (None, "python"))


def state_of(module):
    """All that is printed. Most passes change nothing, which this tells in a tenth of the time."""
    return [
        (op, op.parent, *op.operands, *op.result_types, *op.properties.items(), *op.attributes.items(), op.location)
        for op in prog.walk(module)
    ]


def through_text(path, route):
    """Raises unless the output is that of an unbroken run. Gives how often the module was parsed again."""
    pipeline, target, settings = ROUTES[route]
    module, parsed, trips = languages.read(SourceFile.read(path), settings, Reading()), None, 0
    unbroken = module.clone()
    run_pipeline(pipeline, unbroken)

    def parse_again(after):
        nonlocal module, parsed, trips
        if state_of(module) != parsed:
            module = parse_ir(SourceFile(f"after-{after}.mlir", print_ir(module, locations=True).encode()))
            parsed, trips = state_of(module), trips + 1

    parse_again("frontend")
    for stage in PIPELINES[pipeline]:
        for each in list(passes_of([stage], module)):
            run_passes([each], module)
            parse_again(each.name)
    for one, other in zip(*(languages.emit(target, each).splitlines() for each in (unbroken, module)), strict=True):
        assert one == other, f"the output differs:\n{one}\n{other}"
    return trips


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=whole_programs())
    parser.add_argument("--route", action="append", choices=ROUTES, help="the usual ones of each language otherwise")
    options, failures = parser.parse_args(), 0
    for path in options.files:
        for route in options.route or USUAL_ROUTES[languages.language_of(path)]:
            try:
                outcome = f"{with_deep_stack(partial(through_text, path, route))} round trips"
            except Exception as error:
                is_unfit = isinstance(error, Refusal) and error.code != "bad-ir"
                failures += not is_unfit
                outcome = f"refused: {error.text}" if is_unfit else f"FAILED\n{traceback.format_exc(-2)}"
            print(f"{path.name} to {route}: {outcome}", flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
