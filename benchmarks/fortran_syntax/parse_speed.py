"""Times the Fortran parser on the files given, or on a long generated one."""

import gc
import sys
from pathlib import Path
from time import process_time

from loopwright.frontends.fortran.syntax.parser import parse_file
from loopwright.support.settings import Reading, Settings
from loopwright.support.source import SourceFile

SAMPLE = Path(__file__).parents[2] / "tests/fortran_syntax/programs/free_form.f90"


def seconds(files: list[SourceFile]) -> float:
    start = process_time()
    for file in files:
        parse_file(file, Settings(output="source"), Reading())
    return process_time() - start


def main() -> None:
    files = [SourceFile.read(path) for path in sys.argv[1:]] or [SourceFile("long.f90", SAMPLE.read_bytes() * 200)]
    lines = sum(file.content.count(b"\n") for file in files)
    gc.disable()  # The compiler collects rarely.
    print(f"{lines} lines, {lines / min(seconds(files) for _ in range(3)):,.0f} a second")


if __name__ == "__main__":
    main()
