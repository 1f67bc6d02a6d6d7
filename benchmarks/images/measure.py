"""Times coarray operations on two images beside the hardware's floor, and barriers and sums on 2 to 64 images."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS = 3


def lines_of(program: Path, images: int) -> list[list[str]]:
    environment = {**os.environ, "LOOPWRIGHT_IMAGES": str(images), "OMP_NUM_THREADS": "1"}
    output = subprocess.run([program], env=environment, check=True, capture_output=True, text=True).stdout
    return [line.split() for line in output.splitlines()]


def show_operations(folder: Path) -> None:
    """Runs are interleaved, since the cost of moving a cache line can change within seconds."""
    times: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for _ in range(ROUNDS):
        for program in ("operations", "floor"):
            for name, nanoseconds in lines_of(folder / program, 2):
                times[name][program].append(float(nanoseconds))
    print("| Operation | Loopwright, ns | Floor, ns |\n|---|--:|--:|")
    for name, runs in times.items():
        if runs["operations"]:
            ours, floor = (
                f"{statistics.median(runs[each]):,.1f}" if runs[each] else "" for each in ("operations", "floor")
            )
            print(f"| `{name}` | {ours} | {floor} |")


def show_scaling(folder: Path) -> None:
    print("\n| Images | `sync all`, us | Scalar `co_sum`, us | 64 KiB `co_sum`, us |\n|--:|--:|--:|--:|")
    for images in (2, 4, 8, 16, 32, 64):
        print(f"| {images} | {' | '.join(lines_of(folder / 'scaling', images)[0])} |")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run(["cc", "-O3", "-march=native", HERE / "floor.c", "-o", folder / "floor"], check=True)
        for name in ("operations", "scaling"):
            build = [sys.executable, "-m", "loopwright", "build", HERE / f"{name}.f90", "-o", folder / name]
            subprocess.run(build, check=True)
        show_operations(folder)
        show_scaling(folder)


if __name__ == "__main__":
    main()
