"""On a machine with a GPU, nvcc and CuPy: times kernels beside a copy, hand-written CUDA and CuPy, and checks them."""

from __future__ import annotations

import argparse
import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROUNDS = 3
Figures = dict[str, list[float]]


def build(source: Path, folder: Path) -> Path:
    command = ["build", source, "--route", "native", "--target", "gpu", "-J", folder, "-o", folder / source.stem]
    subprocess.run([sys.executable, "-m", "loopwright", *command], check=True)
    return folder / source.stem


def with_column_modules(folder: Path) -> Path:
    texts = ((HERE.parent / "claw" / f"column_{name}.f90").read_text() for name in ("diffusion", "radiation"))
    modules = [text[: text.index("\nprogram ")] for text in texts]
    (folder / "columns.f90").write_text("\n".join([*modules, (HERE / "columns.f90").read_text()]))
    return folder / "columns.f90"


def figures_of(*command: object) -> Figures:
    """The numbers after each line's name, from the run in which the first of them was the median."""
    outputs = (subprocess.check_output([str(each) for each in command], text=True) for _ in range(ROUNDS))
    runs = [{name: [*map(float, rest)] for name, *rest in map(str.split, each.splitlines())} for each in outputs]
    return {name: sorted(run[name] for run in runs)[ROUNDS // 2] for name in runs[0]}


def show_streams(ours: Figures, bandwidth: float | None) -> None:
    print("| Kernel | GB/s | Share of a copy by the driver (aim: 0.8) |\n|---|--:|--:|")
    for name, (speed,) in ours.items():
        if name != "checksum":
            print(f"| {name} | {speed / 1e9:,.1f} | {f'{speed / bandwidth:.2f}' if bandwidth else ''} |")


def show_times(ours: Figures, theirs: Mapping[str, list[float]], peer: str, aim: int) -> None:
    print(f"\n| Program | Loopwright, s | {peer}, s | Gain (aim: {aim}) |\n|---|--:|--:|--:|")
    for name, (seconds, checksum) in ours.items():
        other, expected = theirs.get(name, (math.nan, checksum))
        if not math.isclose(checksum, expected, rel_tol=1e-6):
            sys.exit(f"{name}: the checksum is {checksum}, but {expected} under {peer}")
        print(f"| {name} | {seconds:.4f} | {other:.4f} | {other / seconds:.2f} |")


def sanitise(programs: Mapping[Path, int]) -> None:
    for tool in ("memcheck", "racecheck", "synccheck"):
        for program, size in programs.items():
            command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", "1", str(program), str(size)]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    print("\ncompute-sanitizer finds nothing.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--emulate", action="store_true", help="try this script without a GPU: small, beside NumPy")
    is_real = not parser.parse_args().emulate
    if is_real and (missing := [tool for tool in ("nvcc", "compute-sanitizer") if not shutil.which(tool)]):
        sys.exit(f"{missing[0]} is not on the PATH")
    os.environ["LOOPWRIGHT_GPU"] = "" if is_real else "emulate"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sources = (HERE / "streams.f90", with_column_modules(folder), HERE / "composed.f90")
        small = dict(zip((build(each, folder) for each in sources), (40, 1000, 100), strict=True))
        sizes = (512, 500_000, 4096) if is_real else tuple(small.values())
        streams, columns, composed = map(figures_of, small, sizes)
        by_hand: Figures = {}
        if is_real:
            subprocess.run(["nvcc", "-O3", "-arch=native", HERE / "by_hand.cu", "-o", folder / "by_hand"], check=True)
            by_hand = figures_of(folder / "by_hand", sizes[1])
        show_streams(streams, by_hand["bandwidth"][0] if is_real else None)
        show_times(columns, by_hand, "CUDA by hand", aim=1)
        module = "cupy" if is_real else "numpy"
        show_times(composed, figures_of(sys.executable, HERE / "composed.py", module, sizes[2]), module, aim=2)
        if is_real:
            sanitise(small)


if __name__ == "__main__":
    main()
