"""Old and awkward source, built natively."""

from pathlib import Path

import pytest
from programs import assert_agree, native_output, reference_output

PROGRAMS = Path(__file__).parent / "programs"


@pytest.mark.parametrize("name", ["fixed_form.f", "free_form.f90", "old_jumps.f"])
def test_program(name, tmp_path):
    assert_agree(native_output(PROGRAMS / name, tmp_path), reference_output(PROGRAMS / name, tmp_path, "-w"))
