"""A quick slice of `mutations.py`."""

import pytest
from mutations import mutant, outcome_of

from loopwright.dialects import prog
from loopwright.driver.ir_text import parse_ir
from loopwright.support.diagnostics import Refusal
from loopwright.support.limits import with_deep_stack
from loopwright.support.source import SourceFile


@pytest.mark.parametrize(("suffix", "count"), [(".f90", 150), (".c", 25), (".sac", 25), (".mlir", 40)])
def test_a_mutant_gives_a_result_or_a_located_error(suffix, count):
    outcomes = with_deep_stack(lambda: {outcome_of(mutant(suffix, seed), seed) for seed in range(count)})
    assert len(outcomes) > 1


@pytest.mark.parametrize(
    "text",
    [
        '"test.op"() ({\n^2(%a : i32):\n  "test.op"() [^2] : () -> ()\n^2:\n}) : () -> ()',
        "prog.statement {} {}",
        '"' + "unclosed " * 9,
    ],
)
def test_malformed_ir_is_refused(text):
    with pytest.raises(Refusal, match="bad-ir"):
        parse_ir(SourceFile("bad.mlir", text.encode()))


def test_ir_without_locations_is_located_where_it_is_written():
    module = parse_ir(SourceFile("plain.mlir", b"\nbuiltin.module {\n}"))
    assert str(prog.position_of(module)).startswith("plain.mlir:2:")
