"""Puts the code for a schedule in the place of its nest."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.places import has_flag, variable_of
from loopwright.analysis.polyhedral.dependences import Kind, dependences_of
from loopwright.analysis.polyhedral.expressions import ZERO, Condition, Expr
from loopwright.analysis.polyhedral.legality import Verdict
from loopwright.analysis.polyhedral.model import Array, Construct, Nest
from loopwright.analysis.polyhedral.rows import row_lengths
from loopwright.analysis.polyhedral.schedule import Band
from loopwright.analysis.polyhedral.sets import OPERATIONS, budget, condition_of, image
from loopwright.analysis.reductions import update_of
from loopwright.dialects import prog
from loopwright.lowering.looptransform.generation.cloning import Views
from loopwright.lowering.looptransform.generation.finals import final_values
from loopwright.lowering.looptransform.generation.guards import Guard
from loopwright.lowering.looptransform.generation.packing import with_packings
from loopwright.lowering.looptransform.generation.peeling import separate_full_tiles
from loopwright.lowering.looptransform.generation.plan import Planner, Run
from loopwright.lowering.looptransform.generation.privatising import Privatiser
from loopwright.lowering.looptransform.generation.register_tiles import RegisterTiles
from loopwright.lowering.looptransform.generation.site import Parameters, Site
from loopwright.lowering.looptransform.generation.writer import Writer


def commit(verdict: Verdict, operations: int = 5 * OPERATIONS) -> list[Operation]:
    """Replaces the nest of a checked schedule, whatever its violations, and gives the ops that now stand there.

    The outermost new loops have the flag `transformed`. If there is a run-time test, the original loops remain behind
    it with the flag `fallback`. The IR is as it was if this raises `TooHard`, `CannotPrivatise` or `Refusal`.
    """
    nest = verdict.order.schedule.nest
    parameters = Parameters(nest)
    builders = [
        parameters.outset,
        parameters.prologue,
        *(prog.Builder(Block(), nest.ops[0].location) for _ in range(2)),
    ]
    outset, prologue, tests, body = builders
    try:
        with budget(operations):
            site = Site(body, parameters, parameters.facts())
            guard = _write(verdict, site)
            test_site = replace(site, builder=tests, is_before_tests=True)
            test = guard.write(test_site, _preconditions(nest, parameters.used | guard.symbols))
            branch = None
            if test is not None:
                with tests.if_(test) as branch:
                    pass
    except BaseException:
        for builder in builders:
            builder.block.drop_all_references()
        raise
    _allow_wrapping(verdict, body.block)
    return _install(nest, [*outset.block.ops, *tests.block.ops], [*prologue.block.ops, *body.block.ops], branch)


def _write(verdict: Verdict, site: Site) -> Guard:
    schedule = verdict.order.schedule
    nest, is_native = schedule.nest, site.parameters.is_native
    is_reordered = not schedule.keeps_order
    computed = {each for each in nest.computed if is_native or is_reordered or each.owner in nest.invariants.inner}
    privatiser = Privatiser(verdict.order)

    cuts = {
        band: _branches_to_cut_at(nest, band) for band in schedule.bands if is_native and band not in verdict.carrying
    }

    def must_open(band: Band) -> bool:
        if (band.width and band.width == band.size) or privatiser.needs_open(band) or cuts.get(band):
            return True
        changes = (variable_of(each.place) for statement in band.statements for each in statement.effects.writes)
        return bool(band.width or band.parallel) and not is_native and not computed.isdisjoint(changes)

    items = Planner(must_open, set[Construct]().union(*cuts.values())).plan(schedule.body)
    is_intact = all(isinstance(item, Run) for item in items) and not any(
        band.width or band.parallel for band in schedule.bands
    )
    tiles = RegisterTiles(schedule)
    items = tiles.replace_in(with_packings(privatiser.place(items), schedule))
    items = separate_full_tiles(items, schedule, tiles.settled)
    is_disjoint = is_native and is_reordered and _is_all_testable(nest)
    views = _row_views(nest, site) if is_disjoint else {}
    writer = Writer(verdict, privatiser.private, computed, views)
    writer.write(items, site)
    for loop in _outermost_loops(site.builder.block.ops):
        loop.add_flags("transformed", *(["disjoint"] if is_disjoint else []))
    writer.write(final_values(nest, set() if is_intact else nest.counters, computed), site)
    hopes = nest.hopes._replace(no_wrap=schedule.pays_if & nest.hopes.no_wrap)
    return Guard(hopes, verdict.linearised, dependences_of(nest).apart if is_disjoint else verdict.apart, tiles.dense)


def _branches_to_cut_at(nest: Nest, band: Band) -> set[Construct]:
    """The constructs in a vector loop whose one branch changes sides where only the running program knows."""
    loop = band.origin
    if loop is None or (band.width or 1) == 1 or band.directives or any(isinstance(node, Band) for node in band.body):
        return set()
    inside = {each for statement in band.statements for each in statement.ancestors if loop in each.loops}
    tests = [test for each in inside if (test := nest.symbolic.conditions.get(each.op)) and loop.depth in test.counters]
    is_anywhere = len(tests) == 1 and tests[0].numbers_of("p") - loop.parts[0].domain.numbers_of("p")
    return inside if is_anywhere and "floor" not in tests[0].text else set()


def _is_all_testable(nest: Nest) -> bool:
    """Whether, once the tests have passed, different variables are known not to overlap."""
    pairs = [each.references for each in dependences_of(nest).listed if each.kind is Kind.UNKNOWN]
    is_known = all(pair and pair[0].array is pair[1].array and not pair[0].array.is_opaque for pair in pairs)
    is_asserted = any(loop.op.has("independent") for loop in nest.loops)
    return is_known and not (
        is_asserted
        and any(
            each.is_opaque or each.has_loose_rows or each.owns_its_rows or has_flag(each.root, "may_overlap", "target")
            for each in nest.arrays
        )
    )


def _row_views(nest: Nest, site: Site) -> Views:
    """Gives each linearised array that is written a view with its rows, so that later passes can tell them apart."""
    views: dict[SSAValue, tuple[SSAValue, Sequence[Expr]]] = {}
    site = replace(site, builder=site.parameters.prologue, is_before_tests=True)
    for array in filter(_can_have_view, nest.arrays):
        view = site.builder.associate(array.spelling, partial(_row_view, array, site))
        views |= {each.access.place: (view, list(filter(None, each.subscripts))) for each in array.references}
    return views


def _can_have_view(array: Array) -> bool:
    is_plain = array.steps == (1,) and has_flag(array.root, "assumed_size") and array.is_written
    is_known = all(
        None not in each.subscripts and isinstance(each.access.place.owner, prog.ElementOp) for each in array.references
    )
    return is_plain and bool(array.strides) and is_known and not any(each.scope for each in array.references)


def _row_view(array: Array, site: Site) -> SSAValue:
    lengths, first = row_lengths(array), site.place_in(array, [site.subscript(ZERO)])
    bounds = [site.integer(end) for length in lengths for end in (ZERO, length - 1)]
    content = prog.array([*(length.number for length in lengths), None], prog.content_of(first))
    address = site.builder.inquire(prog.Inquiry.ADDRESS, first)
    return site.builder.value(prog.ViewOp(address, content, [*bounds, site.integer(ZERO)], ["assumed_size", "typed"]))


def _preconditions(nest: Nest, used: set[str]) -> list[Condition]:
    """That the original nest reads each parameter that could fault; in the order in which it does."""
    parameters = nest.invariants.parameters
    conditions: list[Condition] = []
    for name, parameter in reversed(parameters.items()):
        if name in used and parameter.formula is not None:
            used |= parameter.formula.symbols
        if name in used and parameter.evaluated_in is not None:
            conditions.insert(0, condition_of(image(*parameter.evaluated_in, [])))
            used |= conditions[0].symbols
    return conditions


def _allow_wrapping(verdict: Verdict, block: Block) -> None:
    """Partial sums in another order may overflow where those in the original order did not."""
    locations = {each.update.store.location for each in verdict.reordered if each.update and not each.update.rounds}
    for op in (op for top in block.ops for op in prog.walk(top)) if locations else ():
        if op.location in locations and (update := update_of(op)) is not None:
            for link in update.links:
                link.add_flags("wraps")


def _outermost_loops(ops: Iterable[Operation]) -> list[prog.LoopOp]:
    loops: list[prog.LoopOp] = []
    for op in ops:
        if isinstance(op, prog.LoopOp):
            loops.append(op)
        elif isinstance(op, prog.IfOp | prog.BlockOp):
            loops += _outermost_loops([inner for region in op.regions for inner in region.block.ops])
    return loops


def _install(nest: Nest, before: list[Operation], new: list[Operation], branch: prog.IfOp | None) -> list[Operation]:
    builder = prog.Builder.before(nest.ops[0])
    placed = [builder.move(op) for op in (*nest.hoisted, *before)]
    old = [op for op in nest.ops if op not in nest.hoisted]
    if branch is None:
        placed += [builder.move(op) for op in new]
        for op in old:
            op.detach()
            op.drop_all_references()
        return placed
    for region, ops in ((branch.then, new), (branch.otherwise, old)):
        with builder.inside(region):
            for op in ops:
                builder.move(op)
    for loop in _outermost_loops(old):
        loop.add_flags("fallback")
    return placed
