"""Random directives on random nests: what is applied keeps the result, and what is refused breaks a dependence."""

import math
import re

import pytest
from generators.directives import explored, read
from generators.nests import c_program, fortran_program, runs_of, statements_of
from programs import native_output, reference_output, translated_output

from loopwright.analysis.polyhedral.model import spelling_of
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.driver.pipelines import run_pipeline
from loopwright.support.diagnostics import Refusal

SEED = 1
NESTS = 12


@pytest.mark.parametrize("route", [translated_output, native_output])
@pytest.mark.parametrize(("suffix", "program"), [("c", c_program), ("f90", fortran_program)])
def test_what_is_applied_keeps_the_result(tmp_path, suffix, program, route):
    cases, _ = explored(SEED, NESTS)
    assert sum(len(directives) for _, directives in cases) > NESTS
    source = tmp_path / f"nests.{suffix}"
    source.write_text(program(cases))
    assert route(source, tmp_path).splitlines() == reference_output(source, tmp_path).splitlines()


def test_what_is_refused_breaks_a_dependence():
    _, refused = explored(SEED, NESTS)
    assert len(refused) > NESTS
    for index, nest, directives, schedule in refused:
        with pytest.raises(Refusal) as caught:
            run_pipeline("to-source", read(index, nest, directives))
        if caught.value.code == "broken-dependence":
            sizes = {name: int(size) for name, size in re.findall(r"\b([nm]) = (-?\d+)", caught.value.notes[-1].text)}
            assert has_conflict(
                nest, schedule, re.findall("`(.*)`", caught.value.text)[0], {"n": 5, "m": 5, **sizes}
            ), (index, directives)
        else:
            assert caught.value.code == "cannot-tell" and "`q`" in str(caught.value)


def has_conflict(nest, schedule, array, sizes):
    """Whether two runs that touch one element, one to write it, are swapped or run at once; without isl."""
    model = {id(node): each for node, each in zip(statements_of(nest), schedule.nest.statements, strict=True)}
    values = {"ld": 100, "x": 2, **sizes}
    known = {"floor": math.floor}
    for name, parameter in schedule.nest.invariants.parameters.items():
        known[name] = values.get(spelling_of(parameter.value), 0)
    earlier = {}
    for node, counters, reads, writes in runs_of(nest, values):
        now = time_of(schedule, model[id(node)], known | {f"c{depth}": each for depth, each in enumerate(counters)})
        for cell in (each for each in reads | writes if each[0] == array):
            if any(is_out_of_order(then, now) for then, wrote in earlier.get(cell, ()) if wrote or cell in writes):
                return True
            earlier.setdefault(cell, []).append((now, cell in writes))
    return False


def time_of(schedule, statement, symbols):
    def value(text):
        return eval(str(text).replace(" = ", " == "), {}, symbols)

    (leaf,) = (each for each in schedule.leaves if each.statement is statement and value(each.only))
    nodes = (*schedule.paths[leaf], leaf)
    counters = [value(each) * band.step for each, band in zip(leaf.values, nodes, strict=False)]
    return [
        (schedule.siblings(node).index(node), counter, node)
        for node, counter in zip(nodes, [*counters, 0], strict=True)
    ]


def is_out_of_order(then, now):
    for (old_place, old_counter, node), (place, counter, _) in zip(then, now, strict=False):
        if old_place != place:
            return place < old_place
        if old_counter != counter:
            return counter < old_counter or (isinstance(node, Band) and bool(node.parallel or node.width))
    return False
