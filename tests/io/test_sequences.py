"""Generated sequences of transfers and positioning statements do to a file what they do under gfortran."""

import random
from pathlib import Path

import pytest
from programs import loopwright, run

SOURCE = Path(__file__).parent / "programs" / "sequences.f90"
TEXTS = ["1 2 3", "4,5", "6", "7,", ",8", "", "  ", "2*3 4", "12345678"]
FILES = 1000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sequences")
    run(["gfortran", SOURCE, "-o", "reference"], folder)
    loopwright("build", SOURCE, "--route", "native", "-o", "native", folder=folder)
    return folder


def statement(rng, actions):
    action, text = rng.choice(actions), rng.choice(TEXTS)
    sizes = {"w": len(text), "n": len(text) or 1, "p": rng.randint(1, 5), "W": rng.choice([0, 1, 3, 3, 5, 20000])}
    return f"{action}{sizes.get(action, rng.randint(0, 3)):6}{text}"


def until_the_end_of_the_file(lines):
    """After that, gfortran's state is its own."""
    return lines[: next((index for index, line in enumerate(lines) if len(line.split()) == 2), len(lines)) + 1]


@pytest.mark.parametrize(
    ("connection", "filling", "actions"),
    [
        ("formatted   sequential", "w", "wrrllffbb<s"),
        ("formatted   sequential", "wwn", "wnb<r"),
        ("formatted   stream", "wn", "rlf<s"),
        ("unformatted sequential", "W", "WRRRbb<es"),
    ],
)
def test_agrees_with_gfortran(folder, connection, filling, actions):
    rng = random.Random(actions)
    files = [
        [f"o     0{connection}", *(statement(rng, filling) for _ in range(4)), "<     0"]
        + [statement(rng, actions) for _ in range(6)]
        for _ in range(FILES)
    ]
    given = "".join(f"{line}\n" for file in files for line in file)
    outputs = [iter(run([folder / name], folder, stdin=given).stdout.splitlines()) for name in ("reference", "native")]
    for file in files:
        expected, actual = (until_the_end_of_the_file([next(lines) for _ in file]) for lines in outputs)
        assert actual == expected, "; ".join(file)
