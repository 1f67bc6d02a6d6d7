"""Prints and parses the IR after every pass, and goes on from what was parsed.

    python tests/round_trips.py [FILE...]

Without files, it takes every whole program of the tests.
"""

import sys
import traceback
from pathlib import Path

from loopwright.driver import languages
from loopwright.driver.ir_text import check_ir, parse_ir, print_ir
from loopwright.driver.pipelines import PIPELINES, passes_of, run_passes
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile


def whole_programs():
    found = Path(__file__).parent.glob("*/programs/*")
    return sorted(path for path in found if languages.language_of(path) not in (None, "python"))


def through_text(path):
    """Gives the LLVM IR, and how often the module was parsed again."""
    module, text, trips = languages.read(SourceFile.read(path), Settings(), Reading()), "", 0

    def parse_again(after):
        nonlocal module, text, trips
        if (printed := print_ir(module, locations=True)) != text:
            check_ir(module)
            module, trips = parse_ir(SourceFile(f"after-{after}.mlir", printed.encode())), trips + 1
            text = print_ir(module, locations=True)
            assert text == printed, f"the IR after {after} reads back differently"

    parse_again("frontend")
    for stage in PIPELINES["to-native"]:
        for each in list(passes_of([stage], module)):
            run_passes([each], module)
            parse_again(each.name)
    return languages.emit("llvm", module), trips


def main():
    failures = 0
    for path in map(Path, sys.argv[1:] or whole_programs()):
        try:
            print(f"{path.name}: {with_deep_stack(lambda path=path: through_text(path))[1]} round trips", flush=True)
        except Exception as error:
            is_unfit = isinstance(error, Refusal) and error.code != "bad-ir"
            failures += not is_unfit
            print(f"{path.name}:", f"needs flags: {error.text}" if is_unfit else f"FAILED\n{traceback.format_exc(-3)}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
