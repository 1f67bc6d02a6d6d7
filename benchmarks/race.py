"""Times whole programs under Loopwright and under each peer on PATH, and prints the gain over the best peer.

Runs are interleaved, every output is compared with the first peer's, and each side's figure is its fastest run.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from chart import bar_chart

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from programs import assert_agree

HERE = Path(__file__).resolve().parent
TUNED = ["-O3", "-march=native"]
LOOPWRIGHT = [sys.executable, "-m", "loopwright", "build", "--route", "native"]
KEEP_FREED_MEMORY = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_THRESHOLD_": "4000000000"}
"""For the peers, so that a gain comes from the loops and not from the allocator."""


@dataclass
class Runner:
    name: str
    compiler: list[str]
    environment: dict[str, str] = field(default_factory=lambda: KEEP_FREED_MEMORY)
    build_seconds: float = 0.0
    seconds: float = float("inf")


def peers(source: Path, threads: int) -> list[Runner]:
    if source.suffix.lower() == ".f90":
        single = [Runner("gfortran", ["gfortran", *TUNED])]
        threaded = [Runner("gfortran autopar", ["gfortran", *TUNED, f"-ftree-parallelize-loops={threads}"])]
    elif source.suffix == ".sac":
        # sac2c is in no distribution. Without it, the figure is what the scheduler adds to the WITH-loop passes.
        single = [Runner("sac2c", ["sac2c"]) if shutil.which("sac2c") else Runner("-O1", [*LOOPWRIGHT, "-O1"], {})]
        threaded = [Runner("sac2c threads", ["sac2c", "-t", "mt_pth"], {"SAC_PARALLEL": str(threads)})]
    else:
        gcc, clang = ("gcc", "clang-19") if source.suffix == ".c" else ("g++", "clang++-19")
        polly = [clang, *TUNED, "-mllvm", "-polly"]
        single = [Runner("gcc", [gcc, *TUNED]), Runner("clang", [clang, *TUNED]), Runner("Polly", polly)]
        threaded = [Runner("Polly threads", [*polly, "-mllvm", "-polly-parallel", "-fopenmp=libgomp"])]
    return [peer for peer in single + (threaded if threads > 1 else []) if shutil.which(peer.compiler[0])]


def timed(command: list[str], folder: str, environment: dict[str, str]) -> tuple[float, str]:
    start = time.perf_counter()
    result = subprocess.run(
        command, cwd=folder, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return time.perf_counter() - start, result.stdout


def race(source: Path, threads: int, runs: int) -> tuple[Runner, Runner]:
    """Gives Loopwright's figures and the best peer's."""
    ours, rivals = Runner("Loopwright", LOOPWRIGHT, {}), peers(source, threads)
    with tempfile.TemporaryDirectory() as folder:
        for runner in [*rivals, ours]:
            command = [*runner.compiler, str(source), "-o", f"./{runner.name}", *["-lm"] * (source.suffix != ".sac")]
            runner.build_seconds, _ = timed(command, folder, {})
        expected = None
        for _ in range(runs):
            for runner in [*rivals, ours]:
                environment = runner.environment | {"OMP_NUM_THREADS": str(threads)}
                seconds, output = timed([f"./{runner.name}"], folder, environment)
                runner.seconds, expected = min(runner.seconds, seconds), expected or output
                assert_agree(output, expected, tolerance=1e-6)
    return ours, min(rivals, key=lambda rival: rival.seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[HERE / "kernels"], help="programs, or folders of them")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="also draw the gains, as SVG")
    options = parser.parse_args()
    found = [file for path in options.paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    gains = {}
    print("| Program | Loopwright, s | Best peer, s | Gain | Build, s | Peer's build, s |\n|---|--:|--:|--:|--:|--:|")
    for source in (file for file in found if file.suffix.lower() in (".f90", ".c", ".cpp", ".sac")):
        ours, best = race(source.resolve(), options.threads, options.runs)
        gains[source.name] = best.seconds / ours.seconds
        times = f"{ours.seconds:.3f} | {best.name} {best.seconds:.3f} | {gains[source.name]:.1f}"
        print(f"| `{source.name}` | {times} | {ours.build_seconds:.1f} | {best.build_seconds:.2f} |", flush=True)
    print(f"\nGeometric mean gain {statistics.geometric_mean(gains.values()):.2f}, worst {min(gains.values()):.2f}.")
    if options.chart:
        title = f"Speed over the best peer, {options.threads} thread{'s' * (options.threads > 1)}"
        options.chart.write_text(bar_chart(title, gains))


if __name__ == "__main__":
    main()
