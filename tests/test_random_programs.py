"""A quick slice of what `differential.py` runs at length."""

from pathlib import Path

import pytest
from differential import check, generated
from generators import Program

SLICE = [
    ("array_statements", 1, 150, "unoptimised"),
    ("array_statements", 2, 100, "unoptimised"),
    ("array_statements", 3, 40, "default"),
    ("aliases", 10, 10, "default translated"),
    ("aliases", 2, 8, "emulated-gpu"),
    ("claw_loops", 0, 10, "translated"),
    ("claw_loops", 1, 3, "strict"),
    ("columns", 2, 6, "translated"),
    ("columns", 1, 2, "strict openacc-source"),
    ("guards", 0, 4, "default"),
    ("guards", 3, 4, "strict"),
    ("idioms", 2, 3, "strict"),
    ("idioms", 3, 3, "strict"),
    ("exchanges", 0, 14, "images images-by-source"),
    ("exchanges", 1, 10, "images-by-source images-by-mpi"),
    ("kernels", 0, 8, "default"),
    ("kernels", 1, 8, "other-machine"),
    ("kernels", 2, 8, "strict"),
    ("kernels", 3, 6, "strict default"),
    ("kernels", 4, 8, "translated"),
    ("kernels", 5, 8, "translated"),
    ("kernels", 2, 4, "automatic-openacc emulated-gpu"),
    ("points", 1, 3, "default"),
    ("recurrences", 0, 10, "default"),
    ("recurrences", 1, 10, "other-machine"),
    ("sweeps", 0, 8, "default"),
    ("sweeps", 1, 8, "other-machine"),
    ("with_loops", 0, 4, "default"),
    ("with_loops", 1, 4, "unoptimised"),
]


@pytest.mark.parametrize(("generator", "seed", "count", "routes"), SLICE)
def test_every_route_prints_the_same(generator, seed, count, routes, tmp_path):
    check(generated(generator, seed, count), tmp_path, routes.split())


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("generators/reduced/*")), ids=lambda path: path.stem)
def test_what_a_generator_once_found(path, tmp_path):
    text = path.read_text()
    on_the_gpu = ["emulated-gpu"] if "$claw" in text else []
    check(Program(path.suffix, text, ("strict", "translated", *on_the_gpu)), tmp_path)
