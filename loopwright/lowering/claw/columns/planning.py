"""Decides which arguments of which procedures are promoted, before anything changes.

An argument is promoted if a directive lists it, if columns write it, if it is handed on to one that is promoted, or if
a call in this file passes something that differs between columns. A procedure that this file does not call has only its
declarations to go by: there every array with an intent is promoted too.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerType, ModuleOp
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns_usage import nested
from loopwright.analysis.effects import Callees
from loopwright.analysis.places import has_flag, root_of, storage_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.routines import Routine, is_value_argument, promoted_calls, root_variable
from loopwright.lowering.claw.columns.signatures import Argument, Layout, Signature, callee_of, leads
from loopwright.lowering.claw.editing import name_of, procedure_around, refusal, requests, spelling_of
from loopwright.lowering.claw.references import changes_with
from loopwright.support.diagnostics import Refusal


def loops_around(call: prog.CallOp, forward: claw.ForwardOp) -> list[prog.LoopOp]:
    """Outermost first."""
    loops, op = [], call.parent_op()
    while op is not forward and op is not None:
        loops += [op] if isinstance(op, prog.LoopOp) else []
        op = op.parent_op()
    return loops[::-1]


class Plan:
    def __init__(self, module: ModuleOp, imported: dict[str, Signature]) -> None:
        self.callees = Callees()
        self.signatures = imported
        self.routines: dict[str, Routine] = {}
        self.roots: dict[claw.ForwardOp, prog.CallOp] = {}
        """The directives on loops over columns."""
        self.unclaimed = requests(module, claw.ForwardOp)
        """Those whose callee is not promoted."""
        for call in promoted_calls(module, self.signatures) if self.signatures else ():
            arguments = self.signatures[callee_of(call)].arguments
            call.set(intents=prog.words("inout" if each.is_written else "in" for each in arguments))
        for request in requests(module, claw.ColumnsOp):
            if procedure_around(request).symbol.data in self.routines:
                raise refusal("bad-directive", request, "the procedure already has a `parallelize` directive")
            self._routine_for(request).follow(request)
        while self._claim_forwards():
            pass
        self._promote()
        for routine in self.routines.values():
            self._choose_layouts(routine, set())
            self._check(routine)
        self._refresh()

    def _routine_for(self, request: Operation) -> Routine:
        procedure = procedure_around(request)
        if isinstance(procedure.parent_op(), ModuleOp):
            text = f"`{spelling_of(procedure)}` would get other arguments, so it must be a procedure of a module"
            raise refusal("not-in-module", request, text, help="put `forward` on the loop over the columns")
        return self.routines.setdefault(procedure.symbol.data, Routine(procedure, request, self.callees))

    def _claim_forwards(self) -> bool:
        before = len(self.unclaimed)
        known = {symbol: each.dimensions for symbol, each in self.signatures.items()}
        known.update((symbol, each.dimensions) for symbol, each in self.routines.items())
        for forward in list(self.unclaimed):
            calls = promoted_calls(forward, known)
            if not calls:
                continue
            if len(calls) > 1:
                raise refusal(
                    "bad-forward", forward, "`forward` needs one call to a column routine", (calls[1], "another")
                )
            self.unclaimed.remove(forward)
            if loops_around(calls[0], forward):
                self.roots[forward] = calls[0]
                continue
            routine, dimensions = self._routine_for(forward), known[callee_of(calls[0])]
            routine.forwards[_narrowed(forward, calls[0])] = calls[0]
            routine.dimensions = routine.dimensions or dimensions
            if len(routine.dimensions) != len(dimensions):
                text = f"the callee has {len(dimensions)} column dimensions, but its caller {len(routine.dimensions)}"
                raise refusal("bad-forward", forward, text)
        return len(self.unclaimed) < before

    def _refresh(self) -> None:
        self.signatures.update((symbol, routine.signature()) for symbol, routine in self.routines.items())

    def _sites(self) -> Iterator[tuple[claw.ForwardOp, prog.CallOp]]:
        yield from self.roots.items()
        for routine in self.routines.values():
            yield from routine.forwards.items()

    def _promote(self) -> None:
        self._refresh()
        called = {callee_of(call) for _, call in self._sites()}
        for symbol, routine in self.routines.items():
            routine.is_ordered = routine.first_ordered() is not None
            routine.note_shared_reads()
            routine.promoted.update(filter(routine.can_promote, self._seeds(routine, symbol in called)))
        for forward, call in self.roots.items():
            counters = {root_of(loop.counter) for loop in loops_around(call, forward)}
            self._demand(call, [changes_with(actual, counters) for actual in call.arguments])
        settled = None
        while settled != (settled := dict(self.signatures)) or not self._is_fresh():
            self._refresh()
            for routine in self.routines.values():
                self._propagate(routine)

    def _is_fresh(self) -> bool:
        return all(self.signatures[symbol] == routine.signature() for symbol, routine in self.routines.items())

    def _seeds(self, routine: Routine, is_called: bool) -> Iterator[SSAValue]:
        yield from routine.over
        for variable in routine.interface:
            if storage_of(variable) == prog.Storage.RESULT or (
                variable in routine.written and not is_value_argument(variable)
            ):
                yield variable
        if is_called or routine.is_listed:
            return
        shared = set()
        for forward, actual, argument in routine.handed_on(self.signatures):
            callee = self.routines.get(callee_of(routine.forwards[forward]))
            if not argument.layout and (callee is None or callee.is_listed):
                shared.add(root_variable(actual))
        for variable in set(routine.interface) - shared:
            is_array = prog.rank_of(prog.content_of(variable)) > 0
            if has_flag(variable, "intent_out") or (is_array and has_flag(variable, "intent_in", "intent_inout")):
                yield variable

    def _demand(self, call: prog.CallOp, varies: list[bool]) -> None:
        callee = self.routines.get(callee_of(call))
        if callee is not None and not callee.is_listed:
            demanded = (variable for variable, wanted in zip(callee.interface, varies, strict=False) if wanted)
            callee.promoted.update(filter(callee.can_promote, demanded))

    def _propagate(self, routine: Routine) -> None:
        if not routine.forwards:
            return
        for _, actual, argument in routine.handed_on(self.signatures):
            root = root_variable(actual)
            is_whole = root is not None and prog.rank_of(prog.content_of(root)) == argument.rank
            if (
                root is not None
                and argument.layout
                and is_whole
                and routine.can_promote(root)
                and not routine.is_listed
            ):
                if prog.element_of(prog.content_of(root)) == prog.element_of(prog.content_of(actual)):
                    routine.promoted.add(root)
        varying = routine.divergence(self.signatures).varying
        for call in routine.forwards.values():
            reads = [{root_variable(actual), *routine.usages.reads_of(actual)} for actual in call.arguments]
            self._demand(call, [not varying.isdisjoint(each) for each in reads])
            routine.is_ordered |= self.signatures[callee_of(call)].is_ordered
            routine.shared_reads.update(self.signatures[callee_of(call)].shared_reads)

    def _choose_layouts(self, routine: Routine, visiting: set[Routine]) -> None:
        """What a directive does not lay out follows the callee that it is handed to."""
        if routine in visiting:
            return
        visiting.add(routine)
        for call in routine.forwards.values():
            if callee := self.routines.get(callee_of(call)):
                self._choose_layouts(callee, visiting)
                self.signatures[callee_of(call)] = callee.signature()
        for root, layout in self._callee_layouts(routine):
            if root not in routine.over and not (routine.default_over and root in routine.interface):
                routine.layouts.setdefault(root, layout)

    def _callee_layouts(self, routine: Routine) -> Iterator[tuple[SSAValue, Layout]]:
        pairs = [(actual, argument) for _, actual, argument in routine.handed_on(self.signatures)]
        for call in routine.forwards.values():
            result = self.signatures[callee_of(call)].result
            pairs += [(place, result)] if result and (place := assigned_place(call)) else []
        for actual, argument in pairs:
            if argument.layout and (root := root_variable(actual)) is not None:
                yield root, _layout_through(root, argument)

    def _check(self, routine: Routine) -> None:
        for variable in routine.over:
            if variable in routine.interface and not routine.can_promote(variable):
                text = f"`{spelling_of(variable)}` cannot be promoted: it is allocatable, a pointer or polymorphic"
                raise refusal("not-promotable", routine.origin, text)
            if routine.is_shared(variable):
                text = f"`{spelling_of(variable)}` cannot be promoted: it is not an argument or a plain local variable"
                raise refusal("not-promotable", routine.origin, text)
        for op in nested(routine.procedure.body.block.ops):
            for variable in routine.usages.own(op).writes:
                is_unpromoted = variable in routine.interface and variable not in routine.promoted
                if routine.is_shared(variable) or (is_unpromoted and not is_value_argument(variable)):
                    raise self._shared_write(routine, variable, op)
        bounds = routine.signature().bound_names
        for variable in routine.interface:
            _check_argument(routine, variable, bounds)

    def _shared_write(self, routine: Routine, variable: SSAValue, op: Operation) -> Refusal:
        blamed, seen = routine.origin, set()
        symbol = routine.procedure.symbol.data
        while symbol not in seen and (
            site := next((f for f, call in self._sites() if callee_of(call) == symbol), None)
        ):
            seen.add(symbol)
            blamed, symbol = site, symbol if site in self.roots else procedure_around(site).symbol.data
        text = f"the columns are not independent: all of them write `{spelling_of(variable)}`"
        help = "make it a local variable, or an argument with a value for each column"
        return refusal("column-dependence", blamed, text, (op, "it is written here"), help=help)


def _check_argument(routine: Routine, variable: SSAValue, bounds: list[str]) -> None:
    op, spelling = variable.owner, spelling_of(variable)
    assert isinstance(op, prog.VariableOp)
    problem = None
    if name_of(variable) in bounds:
        if variable in routine.promoted or not isinstance(op.content, IntegerType):
            problem = f"`{spelling}` bounds the columns, so it must be one integer for all of them"
    elif not routine.usages.own(op).reads.isdisjoint(routine.promoted):
        problem = f"the bounds of `{spelling}` would differ between columns"
    elif op.storage.data == prog.Storage.RESULT and variable not in routine.promoted:
        problem = f"the result `{spelling}` cannot be promoted"
    elif variable in routine.promoted and op.has("assumed_size"):
        if not leads(routine.layouts.get(variable) or routine.stated_layout(variable)):
            problem = f"`{spelling}` has an assumed size, so the columns must be its first dimensions"
    if problem:
        raise refusal("not-promotable", routine.origin, problem, (op, "it is declared here"))


def assigned_place(call: prog.CallOp) -> SSAValue | None:
    """Where a function's result goes, if the statement does no more than assign it."""
    user = call.result.get_user_of_unique_use() if call.result is not None else None
    return user.place if isinstance(user, prog.StoreOp | prog.AssignOp) and user.value is call.result else None


def _layout_through(variable: SSAValue, argument: Argument) -> Layout:
    """Lays out a variable so that a part of it has the argument's layout."""
    extra = prog.rank_of(prog.content_of(variable)) - argument.rank
    if extra < 0:
        return tuple(range(len(argument.layout)))
    trails = argument.rank > 0 and min(argument.layout) == argument.rank
    return tuple(position + extra * trails for position in argument.layout)


def _narrowed(forward: claw.ForwardOp, call: prog.CallOp) -> claw.ForwardOp:
    """Leaves only the call's own statement in the directive, and not the `if` around it."""
    statement = call.parent_op()
    if not isinstance(statement, prog.StatementOp):
        raise refusal(
            "bad-forward", forward, "`forward` needs a call statement, or an assignment of a function's result"
        )
    outside = prog.Builder.before(forward)
    for op in list(forward.body.block.ops):
        outside.move(op)
    prog.Builder.before(statement).move(forward)
    prog.Builder.at_end(forward.body).move(statement)
    return forward
