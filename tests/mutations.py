"""Damages the project's own programs at random. Each must then give a result or a located error, and do so soon.

    python tests/mutations.py .f90 .c .sac .mlir --seeds 0:1000 --keep failures

Without `--command`, they are not optimised and stop before LLVM, which is quick. One input for each
distinct crash is left in the folder `keep`.
"""

import argparse
import gc
import random
import re
import sys
import traceback
from collections import Counter
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from in_process import Died, carry_out, seed_range, under_caps
from warm import import_the_compiler

from loopwright.driver import languages
from loopwright.driver.ir_text import parse_ir
from loopwright.driver.pipelines import run_pipeline
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

ROOT = Path(__file__).parents[1]
LARGEST_SAMPLE = 2500
MOST_CPU_SECONDS = 20
TOKEN = re.compile(rb"[A-Za-z_]\w*|\d+|\s+|.", re.DOTALL)
NUMBERS = [b"0", b"1", b"2", b"3", b"7", b"64", b"-1", b"2147483647", b"9223372036854775807", b"1" * 30, b"1.5"]
ODDITIES = [
    b"\0",
    b"\xff",
    "é".encode(),
    b"\r",
    b"\t",
    b"\n",
    b"()",
    b"(:)",
    b"(1)",
    b"[]",
    *TOKEN.findall(b"&'\"\\#;*-"),
]
TARGETS = {"fortran": "fortran", "cxx": "cxx", "sac": "cxx"}


@cache
def samples(suffix):
    """Each part of a file with several is a sample of its own."""
    paths = sorted(path for folder in ("tests", "examples") for path in (ROOT / folder).rglob(f"*{suffix}"))
    parts = ((path, part) for path in paths for part in re.split(rb"(?m)^(?://|!) -----\n", path.read_bytes()))
    comment = rb"(?m)^\s*(?://|!(?!\$)).*\n"
    bare = ((path, re.sub(comment, b"", part)) for path, part in parts if b"expected-error" not in part)
    return [(path, text) for path, text in bare if 0 < len(text.strip()) <= LARGEST_SAMPLE]


def mutated(content, draw):
    """Most changes keep the syntax, and so reach what lies behind the parser."""
    by_line = draw.random() < 0.25
    pieces = content.splitlines(keepends=True) if by_line else TOKEN.findall(content)
    solid = [index for index, piece in enumerate(pieces) if piece.strip()] or [0]
    at, other = draw.choice(solid), draw.choice(solid)
    words = [index for index in solid if pieces[index][:1].isalnum()]
    if not by_line and words and draw.random() < 0.7:
        at = draw.choice(words)
        is_number = pieces[at].isdigit() and draw.random() < 0.7
        pieces[at] = draw.choice(NUMBERS) if is_number else pieces[draw.choice(words)]
    elif draw.random() < 0.2:
        pieces[at], pieces[other] = pieces[other], pieces[at]
    else:
        choices = [
            b"",
            b"",
            pieces[at] * 2,
            pieces[other],
            pieces[at] + pieces[other],
            draw.choice(ODDITIES) + pieces[at],
        ]
        pieces[at] = draw.choice(choices)
    return b"".join(pieces[: at + 1] if draw.random() < 0.02 else pieces)


def mutant(suffix, seed):
    draw = random.Random(f"{suffix} {seed}")
    path, content = draw.choice(samples(suffix))
    for _ in range(draw.choice([1, 1, 1, 2, 3])):
        content = mutated(content, draw) or b"\n"
    return SourceFile(str(path), content)


def outcome_of(file, seed):
    """`result`, or the code of a refusal. Raises anything else."""
    language = languages.language_of(file.path)
    try:
        if language is None:
            parse_ir(file)
        elif seed % 3 == 0 and language != "sac":
            module = languages.read(file, Settings(output="source", auto=False), Reading())
            run_pipeline("to-source", module)
            languages.emit(TARGETS[language], module)
        else:
            module = languages.read(file, Settings(level=0, auto=False), Reading())
            run_pipeline("to-native", module)
            languages.emit("llvm", module)
    except Refusal as refusal:
        assert refusal.position is not None, f"no position: {refusal}"
        return refusal.code
    return "result"


def _through_command(command, file):
    """The same by way of the driver, so with LLVM and the system's compiler."""
    with TemporaryDirectory() as folder:
        (source := Path(folder, Path(file.path).name)).write_bytes(file.content)
        try:
            carry_out(*command.split(), source, "-I", Path(file.path).parent, "-J", folder, "-o", f"{folder}/output")
        except Refusal as refusal:
            assert refusal.position is not None or refusal.code == "host-compiler", f"no position: {refusal}"
            return refusal.code
    return "result"


def _try(file, seed, commands):
    """Gives the kind of outcome, and for a crash its place and text."""
    try:
        if commands and languages.language_of(file.path):
            outcome = _through_command(commands[seed % len(commands)], file)
        else:
            outcome = with_deep_stack(lambda: outcome_of(file, seed))
        return "results" if outcome == "result" else "refusals", "", ""
    except Exception as error:
        frame = [each for each in traceback.extract_tb(error.__traceback__) if str(ROOT) in each.filename][-1]
        return "crashes", f"{Path(frame.filename).relative_to(ROOT)}:{frame.lineno}", f"{error!r:.200}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suffixes", nargs="+")
    parser.add_argument("--seeds", default="0:100", type=seed_range)
    parser.add_argument("--command", action="append", help="such as 'build -c'; several take turns")
    parser.add_argument("--keep", default="failures", type=Path)
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    import_the_compiler()
    with_deep_stack(lambda: outcome_of(SourceFile("warm.f90", b"print *, 1\nend\n"), 1))
    gc.freeze()
    outcomes, places = Counter(), set()
    for seed, suffix in product(options.seeds, options.suffixes):
        file = mutant(suffix, seed)
        try:
            outcome, place, text = under_caps(partial(_try, file, seed, options.command), MOST_CPU_SECONDS)
        except Died as death:
            outcome, place, text = "crashes", seed, death
        outcomes[outcome] += 1
        if outcome == "crashes" and place not in places:
            places.add(place)
            (options.keep / f"{seed}{suffix}").write_bytes(file.content)
            print(f"{seed}{suffix} from {Path(file.path).name}: {place}: {text}", flush=True)
    print(dict(outcomes))
    return int(bool(places))


if __name__ == "__main__":
    sys.exit(main())
