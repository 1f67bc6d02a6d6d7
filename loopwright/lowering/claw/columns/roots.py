"""`forward` on the loops over the columns: checks that the call fits the callee, and that columns do not interfere."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import permutations

from xdsl.ir import SSAValue

from loopwright.analysis.effects import effects_of, effects_of_value
from loopwright.analysis.linear import Linear, linear_form
from loopwright.analysis.places import may_overlap, path_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.calls import Widening, column_positions
from loopwright.lowering.claw.columns.planning import loops_around
from loopwright.lowering.claw.columns.ranges import Ranges, Sweep
from loopwright.lowering.claw.columns.routines import root_variable
from loopwright.lowering.claw.columns.signatures import Argument, Signature, merged, shared_key
from loopwright.lowering.claw.editing import closers_of, executable, markers_of, refusal, spelling_of
from loopwright.lowering.claw.references import changes_with, mentions
from loopwright.lowering.claw.sums import ONE, numeric
from loopwright.lowering.claw.texts import Texts
from loopwright.support.diagnostics import Refusal


def widen_root(forward: claw.ForwardOp, call: prog.CallOp, signature: Signature) -> prog.CallOp:
    """
    do p = 1, n; call f(q(p, :)); end do   ->   call f(q(1:n, :), n)
    """
    loops = loops_around(call, forward)[-len(signature.dimensions) :]
    _check_nest(forward, call, signature, loops)
    _drop_directives(forward, loops)
    pairs = list(zip(call.arguments, signature.arguments, strict=True))
    sweeps = _in_order_of_dimensions([Sweep.of(loop) for loop in loops], pairs)
    for actual, argument in pairs:
        _check_argument(forward, actual, argument, signature, sweeps)
    _check_independence(forward, call, signature, sweeps)
    return Widening(call, signature, Ranges(call, signature, sweeps, forward), forward).apply()


def _check_nest(forward: claw.ForwardOp, call: prog.CallOp, signature: Signature, loops: list[prog.LoopOp]) -> None:
    if len(loops) < len(signature.dimensions):
        text = f"`{signature.name}` has {len(signature.dimensions)} column dimensions, and needs a loop for each"
        raise refusal("bad-forward", forward, text)
    counters = {path_of(loop.counter).root for loop in loops}
    for loop, inner in zip(loops, [*loops[1:], call.parent_op()], strict=True):
        for other in executable(loop.body.block.ops):
            if other is not inner:
                text = "the loop over the columns must hold nothing but the call"
                help = "move the rest into a loop of its own, or into the column routine"
                raise refusal("bad-forward", forward, text, (other, "this is in it too"), help=help)
        if any(changes_with(bound, counters) for bound in loop.range):
            raise refusal("bad-forward", forward, "the bounds of the loops must be the same for all columns")


def _drop_directives(forward: claw.ForwardOp, loops: list[prog.LoopOp]) -> None:
    """The callee now shares out the columns, so the program's own directives on these loops go with them."""
    texts = Texts(forward)
    if line := next(filter(texts.conditional, prog.statements_in(loops[0])), None):
        raise refusal("split-conditional", forward, "the loop has a preprocessor conditional", (line, "this line"))
    for op in (*loops, *([forward] if loops[0].parent_op() is forward else [])):
        for line in (*filter(texts.loop_directive, markers_of(op)), *closers_of(op)):
            prog.erase(line)


def _in_order_of_dimensions(sweeps: list[Sweep], pairs: Sequence[tuple[SSAValue, Argument]]) -> list[Sweep]:
    for actual, argument in pairs:
        if argument.layout and (positions := column_positions(actual, sweeps)) is not None:
            by_position = [sweep for _, sweep in sorted(zip(positions, sweeps, strict=True), key=lambda pair: pair[0])]
            return [by_position[sorted(argument.layout).index(position)] for position in argument.layout]
    return sweeps[::-1]


