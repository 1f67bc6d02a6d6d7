"""The values that do not change in a nest, and the parameters that stand for them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import SHAPE_INQUIRIES, Access, Effects, expression_ops
from loopwright.analysis.linear import structure_of
from loopwright.analysis.places import has_flag, is_exposed, is_pointer_step, path_of, root_of
from loopwright.analysis.polyhedral.expressions import ZERO, Condition, Expr, symbol
from loopwright.dialects import prog


@dataclass(frozen=True)
class Parameter:
    """An expression of the program, the first value of a variable, or a formula in other parameters."""

    value: SSAValue | None = None
    formula: Expr | None = None
    changes: bool = False
    """It must be read before the nest starts."""
    evaluated_in: tuple[int, Condition] | None = None
    """If reading it could fault: the depth and the domain at which the original does read it."""


_PURE = (prog.ConstantOp, prog.ApplyOp, prog.PartOp, prog.ViewOp, prog.ConditionalOp, prog.YieldOp)


class Invariants:
    def __init__(self, ops: Sequence[Operation], effects: Effects, trusting: bool, hopeful: bool) -> None:
        """With `trusting`, calls that cannot be seen are taken to leave bounds and subscripts alone.

        With `hopeful`, so are stores to arrays that only may overlap them; a run-time test must then show that.
        """
        self.is_hopeful = hopeful
        self.hoped: list[SSAValue] = []
        """The places that are taken not to overlap what is written."""
        self.parameters: dict[str, Parameter] = {}
        self._names: dict[Hashable, str] = {}
        self._known: dict[SSAValue, bool] = {}
        self._changed: dict[Hashable, bool] = {}
        self.is_blind = effects.has("unknown") and not trusting
        unseen = {each.op for each in effects.others if each.kind == "unknown"} if trusting else set()
        writes = (each for each in effects.writes if not (trusting and each.is_passing))
        self.writes = [each for each in writes if each.certain or each.op not in unseen]
        self._distinct_writes = list({structure_of(each.place): each for each in self.writes}.values())
        self.inner = {op for top in ops for op in (top, *prog.statements_in(top)) if isinstance(op, prog.Declaration)}
        self._ops = ops

    def is_inside(self, declaration: Operation | Block) -> bool:
        if declaration in self.inner:
            return True
        is_in_statement = isinstance(
            declaration.parent_op(), prog.StatementOp | prog.ConstructorOp | prog.ConditionalOp
        )
        return is_in_statement and any(op.is_ancestor(declaration) for op in self._ops)

    def may_change(self, place: SSAValue, descriptor: bool = False) -> bool:
        key = (structure_of(place), descriptor)
        if key not in self._changed:
            read, root = Access(self._ops[0], place, False, descriptor=descriptor), root_of(place)
            is_fixed = has_flag(root, "constant") or (has_flag(root, "intent_in") and not is_exposed(place))
            is_unseen = has_flag(root, "volatile") or (self.is_blind and is_exposed(place))
            writes = [] if is_fixed or is_unseen else list(filter(read.overlaps, self._distinct_writes))
            if writes and self._can_hope(place, writes):
                self.hoped.append(place)
                writes = []
            self._changed[key] = not is_fixed and (is_unseen or bool(writes))
        return self._changed[key]

    def _can_hope(self, place: SSAValue, writes: list[Access]) -> bool:
        # The test needs only an element's address.
        needed = place.owner.operands if isinstance(place.owner, prog.ElementOp) else [place]
        is_number = isinstance(prog.content_of(place), IntegerType) and not any(map(may_fault, needed))
        is_other = all(root_of(each.place) is not root_of(place) for each in writes)
        return (
            self.is_hopeful
            and is_number
            and is_other
            and self._is_in_sight(root_of(place).owner)
            and self.is_invariant(place)
            and not has_flag(root_of(place), "optional")
        )

    def _is_in_sight(self, root: Operation | Block) -> bool:
        """A callee's own name for a global means nothing where the test would stand."""
        return isinstance(root, Operation) and (prog.procedure_of(root) or root).is_ancestor(self._ops[0])

    def is_invariant(self, value: SSAValue) -> bool:
        """Of a place: whether its address is."""
        if value not in self._known:
            self._known[value] = isinstance(value.owner, Operation) and self._is_invariant(value.owner)
        return self._known[value]

    def _is_invariant(self, op: Operation) -> bool:
        if isinstance(op, prog.Declaration):
            return not self.is_inside(op)
        if not all(map(self.is_invariant, op.operands)):
            return False
        places = [each for each in op.operands if isinstance(each.type, prog.RefType)]
        if isinstance(op, prog.DerefOp | prog.InquireOp):
            return not isinstance(prog.content_of(op.base), prog.BoxType) or not self.may_change(op.base, True)
        if isinstance(op, prog.IntrinsicOp) and op.function.data in SHAPE_INQUIRIES:
            places = [each for each in places if not prog.rank_of(prog.content_of(each))]
        if isinstance(op, prog.LoadOp | prog.UnknownOp | prog.IntrinsicOp):
            return not op.has("impure") and not any(map(self.may_change, places))
        return isinstance(op, _PURE) and all(self._is_invariant(each) for part in op.regions for each in part.block.ops)

    def _named(self, key: Hashable, parameter: Parameter) -> Expr:
        if key not in self._names:
            self._names[key] = f"p{len(self._names)}"
            self.parameters[self._names[key]] = parameter
        return symbol(self._names[key])

    def parameter(self, value: SSAValue, depth: int, domain: Condition, is_certain: bool) -> Expr | None:
        """For an invariant value that the original computes in this domain: always, if `is_certain`."""
        key = structure_of(value)
        if key in self._names or not may_fault(value):
            return self._named(key, Parameter(value))
        return self._named(key, Parameter(value, evaluated_in=(depth, domain))) if is_certain else None

    def snapshot(self, value: SSAValue) -> Expr:
        """For what a value, or the variable that it is, holds when the nest starts."""
        return self._named(("at the start", value), Parameter(value, changes=True))

    def affine(self, expression: Expr | None) -> Expr | None:
        """The same value, with a parameter for each product of parameters; None if that is not enough."""
        if expression is None or expression.is_affine:
            return expression
        rest = product = ZERO
        for atoms, by in expression.terms.items():
            term = Expr({atoms: by})
            if term.is_affine:
                rest += term
            else:
                product += term
        if any(name[0] != "p" for name in product.symbols):
            return None
        if len(product.terms) == 1 and product.denominator == 1:
            ((atoms, by),) = product.terms.items()
            return rest + self._named(atoms, Parameter(formula=Expr({atoms: 1}))) * by
        return self._named(expression, Parameter(formula=expression)) if not expression.counters else None


def may_fault(value: SSAValue) -> bool:
    """Whether computing an expression where the program does not could do harm."""
    return any(map(_may_fault, expression_ops(value)))


def _may_fault(op: Operation) -> bool:
    if isinstance(op, prog.ApplyOp) and op.function.data in prog.DIVISIONS:
        return prog.integer_value(op.operands[1]) is None
    if isinstance(op, prog.ElementOp | prog.ViewOp | prog.UnknownOp | prog.ConditionalOp) or is_pointer_step(op):
        return True
    if isinstance(op, prog.NameOp) or (isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.PRESENT):
        return False
    is_held = isinstance(op, prog.ComponentOp | prog.LoadOp) and any(
        isinstance(step, prog.DerefOp) for step in path_of(op.operands[0]).steps
    )
    return is_held or any(has_flag(root_of(each), "optional") for each in op.operands)
