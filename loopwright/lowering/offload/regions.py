"""Data regions, each as wide as it can be while the host touches none of its arrays."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import groupby

from xdsl.dialects.builtin import AnyFloat, IntegerType, i64
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import Callees, effects_of
from loopwright.analysis.places import has_flag, path_of, root_of
from loopwright.analysis.polyhedral.expressions import ZERO, Expr, extreme
from loopwright.analysis.polyhedral.extraction import model_nest
from loopwright.analysis.polyhedral.model import Array, Nest
from loopwright.analysis.polyhedral.sets import TooHard, budget
from loopwright.dialects import cxx, prog
from loopwright.lowering.claw.transfers import data_directive
from loopwright.lowering.gpu.grids import loops_in
from loopwright.lowering.gpu.obstacles import Obstacle
from loopwright.lowering.gpu.uses import has_no_size, name_of
from loopwright.lowering.looptransform.generation.guards import Footprint
from loopwright.lowering.looptransform.generation.site import Parameters, Site, is_fortran


class Transfers:
    """The arrays that some statements use. Raises `Obstacle` if a clause cannot name one."""

    def __init__(self, ops: Sequence[Operation], callees: Callees) -> None:
        self.ops, self.is_fortran = ops, is_fortran(ops[0])
        private = {each for op in ops for loop in loops_in(op) for each in loop.shared}
        self.is_written: dict[SSAValue, bool] = {}
        effects = effects_of(ops, callees)
        for access in effects.accesses:
            root = root_of(access.place)
            if (
                root not in private
                and not any(op.is_ancestor(root.owner) for op in ops)
                and self._is_array(access.place)
            ):
                # Of two names for one array, only the clause that ends last copies it back.
                may_change = self.is_fortran and not has_flag(root, "intent_in") and effects.may_write(access.place)
                self.is_written[root] = self.is_written.get(root, False) or access.writes or may_change
        self.builder = prog.Builder(Block(), ops[0].location)
        self.sections: dict[SSAValue, list[SSAValue | int]] = {}
        """Where each array of unknown size starts, and its length."""
        if unsized := [each for each in self.is_written if has_no_size(each)]:
            try:
                self._measure(unsized, callees)
            except TooHard:
                self.discard()
                raise Obstacle(f"the part of `{name_of(unsized[0])}` that it needs is not known") from None

    def _is_array(self, place: SSAValue) -> bool:
        root, steps = path_of(place)
        variable, name = root.owner, name_of(place)
        is_array = any(isinstance(step, prog.ElementOp | prog.SectionOp) for step in steps)
        is_array = is_array or prog.rank_of(prog.content_of(place)) > 0
        outer = steps[1:] if steps and isinstance(steps[0], prog.DerefOp) and self.is_fortran else steps
        if not isinstance(variable, prog.VariableOp) or any(isinstance(step, prog.DerefOp) for step in outer):
            raise Obstacle(f"no clause can name `{name}`")
        is_spelled = (cxx.text_of(variable, "host") or "_").isidentifier() and "host_address" not in variable.attributes
        if (
            not is_spelled
            or (is_array and outer and isinstance(outer[0], prog.ComponentOp))
            or variable.has("optional")
        ):
            raise Obstacle(f"no clause can name `{name}`")
        return is_array and not has_flag(root, "constant")

    def _measure(self, arrays: list[SSAValue], callees: Callees) -> None:
        if self.is_fortran:
            raise TooHard
        nest = model_nest(list(self.ops), prog.settings_of(self.ops[0]), callees)
        parameters = Parameters(nest)
        site = Site(self.builder, parameters, parameters.facts(), is_before_tests=True)
        for root in arrays:
            with budget():
                low, high = _ends_of(nest, root)
            # OpenMP finds a pointer's copy only if the section holds what it points at.
            first = extreme("min", [low, ZERO])
            ends = {"first": first, "length": extreme("max", [high - first + 1, ZERO])}
            self.sections[root] = [self._named(site, f"{name_of(root)}_{key}", each) for key, each in ends.items()]
        if any(nest.invariants.parameters[name].changes for name in parameters.used):
            raise TooHard

    def _named(self, site: Site, spelling: str, value: Expr) -> SSAValue | int:
        return (
            self.builder.temporary(spelling, lambda: site.integer(value, i64)) if value.number is None else value.number
        )

    def discard(self) -> None:
        self.builder.block.drop_all_references()

    def write(self) -> None:
        """What is written also goes to the device first, since it may be written only in part."""
        if not self.is_written:
            return
        operands: list[SSAValue] = []

        def hole(value: SSAValue | int) -> str:
            if isinstance(value, int):
                return str(value)
            operands.append(value)
            return f"{{{len(operands) - 1}}}"

        lists: dict[str, list[str]] = {}
        for array, is_written in sorted(self.is_written.items(), key=lambda each: each[1]):
            section = self.sections.get(array)
            item = hole(array) + (f"[{':'.join(map(hole, section))}]" if section else "")
            lists.setdefault("both" if is_written else "in", []).append(item)
        before, after = prog.Builder.before(self.ops[0]), prog.Builder.after(self.ops[-1])
        opening, closing = data_directive(prog.settings_of(self.ops[0]).directive, lists)
        for op in list(self.builder.block.ops):
            before.move(op)
        before.add(prog.DirectiveOp(opening if self.is_fortran else opening.replace("!$", "#pragma "), operands))
        if self.is_fortran:
            after.add(prog.DirectiveOp(closing))
            return
        with after.scope():
            for op in self.ops:
                after.move(op)


def _ends_of(nest: Nest, root: SSAValue) -> tuple[Expr, Expr]:
    """Of its last subscript. An access that may not happen must not widen them."""
    arrays: list[Array] = [each for each in nest.arrays if each.root is root]
    if len(arrays) != 1 or arrays[0].is_opaque or arrays[0].rows:
        raise TooHard
    certain = {each.subscripts for each in arrays[0].references if each.is_certain}
    ends = Footprint(arrays[0]).ends[-1]
    if ends is None or any(each.subscripts not in certain for each in arrays[0].references):
        raise TooHard
    return ends


def add_data_regions(kernels: Collection[prog.LoopOp], callees: Callees) -> None:
    holders = {holder for kernel in kernels for holder in (kernel, *prog.ancestors(kernel))}
    for procedure in dict.fromkeys(filter(None, map(prog.procedure_of, kernels))):
        _cover(procedure.body.block, kernels, holders, callees)


def _cover(block: Block, kernels: Collection[Operation], holders: set[Operation], callees: Callees) -> None:
    def leaves_arrays_alone(op: Operation) -> bool:
        if op in kernels:
            return True
        if op in holders and isinstance(op, prog.LoopOp | prog.WhileOp | prog.BlockOp):
            return all(leaves_arrays_alone(inner) for region in op.regions for inner in region.block.ops)
        if isinstance(op, prog.TextOp):
            return op.kind.data == "comment"
        if isinstance(op, prog.Declaration | prog.LabelOp | prog.DirectiveOp | prog.JumpOp):
            return _prints_nothing(op)
        effects = effects_of(op, callees)
        is_on_scalars = all(_is_plain_scalar(each.place) for each in effects.accesses if not each.descriptor)
        return is_on_scalars and not effects.others and not effects.reads_exposed and not op.has("opaque")  # type: ignore[attr-defined]

    for is_quiet, group in [(key, list(ops)) for key, ops in groupby(block.ops, leaves_arrays_alone)]:
        busy = [op for op in group if op in holders]
        if is_quiet and busy and _try_region(group[group.index(busy[0]) : group.index(busy[-1]) + 1], callees):
            continue
        for op in busy:
            if op in kernels:
                Transfers([op], callees).write()
            elif not (is_quiet and len(busy) > 1 and _try_region([op], callees)):
                for region in op.regions:
                    _cover(region.block, kernels, holders, callees)


def _try_region(ops: list[Operation], callees: Callees) -> bool:
    try:
        Transfers(ops, callees).write()
    except Obstacle:
        return False
    return True


def _prints_nothing(op: Operation) -> bool:
    """Whether it declares a scalar that no later statement needs, so that a region's end may hide it."""
    if not isinstance(op, prog.VariableOp) or not isinstance(op.content, IntegerType):
        return False
    return is_fortran(op) or any(
        isinstance(use.operation, prog.LoopOp) and prog.span_of(op) is None for use in op.place.uses
    )


def _is_plain_scalar(place: SSAValue) -> bool:
    root, steps = path_of(place)
    is_number = isinstance(prog.content_of(root), IntegerType | AnyFloat | prog.LogicalType)
    return is_number and not steps and not has_flag(root, "may_overlap")
