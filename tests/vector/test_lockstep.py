"""Random loop bodies whose iterations branch, leave and repeat in their own ways, against gfortran."""

from pathlib import Path

from generators.lockstep import program
from programs import assert_agree, loopwright, native_output, reference_output


def test_lanes_keep_each_iterations_meaning(tmp_path):
    source = tmp_path / "lockstep.f90"
    source.write_text(program(0, 14).text)
    assert native_output(source, tmp_path, "-fopenmp") == reference_output(source, tmp_path, "-ffree-line-length-none")
    assert "stays scalar" not in loopwright("explain", source, "-fopenmp", "--no-auto", folder=tmp_path).stdout


def test_rows_and_records_survive_transposes(tmp_path):
    source = Path(__file__).with_name("records.f90")
    assert native_output(source, tmp_path, "-fopenmp") == reference_output(source, tmp_path)


def test_complex_values_fill_lanes(tmp_path):
    source = Path(__file__).with_name("complex.f90")
    assert_agree(native_output(source, tmp_path), reference_output(source, tmp_path))


def test_local_records_are_split_into_fields(tmp_path):
    source = Path(__file__).with_name("local_records.f90")
    assert native_output(source, tmp_path, "-fopenmp") == reference_output(source, tmp_path)


def test_threads_that_share_an_array_keep_each_others_elements(tmp_path):
    source = Path(__file__).with_name("shared_elements.f90")
    for flags in ([], ["-fopenmp"]):
        assert native_output(source, tmp_path, *flags).split() == ["0", "0", "0"]
