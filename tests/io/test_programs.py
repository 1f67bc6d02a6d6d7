"""Whole programs print what they print under gfortran, and leave the same files, byte for byte."""

from pathlib import Path

import pytest
from programs import loopwright, native_output, run

PROGRAMS = Path(__file__).parent / "programs"


def outcome(program, folder):
    folder.mkdir()
    result = run([program, "one", "a longer one", ""], folder, env={"GREETING": "hello you"}, check=False)
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    return result.stdout.split("\n"), result.stderr, result.returncode, files


@pytest.mark.parametrize("name", ["files", "lists", "system"])
def test_agrees_with_gfortran(name, tmp_path):
    source = PROGRAMS / f"{name}.f90"
    run(["gfortran", "-ffpe-summary=none", source, "-o", "reference"], tmp_path)
    loopwright("build", source, "--route", "native", "-o", "native", folder=tmp_path)
    expected = outcome(tmp_path / "reference", tmp_path / "expected")
    assert len(expected[0]) > 5
    assert outcome(tmp_path / "native", tmp_path / "actual") == expected


def test_defined_input_and_output(tmp_path):
    """gfortran 12 agrees, but for the third line, where it passes the wrong components."""
    assert [line.rstrip() for line in native_output(PROGRAMS / "defined.f90", tmp_path).splitlines()] == [
        "           1   2.0m LISTDIRECTED  end",
        'up  3.0m DTinner |  5.0m DTa"b 3 4 | 6',
        " 7  8.0m DT   9.0m DT",
        "           4           5   1500.00000       2.50000000       2.5m DT ;*****m DT",
        "          77 negative length",
        "          11           1           2           3          12",
    ]
