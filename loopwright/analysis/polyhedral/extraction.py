"""Makes the model of a nest from its ops."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.effects import Callees, Effects, effects_of
from loopwright.analysis.liveness import is_live_out, is_read_after
from loopwright.analysis.own_directives import directive_text
from loopwright.analysis.places import is_exposed, is_pointed_at, may_overlap, variable_of
from loopwright.analysis.polyhedral.control import jumps_in
from loopwright.analysis.polyhedral.hopes import hopes_of
from loopwright.analysis.polyhedral.invariants import Invariants
from loopwright.analysis.polyhedral.model import Construct, Loop, Nest, Part, Statement, all_parts, spelling_of
from loopwright.analysis.polyhedral.privates import find_scopes
from loopwright.analysis.polyhedral.references import collect_references
from loopwright.analysis.polyhedral.rows import resolve_subscripts
from loopwright.analysis.polyhedral.sets import budget
from loopwright.analysis.polyhedral.symbolic import Symbolic, Variables
from loopwright.analysis.reductions import update_of
from loopwright.dialects import looptransform, prog
from loopwright.support.settings import Settings

_PASSIVE = (prog.TextOp, prog.DirectiveOp, prog.Declaration, looptransform.SectionOp, looptransform.RequestOp)
_LOOP_DIRECTIVE = re.compile(
    r"\b(omp|acc)\s+(end\s*)?(\w+\s+)*?(do|for|loop|simd|taskloop|distribute|paralleldo)\b"
    r"|\b(ivdep|unroll|nounroll|novector|clang\s+loop)\b|\$\s+vector\b",
    re.IGNORECASE,
)
_END = re.compile(r"\b(omp|acc)\s+end", re.IGNORECASE)


def model_nest(
    ops: Sequence[Operation], settings: Settings, callees: Callees | None = None, trusting: bool = False
) -> Nest:
    """`ops` follow each other in one block. What is not affine ends up inside a statement. Raises `TooHard`."""
    callees = callees or Callees()
    ops = _with_surroundings(ops)
    effects = effects_of(ops, callees)
    with budget():
        nest = _model(ops, settings, callees, effects, Invariants(ops, effects, trusting, hopeful=True))
        if (hopes := hopes_of(nest)) is None:
            return _model(ops, settings, callees, effects, Invariants(ops, effects, trusting, hopeful=False))
    nest.hopes = hopes
    return nest


def _model(
    ops: list[Operation], settings: Settings, callees: Callees, effects: Effects, invariants: Invariants
) -> Nest:
    symbolic = Symbolic(invariants, Variables(ops, invariants), jumps_in(ops))
    symbolic.run(ops)
    counters = _pure_counters(effects, symbolic)
    parts = _Splitter(symbolic, counters).split(ops)
    while lost := _unfinishable(parts, counters, effects, ops[-1]):
        counters -= lost
        parts = _Splitter(symbolic, counters).split(ops)
    computed = _computed_variables(effects, symbolic, settings, ops[-1])
    nest = Nest(ops, settings, parts, invariants, symbolic, counters, computed, _hoisted(ops, counters))
    invariants.inner.difference_update(nest.hoisted)
    collect_references(nest, callees)
    resolve_subscripts(nest)
    find_scopes(nest)
    return nest


def directive_kind(op: Operation) -> str | None:
    """`loop` for a line about the next loop, such as `!$omp do`; `end` closes that, and `region` anything else."""
    text = directive_text(op)
    if _LOOP_DIRECTIVE.search(text):
        return "end" if _END.search(text) else "loop"
    return "region" if _END.search(text) else None


def _with_surroundings(ops: Sequence[Operation]) -> list[Operation]:
    """Takes in the directives of the first and last loop, and the declaration of a counter that only it has."""
    before: list[Operation] = []
    passed: list[Operation] = []
    first, op = ops[0], ops[0].prev_op
    while isinstance(first, prog.LoopOp) and isinstance(op, _PASSIVE):
        passed.insert(0, op)
        is_counter = op is first.counter.owner and all(first.is_ancestor(use.operation) for use in first.counter.uses)
        if directive_kind(op) == "loop" or (is_counter and _is_local(op) and not is_read_after(first.counter, first)):
            before = list(passed)
        elif not isinstance(op, prog.TextOp) or op.kind.data != "comment":
            break
        op = op.prev_op
    closing = ops[-1].next_op
    return [*before, *ops, *([closing] if closing is not None and directive_kind(closing) == "end" else [])]


def _hoisted(ops: Sequence[Operation], counters: set[SSAValue]) -> list[Operation]:
    def is_own_counter(op: prog.Declaration) -> bool:
        return op.place in counters and all(
            any(each.is_ancestor(use.operation) for each in ops) for use in op.place.uses
        )

    return [op for op in ops if isinstance(op, prog.Declaration) and not is_own_counter(op)]


def _is_written_declaration(op: Operation) -> bool:
    """In Fortran source, where such a line may only open a unit or a `block`."""
    return isinstance(op, prog.TextOp) and op.kind.data == "declaration"


def _is_local(op: Operation) -> bool:
    return isinstance(op, prog.VariableOp) and op.storage.data == prog.Storage.LOCAL


def _pure_counters(effects: Effects, symbolic: Symbolic) -> set[SSAValue]:
    """The variables that are touched only inside loops that count with them."""
    counted = [each.place for each in effects.accesses if isinstance(each.op, prog.LoopOp)]
    counters = set(map(variable_of, counted)) - {variable_of(each) for each in counted if _is_associate_name(each)}
    for access in effects.accesses:
        variable = variable_of(access.place)
        if variable in counters and not isinstance(access.op, prog.LoopOp):
            if not _is_counted(access.op, variable, symbolic):
                counters.remove(variable)
    return {each for each in counters if each is not None and not _is_seen_otherwise(each, effects, symbolic)}


def _is_associate_name(place: SSAValue) -> bool:
    """Which no directive may list as private."""
    op = place.owner
    return _is_associate_name(op.base) if isinstance(op, prog.NameOp) else isinstance(op, prog.AssociateOp)


def _is_seen_otherwise(variable: SSAValue, effects: Effects, symbolic: Symbolic) -> bool:
    """By a callee, or under another name."""
    others = (
        each
        for each in effects.accesses
        if each.is_hidden or (variable_of(each.place) is not variable and not each.descriptor)
    )
    is_blind = symbolic.invariants.is_blind or effects.reads_exposed
    return is_exposed(variable) and (is_blind or any(may_overlap(each.place, variable) for each in others))


def _is_counted(op: Operation, variable: SSAValue | None, symbolic: Symbolic) -> bool:
    while (parent := op.parent_op()) is not None:
        if isinstance(parent, prog.LoopOp) and variable_of(parent.counter) is variable:
            return op.parent is parent.body.block or parent is symbolic.first_op
        op = parent
    return False


def _unfinishable(parts: list[Part], counters: set[SSAValue], effects: Effects, last: Operation) -> set[SSAValue]:
    """Counters that are read afterwards, and whose final value depends on data."""
    modelled = {part.op for part in all_parts(parts) if isinstance(part, Loop)}
    hidden = {variable_of(w.place) for w in effects.accesses if isinstance(w.op, prog.LoopOp) and w.op not in modelled}
    return {each for each in counters if each in hidden and is_live_out(each, last)}


def _computed_variables(effects: Effects, symbolic: Symbolic, settings: Settings, last: Operation) -> set[SSAValue]:
    """In source output, only induction variables are worth rewriting."""
    variables = symbolic.variables
    computed = set(variables.tracked)
    if settings.output != "native":
        updates = {update.load for write in effects.writes if (update := update_of(write.op))}
        computed = {
            each
            for each in variables.stepped
            if any(variable_of(read.place) is each and read.op not in updates for read in effects.reads)
        }
    for read in effects.reads:
        if variable_of(read.place) in computed and not any(symbolic.forms.get(each) for each in read.op.results):
            computed.remove(variable_of(read.place))  # type: ignore[arg-type]
    return {each for each in computed if symbolic.values[each] or not is_live_out(each, last)}


class _Splitter:
    """Takes a nest apart as far as it is affine."""

    def __init__(self, symbolic: Symbolic, counters: set[SSAValue]) -> None:
        self.symbolic, self.counters = symbolic, counters
        self.count = 0

    def split(self, ops: Sequence[Operation], ancestors: tuple[Construct, ...] = ()) -> list[Part]:
        parts: list[Part] = []
        passive: list[Operation] = []
        if obstacle := self._entanglement(ops, ancestors):
            return [self._statement(list(ops), ancestors, obstacle)]
        for op in ops:
            if parts and not passive and directive_kind(op) == "end":
                parts[-1].trailing.append(op)
            elif isinstance(op, _PASSIVE) and not (isinstance(op, prog.TextOp) and op.kind.data == "verbatim"):
                passive.append(op)
            else:
                parts.append(self._part(op, ancestors))
                parts[-1].leading, passive = passive, []
                marks = (each for each in parts[-1].leading if isinstance(each, looptransform.SectionOp))
                parts[-1].sections = tuple(each.section.data for each in marks)
        if passive and not parts:
            return [self._statement(passive, ancestors)]
        if passive:
            parts[-1].trailing += passive
        return parts

    def _entanglement(self, ops: Iterable[Operation], ancestors: tuple[Construct, ...]) -> str:
        """Why the statements of a body must stay together."""
        if ancestors and ancestors[-1].op in self.symbolic.jumps.disturbed:
            return "a jump skips part of the body"
        for op in ops:
            if isinstance(op, prog.TextOp) and op.kind.data == "preprocessor":
                return "the body has preprocessor lines"
            if directive_kind(op) == "region":
                return "the body has a directive about more than one statement"
            if isinstance(op, prog.LabelOp | prog.DeferOp | prog.ProcedureOp):
                return "the body has a label, or code that runs at its end"
            if isinstance(op, prog.Declaration) and not self._can_move(op):
                return f"`{op.spelling.data}` depends on where it is declared"
        return ""

    def _can_move(self, declaration: prog.Declaration) -> bool:
        """Whether a declaration means the same wherever the counters have the same values."""
        if isinstance(declaration, prog.AssociateOp):
            return declaration.lowers.block.is_empty and self._is_fixed(declaration.selected)
        is_plain = not isinstance(prog.element_of(declaration.content), prog.BoxType | prog.OpaqueType)
        is_plain &= not declaration.has("finalised") and not is_pointed_at(declaration.place)
        return is_plain and all(map(self.symbolic.invariants.is_invariant, declaration.bound_values))

    def _is_fixed(self, value: SSAValue) -> bool:
        op, invariants = value.owner, self.symbolic.invariants
        if invariants.is_invariant(value) or isinstance(op, prog.AssociateOp):
            return True
        if isinstance(op, prog.LoadOp):
            is_counter = variable_of(op.place) in self.counters
            return is_counter or (self._is_fixed(op.place) and not invariants.may_change(op.place))
        if isinstance(op, prog.DerefOp) and invariants.may_change(op.base, descriptor=True):
            return False
        return isinstance(op, prog.PartOp | prog.ViewOp | prog.ApplyOp) and all(map(self._is_fixed, op.operands))

    def _statement(self, ops: list[Operation], ancestors: tuple[Construct, ...], obstacle: str = "") -> Statement:
        self.count += 1
        domain = self.symbolic.contexts[ops[0].parent].domain
        return Statement(ops, ancestors, domain, index=self.count - 1, obstacle=obstacle)

    def _part(self, op: Operation, ancestors: tuple[Construct, ...]) -> Part:
        obstacle = self._obstacle(op)
        if obstacle is not None:
            return self._statement([op], ancestors, obstacle)
        domain = self.symbolic.contexts[op.parent].domain
        part = Construct([op], ancestors, domain)
        if isinstance(op, prog.LoopOp):
            first, last, step = self.symbolic.bounds[op]
            part = Loop([op], ancestors, domain, first=first, last=last, step=step)
        for region in op.regions[0 if isinstance(op, prog.BlockOp) else 1 :]:
            part.parts += self.split(list(region.block.ops), (*ancestors, part)) if region.block.first_op else []
        return part

    def _obstacle(self, op: Operation) -> str | None:
        """Why an op is one statement; None if it can be taken apart."""
        jumps = self.symbolic.jumps
        if not isinstance(op, prog.LoopOp | prog.IfOp | prog.BlockOp):
            return "it is not a counted loop, a block or an `if`" if op.regions else ""
        if op in jumps.crossed or (op in jumps.disturbed and not isinstance(op, prog.LoopOp)):
            return "a jump may leave it early"
        if not any(region.block.first_op for region in op.regions[0 if isinstance(op, prog.BlockOp) else 1 :]):
            return "it is empty"
        if isinstance(op, prog.BlockOp) and any(_is_written_declaration(each) for each in op.body.block.ops):
            return "its declarations cannot leave it"
        if isinstance(op, prog.IfOp):
            return None if op in self.symbolic.conditions else "its condition is not affine"
        if isinstance(op, prog.LoopOp) and op not in self.symbolic.bounds:
            return "its bounds are not affine, or may change, or its step is not a constant"
        if isinstance(op, prog.LoopOp) and variable_of(op.counter) not in self.counters:
            return f"the value that it leaves in `{spelling_of(op.counter)}` is used, and depends on the order"
        return None
