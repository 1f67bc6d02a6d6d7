"""A program with CLAW directives prints what it prints without them."""

from pathlib import Path

import pytest
from programs import assert_agree, loopwright, native_output, reference_output, run, translated_output

PROGRAMS = sorted(Path(__file__).with_name("programs").iterdir())
COLUMNS = Path(__file__).with_name("programs") / "column_calls.f90"
by_name = pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)


@by_name
def test_native_code(program, tmp_path):
    assert_agree(native_output(program, tmp_path), reference_output(program, tmp_path))


@by_name
@pytest.mark.parametrize("target", ["cpu", "gpu"])
def test_source(program, target, tmp_path):
    assert_agree(translated_output(program, tmp_path, "--target", target), reference_output(program, tmp_path))


@pytest.mark.parametrize("flags", ["--target gpu --directive openmp", "--target none"])
def test_other_targets(flags, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_GPU", "emulate")
    expected = reference_output(COLUMNS, tmp_path)
    assert_agree(translated_output(COLUMNS, tmp_path, *flags.split()), expected)
    assert_agree(native_output(COLUMNS, tmp_path, *flags.split()), expected)


def test_the_source_route_schedules_on_request(tmp_path):
    source = Path(__file__).parents[2] / "examples" / "distances.f90"
    loopwright("build", source, "--route", "source", "--auto", "-o", "scheduled", folder=tmp_path)
    assert b"GOMP_parallel" in (tmp_path / "scheduled").read_bytes()
    loopwright("build", source, "--route", "source", "-o", "plain", folder=tmp_path)
    assert b"GOMP_parallel" not in (tmp_path / "plain").read_bytes()
    assert_agree(*(run([tmp_path / name], tmp_path).stdout for name in ("scheduled", "plain")))


def test_helpers_run_in_lockstep(tmp_path):
    """All but `by_sequence`, which needs contiguous columns, and `regrow`, whose work array changes its size."""
    explained = loopwright("explain", COLUMNS.with_name("column_helpers.f90"), "--brief", folder=tmp_path).stdout
    assert explained.count("stays scalar after all") == 2
