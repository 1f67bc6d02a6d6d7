"""Whole programs in array syntax, against gfortran."""

from pathlib import Path

import pytest
from programs import assert_agree, loopwright, native_output, reference_output, translated_output

HERE = Path(__file__).parent


@pytest.mark.parametrize("source", sorted((HERE / "programs").glob("*.f90")), ids=lambda path: path.stem)
def test_program(source, tmp_path):
    given = source.with_suffix(".expected")
    expected = given.read_text() if given.exists() else reference_output(source, tmp_path, "-ffree-line-length-none")
    assert_agree(native_output(source, tmp_path), expected)


def test_scheduled_source_keeps_the_other_names_of_counters(tmp_path):
    source = HERE / "programs" / "renamed_counters.f90"
    assert_agree(translated_output(source, tmp_path, "--auto"), reference_output(source, tmp_path))


def test_arrays_that_do_not_conform_are_reported(tmp_path):
    source = tmp_path / "short.f90"
    source.write_text("real :: a(9) = 1\nn = 3\na(:n) = a(4:) + 1\nprint *, a\nend\n")
    result = loopwright("run", source, "-fcheck=bounds", folder=tmp_path, check=False)
    assert result.returncode != 0
    assert "short.f90:3" in result.stderr
    assert "the extents 3 and 6 differ in dimension 1" in result.stderr
