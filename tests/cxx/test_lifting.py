"""Whole programs give gcc's output once their nests have been through the IR."""

from pathlib import Path

import pytest
from differential import check, generated
from generators import Program
from generators.c_loops import program as random_program
from programs import assert_agree, reference_output

from loopwright.cli.xopt import xopt
from loopwright.support.settings import Settings

PROGRAMS = Path(__file__).parent / "programs"
LEAST_NESTS = {"constructs.c": 15, "classes.cpp": 15}


@pytest.fixture(scope="module", params=LEAST_NESTS)
def program(request, tmp_path_factory):
    source = PROGRAMS / request.param
    return source, reference_output(source, tmp_path_factory.mktemp("reference"))


def test_native_code(program, built, every_nest):
    source, expected = program
    assert_agree(built(source)[0], expected, tolerance=1e-6)


@pytest.mark.parametrize("keeps_spelling", [True, False])
def test_source_output(program, keeps_spelling, reprinted, every_nest):
    source, expected = program
    output, nests = reprinted(source, keeps_spelling)
    assert output == expected
    assert nests >= LEAST_NESTS[source.name]


@pytest.mark.parametrize(
    ("name", "standard"),
    [
        ("values.c", "c11"),
        ("while_loops.c", "c11"),
        ("values.cpp", "c++14"),
        ("values.cpp", "c++20"),
        ("library.cpp", "c++20"),
        ("scratch.cpp", "gnu++17"),
    ],
)
def test_values_checks_and_iterators(name, standard, built, every_nest, tmp_path):
    source, flag = PROGRAMS / name, f"-std={standard}"
    output, messages = built(source, (flag, "-w"), settings=Settings(fp_model="strict", explain=True))
    assert output == reference_output(source, tmp_path, flag, "-ffp-contract=off")
    left = [each for each in messages if "left to the system" in each]
    assert left and not [each for each in left if "// lifted" in each]


def test_complex_quotients_and_exponentials(built, every_nest, tmp_path):
    source = PROGRAMS / "complex_extremes.c"
    output, messages = built(source, settings=Settings(explain=True))
    assert_agree(output, reference_output(source, tmp_path), tolerance=1e-6)
    assert not [each for each in messages if "left to the system" in each and "// lifted" in each]


def test_rows_that_are_pointers(built, tmp_path):
    source = PROGRAMS / "row_tables.cpp"
    output, messages = built(source, settings=Settings(explain=True))
    assert output == reference_output(source, tmp_path)
    scheduled = [each for each in messages if "decision: scheduled" in each and "// scheduled" in each]
    assert len(scheduled) == source.read_text().count("// scheduled")


def test_random_classes(tmp_path):
    check(generated("classes", seed=0, count=6), tmp_path, ["other-machine", "translated"])


def test_random_loop_headers(built, reprinted, every_nest, tmp_path):
    source = tmp_path / "random.c"
    source.write_text(random_program(seed=2, count=25).text)
    expected = reference_output(source, tmp_path)
    assert built(source)[0] == expected
    assert reprinted(source, keeps_spelling=False)[0] == expected


def test_core_procedures_as_c(built, tmp_path):
    source = PROGRAMS / "arrays.f90"
    assert (
        xopt([str(source), "-s", "output=native", "-p", "to-core", "-t", "cxx", "-o", str(tmp_path / "arrays.c")]) == 0
    )
    assert_agree(built(tmp_path / "arrays.c", settings=Settings(auto=False))[0], reference_output(source, tmp_path))


@pytest.mark.parametrize("name", ["rows.c", "empty_ranges.c", "periods.c"])
def test_edges_of_arrays_and_of_types(name, tmp_path):
    program = Program(".c", (PROGRAMS / name).read_text(), routes=("other-machine", "translated"))
    check(program, tmp_path)


def test_idle_lanes_touch_no_other_page(tmp_path):
    check(Program(".cpp", (PROGRAMS / "page_ends.cpp").read_text(), routes=("strict",)), tmp_path)
