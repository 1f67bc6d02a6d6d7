"""Compares schedules of the packed-triangle loops: nanoseconds a call, and instructions a call under Callgrind."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".cpp")
FUNCTIONS = ("fill", "store", "storeTimed")
SCHEDULES = {"Original": [], "Skewed": ["-DSKEW"], "Skewed and split": ["-DSKEW", "-DSPLIT"], "`--auto`": ["--auto"]}
COMPILERS = (("g++", "-O2"), ("g++", "-O3"), ("clang++-19", "-O2"))
COUNTED_CALLS = 10_000


def run(*command: str | Path | int) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(each) for each in command], capture_output=True, text=True, check=True)


def nanoseconds(program: Path, function: int, calls: int, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run(program, function, calls)
        times.append(time.perf_counter() - start)
    return min(times) / calls * 1e9


def instructions(program: Path, function: int) -> float:
    """Of the function alone. `main` makes one call more of two of them, which the difference leaves out."""
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={program}.out"]
    callgrind.append(f"--toggle-collect=Track::{FUNCTIONS[function]}(*")
    reports = [run(*callgrind, program, function, calls).stderr for calls in (0, COUNTED_CALLS)]
    idle, busy = (int(re.findall(r"Collected : (\d+)", report)[0]) for report in reports)
    return (busy - idle) / COUNTED_CALLS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50_000_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print(f"| Compiler | Function | {' | '.join(SCHEDULES)} |\n{'|---' * (2 + len(SCHEDULES))}|")
    with tempfile.TemporaryDirectory() as folder:
        sources = [Path(folder, f"{number}.cpp") for number in range(len(SCHEDULES))]
        for source, flags in zip(sources, SCHEDULES.values(), strict=True):
            run(sys.executable, "-m", "loopwright", "translate", SOURCE, *flags, "-o", source)
        for compiler in (each for each in COMPILERS if shutil.which(each[0])):
            programs = [source.with_suffix("") for source in sources]
            for source, program in zip(sources, programs, strict=True):
                run(*compiler, source, "-o", program)
            for function, name in enumerate(FUNCTIONS):
                if len({run(program, function).stdout for program in programs}) != 1:
                    sys.exit(f"the schedules of {name} print different results")
                cells = []
                for program in programs:
                    counted = f", {instructions(program, function):.0f} instr." if shutil.which("valgrind") else ""
                    cells.append(f"{nanoseconds(program, function, options.calls, options.runs):.1f} ns{counted}")
                print(f"| {' '.join(compiler)} | `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
