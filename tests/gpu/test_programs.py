"""Whole programs against the system's compiler: on the emulator, as PTX on a stand-in driver, and as source."""

import re
from pathlib import Path

import pytest
from programs import assert_agree, loopwright, reference_output, run, translated_output

PROGRAMS = Path(__file__).parent / "programs"
EMULATED = {"LOOPWRIGHT_GPU": "emulate", "LOOPWRIGHT_TRACE": "gpu"}


def lines_marked(source, mark):
    return {number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith(mark)}


@pytest.mark.parametrize("source", sorted(PROGRAMS.iterdir()), ids=lambda path: path.name)
def test_kernels_give_what_the_loops_give(source, on_mock_driver, tmp_path):
    expected = reference_output(source, tmp_path, *["-fno-bounds-check"] * (source.suffix == ".f90"))
    loopwright("build", source, "--route", "native", "--target", "gpu", "-o", "program", folder=tmp_path)
    emulated, driven = (run([tmp_path / "program"], tmp_path, env=each) for each in (EMULATED, on_mock_driver))
    assert_agree(emulated.stdout, expected)
    assert_agree(driven.stdout, expected)
    launched = set(map(int, re.findall(r"gpu: launch \w+_line_(\d+)", driven.stderr)))
    assert lines_marked(source, "kernel") and not lines_marked(source, "kernel") - launched


@pytest.mark.parametrize("directive", ["openacc", "openmp"])
@pytest.mark.parametrize("name", ["array_language.f90", "nests.c"])
def test_offloaded_source_gives_what_the_loops_give(name, directive, tmp_path):
    output = translated_output(PROGRAMS / name, tmp_path, "--auto", "--target", "gpu", "--directive", directive)
    assert_agree(output, reference_output(PROGRAMS / name, tmp_path))
    text = next(tmp_path.glob("translated.*")).read_text()
    assert ("acc parallel loop gang" if directive == "openacc" else "omp target teams distribute") in text


def test_more_reductions_than_shared_memory_holds_side_by_side(on_mock_driver, tmp_path):
    sums = [f"s{number}" for number in range(1, 14)]
    clearing, adding = "; ".join(f"{s} = 0" for s in sums), "\n".join(f"{s} = {s} + x(i, j)/{s[1:]}" for s in sums)
    source = tmp_path / "sums.f90"
    source.write_text(f"""
        implicit integer(8) (s-x)
        dimension x(2000, 5), t(5)
        x = reshape([(mod(i*i, 97), i=1, size(x))], shape(x))
        do j = 1, 5
          {clearing}
          do i = 1, 2000
            {adding}
          end do
          t(j) = {" - 2*".join(sums)}
        end do
        print *, t
        end""")
    loopwright("build", source, "--target", "gpu", "-o", "program", folder=tmp_path)
    driven = run([tmp_path / "program"], tmp_path, env=on_mock_driver)
    assert driven.stdout == reference_output(source, tmp_path)
    assert "grid 1x5x1" in driven.stderr
