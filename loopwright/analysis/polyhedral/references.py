"""Turns the accesses of a nest's statements into references to arrays."""

from __future__ import annotations

from collections.abc import Hashable

from xdsl.dialects.builtin import AnyFloat, ComplexType
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Access, Callees, effects_of, expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_pointer_step, may_overlap, path_of, types_within, variable_of
from loopwright.analysis.polyhedral.expressions import Expr, counter, in_range
from loopwright.analysis.polyhedral.model import Array, Nest, Reference, Statement, Step
from loopwright.analysis.reductions import Update, update_of
from loopwright.dialects import cxx, prog


def collect_references(nest: Nest, callees: Callees) -> None:
    arrays: dict[Hashable, Array] = {}
    rows = _rows_among_others(nest)
    for statement in nest.statements:
        statement.effects = effects_of(statement.core, callees)
        updates = {
            op: update for each in statement.effects.writes if (update := update_of(each.op)) for op in update[:2]
        }
        for access in statement.effects.accesses:
            if _matters(nest, access):
                _add_reference(_Route(nest, access, rows), statement, access, arrays, updates.get(access.op))
    nest.arrays = list(arrays.values())


def _matters(nest: Nest, access: Access) -> bool:
    variable = variable_of(access.place)
    if variable in nest.counters or variable in nest.computed:
        return False
    is_plain = variable is not None and not prog.rank_of(prog.content_of(variable))
    return (
        access.writes
        or not (is_plain or access.descriptor)
        or nest.invariants.may_change(access.place, access.descriptor)
    )


def _add_reference(
    route: _Route, statement: Statement, access: Access, arrays: dict[Hashable, Array], update: Update | None
) -> None:
    nest, context = route.nest, route.context
    route.follow(access.place)
    if not access.descriptor:
        route.take_all(access.place)
    declaration = route.root.owner
    if not route.is_opaque and isinstance(declaration, prog.VariableOp) and _is_own(declaration, statement):
        return
    key = (structure_of(access.place), "anywhere") if route.is_opaque else tuple(route.key)
    if key not in arrays:
        steps = () if route.is_opaque else tuple(route.steps)
        arrays[key] = Array(key, route.root, steps, route.is_opaque, route.rows, route.has_loose_rows)
    arrays[key].is_scattered |= route.is_scattered or _takes_in_allocations(access)
    is_single = not prog.rank_of(prog.content_of(access.place)) and not statement.effects.has("unknown")
    is_exact = route.is_exact and context.is_bounded and not route.is_opaque and (access.certain or is_single)
    subscripts = () if route.is_opaque else tuple(route.subscripts)
    reference = Reference(
        statement,
        access,
        arrays[key],
        len(statement.references),
        subscripts,
        subscripts,
        route.depth,
        route.domain,
        is_exact,
        is_exact and access.certain and context.is_certain,
        update,
        update is not None and _may_reorder(nest, update),
    )
    statement.references.append(reference)
    arrays[key].references.append(reference)


def _takes_in_allocations(access: Access) -> bool:
    kinds = () if access.descriptor else types_within(access.place)
    return any(isinstance(kind, prog.AllocatableType | prog.ClassType) for kind in kinds)


def _rows_among_others(nest: Nest) -> set[prog.ViewOp]:
    """Such as `a[0]` and `a[n - 1]` beside `a[i]`. As arrays of their own they would fail every test of overlap.

    Of any other row the model could only say that it may be one of the rest, so there a test does better.
    """
    procedure = prog.procedure_of(nest.ops[0])
    if procedure is None or procedure.has(cxx.DIRECTED):
        return set()
    views = [op for top in nest.ops for op in prog.walk(top) if isinstance(op, prog.ViewOp)]
    fixed = {view for view in views if nest.invariants.is_invariant(view.place)}
    tables = {_table_of(view) for view in views if view not in fixed} - {None}
    in_bounds = {each for loop in nest.loops for bound in loop.op.range for each in _variables_in(bound)}
    return {view for view in fixed if _table_of(view) in tables and in_bounds.issuperset(_variables_in(view.address))}


def _variables_in(value: SSAValue) -> list[SSAValue]:
    return [op.place for op in expression_ops(value) if isinstance(op, prog.LoadOp) and variable_of(op.place)]


def _table_of(view: prog.ViewOp) -> SSAValue | None:
    """The array of pointers that it is a row of."""
    load = view.address.owner
    path = path_of(load.place) if isinstance(load, prog.LoadOp) else None
    return path.root if path and any(isinstance(step, prog.ElementOp) for step in path.steps) else None


def _is_own(declaration: prog.VariableOp, statement: Statement) -> bool:
    """Whether each run of the statement has a new variable."""
    return declaration.storage.data == prog.Storage.LOCAL and any(op.is_ancestor(declaration) for op in statement.core)


def _may_reorder(nest: Nest, update: Update) -> bool:
    if nest.settings.fp_model == "strict" and isinstance(update.load.result.type, AnyFloat | ComplexType):
        # Even a minimum may end as the other zero.
        return False
    if update.combination is prog.Sharing.MUL and isinstance(update.load.result.type, ComplexType):
        return False  # Lanes cannot be multiplied together.
    if not update.rounds or nest.settings.fp_model == "fast":
        return True
    op = update.store.parent_op()
    while op is not None and not isinstance(op, prog.LoopOp):
        op = op.parent_op()
    return op is not None and op.has("reassociate")


