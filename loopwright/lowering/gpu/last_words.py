"""A branch that prints a message and stops runs on the host, with the values of the thread that took it."""

from __future__ import annotations

from xdsl.dialects.builtin import IntegerType, f32, f64, i32, i64
from xdsl.ir import Attribute, Operation, Region, SSAValue

from loopwright.analysis.endings import ends_the_program, walk_past_endings
from loopwright.dialects import prog
from loopwright.lowering.gpu.obstacles import Obstacle, is_built_in
from loopwright.lowering.gpu.uses import is_inside, name_of

_BITS_OF: dict[Attribute, Attribute] = {f32: i32, f64: i64}


class LastWords:
    """Takes a branch out of a draft, and leaves a `failure` whose operands are the thread's variables in it."""

    def __init__(self, branch: Region, root: Operation, host: prog.Builder) -> None:
        used = (each for op in prog.walk(branch) for each in op.operands if not branch.is_ancestor(each.owner))
        own = [each for each in dict.fromkeys(used) if is_inside(each, root)]
        for variable in own:
            kind = prog.content_of(variable)
            if kind not in _BITS_OF and not (isinstance(kind, IntegerType | prog.LogicalType) and _fits_a_word(kind)):
                raise Obstacle(f"it may show `{name_of(variable)}` and stop")
        self.variables = [host.variable(name_of(each), prog.content_of(each)) for each in own]
        copies = dict(zip(own, self.variables, strict=True))
        with host.scope() as self.block:
            for op in branch.ops:
                host.move(op.clone(copies))
        for op in reversed(list(branch.ops)):
            prog.erase(op)
        with (device := prog.Builder.at_end(branch)).statement():
            self.failure = device.add(prog.FailOp("", [_as_word(device, device.load(each)) for each in own]))

    def say(self, host: prog.Builder, words: list[SSAValue]) -> None:
        """Writes into a statement, and after it."""
        for variable, word in zip(self.variables, words, strict=True):
            kind = prog.content_of(variable)
            value = host.convert(word, _BITS_OF.get(kind, kind))
            host.store(host.apply("bitcast", value, kind=kind) if kind in _BITS_OF else value, variable)
        statement = host.block.parent_op()
        assert statement is not None
        prog.Builder.after(statement).move(self.block)


def _fits_a_word(kind: Attribute) -> bool:
    return (prog.size_of(kind) or 0) <= prog.WORD


def _as_word(builder: prog.Builder, value: SSAValue) -> SSAValue:
    bits = builder.apply("bitcast", value, kind=_BITS_OF[value.type]) if value.type in _BITS_OF else value
    return builder.convert(bits, i64)


def take_last_words(loop: prog.LoopOp, root: Operation, host: prog.Builder) -> list[LastWords]:
    def needs_the_host(branch: Region) -> bool:
        return any(isinstance(op, prog.CallOp) and not is_built_in(op) for op in prog.walk(branch))

    regions = (region for op in walk_past_endings(loop) for region in op.regions)
    return [LastWords(each, root, host) for each in list(filter(ends_the_program, regions)) if needs_the_host(each)]
