"""Times builds of growing Fortran programs under Loopwright and under `gfortran -O3`.

Each program is renamed copies of the Fortran benchmarks, whose main programs become subroutines.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

BENCHMARKS = Path(__file__).resolve().parent.parent
SOURCES = sorted(path for folder in ("fortran", "kernels") for path in (BENCHMARKS / folder).glob("*.f90"))
LOOPWRIGHT = [sys.executable, "-m", "loopwright", "build", "--route", "native"]
GFORTRAN = ["gfortran", "-O3", "-march=native"]


def as_subroutine(text: str, number: int) -> str:
    for name in re.findall(r"^module (\w+)", text, re.MULTILINE):
        text = re.sub(rf"\b(module|use) {name}\b", rf"\1 {name}_{number}", text)
    text = re.sub(r"^end program.*", "end subroutine", text, flags=re.MULTILINE)
    return re.sub(r"^program \w+", f"subroutine part_{number}", text, flags=re.MULTILINE)


def program_of(lines: int) -> str:
    parts = []
    for number, source in zip(count(), cycle(SOURCES)):
        parts.append(as_subroutine(source.read_text(), number))
        lines -= parts[-1].count("\n")
        if lines <= 0:
            break
    calls = [f"call part_{number}\n" for number in range(len(parts))]
    return "".join([*parts, "program whole\n", *calls, "end program\n"])


class Cost(NamedTuple):
    elapsed: float
    processor: float
    megabytes: float
    """The peak of the largest process."""


def cost(compiler: list[str], source: Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen([*compiler, source, "-o", "built"], cwd=source.parent) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{compiler[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 3000, 10000], help="in lines")
    print(
        "| Lines | gfortran, s | Loopwright, s | Ratio | On all cores together, s | Ratio | MB |\n" + "|--:" * 7 + "|"
    )
    for lines in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "whole.f90")
            source.write_text(program_of(lines))
            theirs, ours = cost(GFORTRAN, source), cost(LOOPWRIGHT, source)
        elapsed = f"{theirs.elapsed:.1f} | {ours.elapsed:.1f} | {ours.elapsed / theirs.elapsed:.1f}"
        processor = f"{ours.processor:.1f} | {ours.processor / theirs.processor:.1f}"
        print(f"| {lines} | {elapsed} | {processor} | {ours.megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