class _Route:
    """Follows a place from its root, and gathers the subscripts on the way."""

    root: SSAValue

    def __init__(self, nest: Nest, access: Access, fixed_rows: set[prog.ViewOp]) -> None:
        self.nest, self.fixed_rows, self.context = nest, fixed_rows, nest.symbolic.contexts[access.op.parent]
        self.depth, self.domain = self.context.depth, self.context.domain
        self.key: list[Hashable] = []
        self.steps: list[Step] = []
        self.subscripts: list[Expr | None] = []
        self.rows = 0
        self.is_exact, self.is_opaque, self.has_loose_rows = True, False, False
        self.has_stopped = False
        """The rest of the way says no more."""
        self.is_spread = False
        """The place so far is many elements, which later subscripts would number anew."""
        self.is_scattered = False

    def follow(self, place: SSAValue) -> None:
        op = place.owner
        assert isinstance(op, Operation)
        if isinstance(op, prog.AssociateOp) and self.nest.invariants.is_inside(op):
            self.follow(op.selected)
            if not op.lowers.block.is_empty:
                self._stop()
        elif isinstance(op, prog.Declaration):
            self._start(place, place)
        elif op.parent not in self.nest.symbolic.contexts:
            self._start(place, place, is_opaque=True)
        elif isinstance(op, prog.PartOp):
            self.follow(op.operands[0])
            self._part(op)
        elif isinstance(op, prog.ViewOp):
            self._view(op)
        else:
            self._start(place, place, is_opaque=True)

    def _start(self, root: SSAValue, key: Hashable, is_opaque: bool = False) -> None:
        self.root, self.key, self.is_opaque = root, [key], is_opaque

    def _stop(self) -> None:
        self.has_stopped, self.is_exact = True, False

    def _view(self, view: prog.ViewOp) -> None:
        invariants, load = self.nest.invariants, view.address.owner
        if invariants.is_invariant(view.place) and view not in self.fixed_rows:
            self._start(view.place, structure_of(view.place))
        elif isinstance(load, prog.LoadOp) and all(map(invariants.is_invariant, view.bounds)):
            self.follow(load.place)
            self._pointer(view, (view.place.type, *map(structure_of, view.bounds)), self._may_repoint(load.place))
        else:
            self._start(view.place, view.place, is_opaque=True)

    def _may_repoint(self, pointer: SSAValue) -> bool:
        """Stores of bytes may reach a table of rows, but then it depends on them as any other array does."""
        invariants = self.nest.invariants
        if not isinstance(pointer.owner, prog.ElementOp) or invariants.is_blind or has_flag(self.root, "volatile"):
            return invariants.may_change(pointer)
        stored = (prog.content_of(each.place) for each in invariants.writes if may_overlap(each.place, pointer))
        return invariants.may_change(pointer) and any(prog.size_of(each) != 1 for each in stored)

    def _pointer(self, op: Operation, key: Hashable, changes: bool) -> None:
        is_loose = isinstance(op, prog.ViewOp) or is_pointer_step(op)
        if is_loose and (changes or self.has_stopped or self.is_spread):
            self.is_opaque = True
        elif changes:
            # An allocatable that is allocated anew still shares nothing with another.
            self._stop()
            self.is_scattered = True
        elif self.has_stopped:
            self.is_scattered = True
        else:
            self.key.append(key)
            self.steps.append(op)
            self.rows = len(self.subscripts)
            self.has_loose_rows |= is_loose and self.rows > 0 and not has_flag(op.results[0], "owned")

    def _part(self, op: prog.PartOp) -> None:
        if isinstance(op, prog.DerefOp):
            self._pointer(op, "deref", self.nest.invariants.may_change(op.base, descriptor=True))
        elif self.has_stopped or isinstance(op, prog.NameOp):
            return
        elif isinstance(op, prog.ElementOp | prog.SectionOp) and not self.is_spread:
            self._subscripted([self._subscript(each) for each in op.subscripts])
            self.is_spread = isinstance(op, prog.SectionOp)
        elif isinstance(op, prog.ComponentOp):
            self.take_all(op.base)
            self.key.append((op.field.data, op.offset.data, op.numbers_of("lowers")))
            self.steps.append(op)
            if self.is_spread and (op.subscripts or op.field_type):
                self._stop()
        else:
            self.take_all(op.operands[0])
            self._stop()

    def take_all(self, place: SSAValue) -> None:
        """Notes that every element is meant, if the place is an array."""
        rank = prog.rank_of(prog.content_of(place))
        if rank and not self.is_spread and not self.has_stopped:
            self._subscripted([None] * rank)
            self.is_spread = True

    def _subscripted(self, subscripts: list[Expr | None]) -> None:
        self.key.append(len(subscripts))
        self.steps.append(len(subscripts))
        self.subscripts += subscripts

    def _subscript(self, subscript: SSAValue | prog.Range) -> Expr | None:
        forms = self.nest.symbolic.forms
        if not isinstance(subscript, prog.Range):
            self.is_exact &= forms.get(subscript) is not None
            return forms.get(subscript)
        first, last, step = (each and self.nest.invariants.affine(forms.get(each)) for each in subscript)
        stride = 1 if subscript.step is None else step and step.number
        if not first or not last or not stride:
            self.is_exact &= subscript == prog.Range()
            return None
        index = counter(self.depth)
        self.depth, self.domain = self.depth + 1, self.domain & in_range(index, first, last, stride)
        return index
