"""Programs with directives give gcc's output on every route."""

import re
from pathlib import Path

import pytest
from programs import assert_agree, reference_output, run

from loopwright.support.settings import Settings

PROGRAMS = Path(__file__).parent / "programs"
CASES = sorted((Path(__file__).parent / "cases").glob("*.c*"))


def without_line_numbers(output):
    return re.sub(r" line \d+", "", output)


@pytest.mark.parametrize("source", CASES, ids=lambda path: path.stem)
def test_nests_go_through_llvm(source, built, tmp_path):
    output, messages = built(source, settings=Settings(auto=False, explain=True))
    assert_agree(output, source.with_suffix(".expected").read_text(), tolerance=1e-6)
    assert not [each for each in messages if "translated in place" in each]
    assert "loopwright_nest_" in run(["nm", tmp_path / "built"], tmp_path).stdout


@pytest.mark.parametrize("source", CASES, ids=lambda path: path.stem)
def test_translation(source, translated, tmp_path):
    path = translated(source)
    assert path.read_bytes() != source.read_bytes()
    assert_agree(reference_output(path, tmp_path, "-fopenmp"), source.with_suffix(".expected").read_text(), 1e-6)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return reference_output(PROGRAMS / "directives.c", tmp_path_factory.mktemp("reference"))


@pytest.mark.parametrize(("route", "openmp"), [("native", False), ("native", True), ("source", False)])
def test_macros_opaque_statements_and_openmp(route, openmp, mixed, built):
    assert built(PROGRAMS / "directives.c", route=route, settings=Settings(auto=False, openmp=openmp))[0] == mixed


def test_translation_compiles_without_warnings(mixed, translated, tmp_path):
    output = reference_output(
        translated(PROGRAMS / "directives.c"), tmp_path, "-fopenmp", "-Wall", "-Wextra", "-Werror"
    )
    assert without_line_numbers(output) == without_line_numbers(mixed)


def test_a_function_with_a_directive_is_not_inlined(built, tmp_path):
    (source := tmp_path / "steps.c").write_text("""
        static void step(double *a, int n) {
            #pragma omp unroll partial(3)
            for (int i = 0; i < n; i++) a[i] += i;
        }
        int main(int count, char **values) {
            static double a[9999];
            for (int t = 0; t < 99; t++) step(a, 9998 + count);
            return a[2] != 198;
        }""")
    _, messages = built(source, settings=Settings(explain=True))
    assert any("left to the system's compiler: it has a call of `step`" in each for each in messages)
