"""Times coarray operations on two images beside the hardware's floor, and barriers and sums on 2 to 64 images."""

from __future__ import annotations

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from loopwright.driver import mpi

HERE = Path(__file__).resolve().parent
ROUNDS = 3


def build(name: str, transport: str, folder: Path) -> Path:
    program = folder / f"{name}-{transport}"
    command = ["build", HERE / f"{name}.f90", "--comm", transport, "-o", program]
    subprocess.run([sys.executable, "-m", "loopwright", *command], check=True)
    return program


def lines_of(command: Sequence[str | Path], images: int, sharing: str = "on") -> list[list[str]]:
    settings = {"LOOPWRIGHT_IMAGES": str(images), "LOOPWRIGHT_NODE_SHARING": sharing, "OMP_NUM_THREADS": "1"}
    output = subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.PIPE, text=True).stdout
    return [line.split() for line in output.splitlines()]


def show_operations(folder: Path, launcher_flags: Sequence[str]) -> None:
    """Runs are interleaved, since the cost of moving a cache line can change within seconds."""
    subprocess.run(["cc", "-O3", "-march=native", HERE / "floor.c", "-o", folder / "floor"], check=True)
    under_mpi = [*mpi.launcher(2), *launcher_flags, build("operations", "mpi", folder)]
    columns = {
        "Shared memory": ([build("operations", "shm", folder)], "on"),
        "Floor": ([folder / "floor"], "on"),
        "MPI, one node": (under_mpi, "on"),
        "MPI, spread": (under_mpi, "off"),
    }
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for column, (command, sharing) in columns.items():
            for name, nanoseconds in lines_of(command, 2, sharing):
                times[name][column].append(float(nanoseconds))
    print(f"| Nanoseconds | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for name, runs in times.items():
        cells = (f"{statistics.median(runs[column]):,.2f}" if runs[column] else "" for column in columns)
        print(f"| `{name}` | {' | '.join(cells)} |")


def show_scaling(folder: Path) -> None:
    """With more images than cores they take turns, so the time on a core for each image is what shows the growth."""
    program, cores = build("scaling", "shm", folder), len(os.sched_getaffinity(0))
    print("| Images | `sync all`, us | Scalar `co_sum`, us | 64 KiB `co_sum`, us | `sync all`, us of a core an image |")
    print("|--:|--:|--:|--:|--:|")
    for images in (2, 4, 8, 16, 32, 64):
        (times,) = lines_of([program], images)
        print(f"| {images} | {' | '.join(times)} | {float(times[0]) * min(cores, images) / images:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=("operations", "scaling"))
    parser.add_argument("--mpiexec-flags", type=shlex.split, default=[], help="to choose a network, for instance")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.table == "operations":
            show_operations(Path(scratch), options.mpiexec_flags)
        else:
            show_scaling(Path(scratch))


if __name__ == "__main__":
    main()
