"""A procedure through which a host calls one SaC function, on arguments of given types and ranks."""

from __future__ import annotations

from dataclasses import replace

from loopwright.dialects import prog, withloop
from loopwright.dialects.withloop import terms
from loopwright.frontends.sac import joins, nodes
from loopwright.frontends.sac.calls import Program
from loopwright.frontends.sac.evaluator import Evaluator
from loopwright.frontends.sac.joins import Join
from loopwright.frontends.sac.values import Value
from loopwright.frontends.sac.writer import Writer
from loopwright.support.diagnostics import Refusal
from loopwright.support.settings import Entry

_SYMBOL = "sac_entry"


def define_entry(program: Program, entry: Entry) -> None:
    """Overloading is resolved as for any call."""
    instances = program.modules.main.functions.get(entry.name, [])
    function = next((each for each in instances if len(each.parameters) == len(entry.arguments)), None)
    if function is None:
        raise Refusal("undefined", None, f"the file no longer has the function '{entry.name}'; load it again")
    builder = prog.Builder(program.module.body.block, prog.location_at(function.at.file, function.at.offset))
    made = withloop.Entry(builder, entry.name)
    made.procedure.set(symbol=_SYMBOL)
    writer = Writer(made.procedure, function.at)
    names = [name for _, name in function.parameters]
    inputs = [
        _any_extents(writer, replace(program.model(writer, base), shape=(terms.ZERO,) * rank), name)
        for (base, rank), name in zip(entry.arguments, names, strict=True)
    ]
    call = nodes.Call(function.at, entry.name, [])
    if function.handed_back:
        raise function.at.refusal("unsupported", "Python cannot call a function that changes an object")
    found = Evaluator(program, writer, function, {}).call(call, [each.value for each in inputs])
    if len(results := [each for each in found if isinstance(each, Value)]) < len(found):
        raise function.at.refusal("unsupported", "Python cannot be given an array whose rank only the run tells")
    if strange := [each for each in results if each.kind == "address" or each.base == "string"]:
        raise function.at.refusal("unsupported", f"Python cannot be given a value of the type {strange[0].base}")
    outputs = [_any_extents(writer, each, "result") for each in results]
    joins.assign(writer, zip(outputs, results, strict=True))
    for place in (place for each in inputs for place in each.variables):
        made.take(place, is_input=True)
    for each in outputs:
        made.take(each.variables[-1], is_input=False)
    builder.move(made.procedure)


def _any_extents(writer: Writer, model: Value, spelling: str) -> Join:
    return Join(writer, model, (None,) * len(model.shape), spelling)
