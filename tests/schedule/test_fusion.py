"""Runs of loops that the scheduler fuses, against gfortran."""

import runpy
from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output

random_program = runpy.run_path(str(Path(__file__).with_name("random_sweeps.py")))["program"]


@pytest.mark.parametrize("seed", [0, 1])
def test_random_sweeps(seed, tmp_path):
    source = tmp_path / "sweeps.f90"
    source.write_text(random_program(seed, 8))
    assert_agree(native_output(source, tmp_path), reference_output(source, tmp_path, "-ffree-line-length-none"))