def _check_argument(
    forward: claw.ForwardOp, actual: SSAValue, argument: Argument, signature: Signature, sweeps: list[Sweep]
) -> None:
    counters = [sweep.counter for sweep in sweeps]
    if not argument.layout:
        if changes_with(actual, set(counters)):
            text = f"the argument `{argument.name}` differs between columns, but `{signature.name}` does not promote it"
            raise refusal("bad-forward", forward, text, help="list it in the `data` clause")
        return
    positions = column_positions(actual, sweeps)
    if positions not in (None, argument.layout) and prog.rank_of(prog.content_of(actual)) == argument.rank:
        names, own = [dimension.name for dimension in signature.dimensions], [claw.OWN] * argument.rank
        wanted, given = (", ".join(merged(layout or (), names, own)) for layout in (argument.layout, positions))
        text = f"`{signature.name}` lays out `{argument.name}` over ({wanted}), but the call has it over ({given})"
        raise refusal("layout-mismatch", forward, text, help=f"write `data({argument.name}) over({given})`")
    is_shared = root_variable(actual) is not None and not all(mentions(actual, {each}) for each in counters)
    if is_shared and argument.is_written and not argument.is_output:
        raise _dependence(forward, f"all of them write `{spelling_of(path_of(actual).root)}`")


def _dependence(forward: claw.ForwardOp, reason: str) -> Refusal:
    return refusal("column-dependence", forward, f"the columns are not independent: {reason}")


def _check_independence(forward: claw.ForwardOp, call: prog.CallOp, signature: Signature, sweeps: list[Sweep]) -> None:
    """Different variables are taken not to overlap, since the directive asserts it."""
    statement = call.parent_op()
    assert statement is not None
    pairs = [(each, argument) for each, argument in zip(call.arguments, signature.arguments, strict=True)]
    passed = [each for each, _ in pairs if root_variable(each) is not None]
    written = [each for each, argument in pairs if argument.is_written and each in passed]
    rest = effects_of(op for op in statement.regions[0].block.ops if op is not call)
    operands = [
        access.place for each in call.arguments for access in effects_of_value(each).reads if not access.descriptor
    ]
    conflicts = [(one, other) for one, other in permutations(passed, 2) if one in written]
    conflicts += [(one, access.place) for one in written for access in rest.accesses if not access.descriptor]
    conflicts += [(access.place, other) for access in rest.writes for other in (*passed, *operands)]
    for one, other in conflicts:
        if root_variable(one) is root_variable(other) and may_overlap(one, other) and not _apart(one, other, sweeps):
            raise _dependence(forward, f"one writes a part of `{spelling_of(path_of(one).root)}` that another may use")
    changing = [*(sweep.counter for sweep in sweeps), *written, *(access.place for access in rest.writes)]
    for root in map(root_variable, changing):
        if root is not None and shared_key(root) in signature.shared_reads:
            raise _dependence(forward, f"`{signature.name}` reads `{spelling_of(root)}`, which the loop changes")


def _apart(one: SSAValue, other: SSAValue, sweeps: list[Sweep]) -> bool:
    """Whether two parts of a variable can only meet within one column."""
    pairs = [
        (linear_form(first), linear_form(second))
        for steps in zip(path_of(one).steps, path_of(other).steps, strict=False)
        for first, second in zip(*(getattr(step, "subscripts", ()) for step in steps), strict=False)
        if isinstance(first, SSAValue) and isinstance(second, SSAValue)
    ]
    if any((first - second).number and not _moves(first, sweeps) for first, second in pairs):
        return True
    if any(_outside(*pair, sweep) or _outside(*pair[::-1], sweep) for pair in pairs for sweep in sweeps):
        return True
    return all(any(first == second and _moves(first, [sweep]) for first, second in pairs) for sweep in sweeps)


def _moves(form: Linear, sweeps: list[Sweep]) -> bool:
    return any(mentions(term.value, {sweep.counter for sweep in sweeps}) for term in form.terms)


def _outside(moving: Linear, fixed: Linear, sweep: Sweep) -> bool:
    """Whether a subscript never reaches another as the loop runs."""
    if moving.coefficient(sweep.counter) != 1 or sweep.step != ONE:
        return False
    shift = moving - sweep.current
    return any((numeric(gap).number or 0) > 0 for gap in (sweep.first + shift - fixed, fixed - sweep.last - shift))
