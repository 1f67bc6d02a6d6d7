"""`loopwright prif`: what another compiler needs to build translated coarrays over our runtime."""

from __future__ import annotations

import argparse
from pathlib import Path


def main(arguments: list[str]) -> int:
    summary = "Write prif.f90 and prif_runtime.o, and print the flags that they link with."
    parser = argparse.ArgumentParser(prog="loopwright prif", description=summary, allow_abbrev=False)
    parser.add_argument("-o", dest="output", type=Path, default=Path(), metavar="FOLDER", help="this one otherwise")
    parser.add_argument("--comm", choices=("shm", "mpi"), default="shm", help="how images communicate")
    flags = parser.parse_args(arguments)
    from loopwright.driver.prif import export

    print(*export(flags.output, flags.comm))
    return 0
