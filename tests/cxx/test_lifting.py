"""Whole programs give gcc's output once their nests have been through the IR."""

from pathlib import Path

import pytest
from programs import assert_agree, reference_output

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
