"""Turns the body of one column routine into one for all columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cmp_to_key

from xdsl.dialects.builtin import f64, i32
from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns import Divergence
from loopwright.analysis.columns_usage import nested, target_of
from loopwright.analysis.cost import calls_the_maths_library
from loopwright.analysis.liveness import is_read_after
from loopwright.analysis.places import has_flag, root_of, variable_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw import transfers
from loopwright.lowering.claw.columns import wrapper
from loopwright.lowering.claw.columns.branches import take_out_of_branches
from loopwright.lowering.claw.columns.calls import Widening
from loopwright.lowering.claw.columns.counters import separate_counters
from loopwright.lowering.claw.columns.nests import Blocks, Space, block_size
from loopwright.lowering.claw.columns.prefetch import add_prefetches
from loopwright.lowering.claw.columns.promotion import asks_presence, promote
from loopwright.lowering.claw.columns.ranges import Ranges, Sweep
from loopwright.lowering.claw.columns.regions import Partition, Stretch, confined
from loopwright.lowering.claw.columns.routines import Routine, promoted_calls
from loopwright.lowering.claw.columns.signatures import Layout, Signature, callee_of
from loopwright.lowering.claw.editing import (
    closers_of,
    markers_of,
    name_of,
    next_statement,
    refusal,
    spelling_of,
    unwrap,
)
from loopwright.lowering.claw.expansion import Expansion, array_assignment
from loopwright.lowering.claw.references import mentions_of, respell_constants
from loopwright.lowering.claw.texts import Texts

_LANES = 16
_MOST_VECTORS_IN_FLIGHT = 4


class Body:
    def __init__(self, routine: Routine, signatures: Mapping[str, Signature]) -> None:
        self.routine, self.signatures = routine, signatures
        self.procedure = routine.procedure
        self.signature = signatures[self.procedure.symbol.data]
        self.settings = prog.settings_of(self.procedure)
        self.texts = Texts(self.procedure)
        self.is_blocked = self.settings.target == "cpu"
        self.is_parallel = self.settings.target != "none" and not routine.is_ordered
        self.lanes = min(_LANES, self.settings.vector_bytes // prog.WORD * _MOST_VECTORS_IN_FLIGHT)
        self.blocks: Blocks | None = None
        self.breaks: set[Operation] = set()
        self.privates: dict[prog.LoopOp, list[prog.VariableOp]] = {}
        self.replacements: dict[prog.VariableOp, prog.VariableOp] = {}

    def promote(self) -> None:
        partition = self._partition(self._prepare())
        divergence = partition.divergence
        self.usages = divergence.usages
        calls = promoted_calls(self.procedure, self.signatures)
        self.calling = {holder for call in calls for holder in prog.ancestors(call)}
        self.space = Space(self.procedure, self.routine.dimensions, self._bound_arguments())
        varying = [op for op in nested(self.procedure.body.block.ops) if isinstance(op, prog.VariableOp)]
        varying = [op for op in varying if op.place in divergence.varying and op not in divergence.per_column]
        whole = [op for op in varying if op.place in self.routine.promoted or op.place not in partition.confined]
        whole = [op for op in whole if op.place in self.routine.promoted or op.place.first_use is not None]
        for op in whole:
            if op.place in self.routine.interface and op.place not in self.routine.promoted:
                text = f"`{name_of(op)}` may change from column to column, but callers pass one value for all"
                raise refusal("not-promotable", self.routine.origin, text, help="give it an intent")
        for region in partition.regions:
            self.texts.require_balanced(region, self.routine.origin)
        self._transfer(partition.regions)
        if self.is_blocked:
            self._build_blocks(partition, [op for op in varying if op not in whole and op.place.first_use], whole)
        else:
            self._build_kernels(partition, whole)
        collective = [each for each in self.routine.forwards if each not in divergence.per_column]
        loops = {forward: self.space.over(list(forward.body.block.ops)) for forward in collective}
        self.space.loops.update(nest[0] for nest in loops.values())
        described = {each.name for each in self.signature.arguments if each.passing == prog.Passing.DESCRIPTOR}
        for variable in whole:
            self.replacements[variable] = promote(
                variable,
                self._layout(variable),
                self.space.sizes,
                self.space.subscripts,
                name_of(variable) in described,
            )
        self._finish()
        if self.settings.output == "native" and self.blocks:
            lanes = [loop for loop in self.privates if loop.width is not None]
            add_prefetches(lanes, {self.replacements[each].place for each in whole}, self.blocks.size)
        for forward, nest in loops.items():
            self._hand_on(forward, nest)
        for forward in self.routine.forwards:
            unwrap(forward)

    def _partition(self, divergence: Divergence) -> Partition:
        """What outlasts a region gets a value for each column, and that may spread to counters."""
        before = divergence.usages.counters & divergence.varying
        partition = Partition(divergence, self.texts, self.breaks)
        if divergence.usages.counters & divergence.varying == before or not separate_counters(divergence):
            return partition
        self.routine.forget_analysis()
        return Partition(self._analyse(()), self.texts, self.breaks)

    def _prepare(self) -> Divergence:
        for op in reversed(self.procedure.variables):
            if not any(isinstance(each.owner, prog.Declaration) for inner in prog.walk(op) for each in inner.operands):
                prog.Builder.at_start(self.procedure.body).move(op)
        divergence = self._analyse(())
        if found := wrapper.obstacle(self.routine, divergence, self.texts):
            self._wrap(*found)
            divergence = self._analyse(())
        if separate_counters(divergence):
            self.routine.forget_analysis()
            divergence = self._analyse(())
        if self.is_parallel:
            self._drop_own_threads()
        if self.is_blocked and (expanded := self._expand_arrays(divergence)):
            divergence = self._analyse(expanded)
        if self.is_blocked and self.settings.output == "source":
            self.breaks = take_out_of_branches(divergence)
            divergence = self._analyse(nested(self.breaks)) if self.breaks else divergence
        self._check_optionals(divergence)
        if self.settings.output == "source":
            self._isolate_stops(divergence)
        elif self.is_blocked:
            self._isolate_maths(divergence)
        return divergence

    def _isolate_stops(self, divergence: Divergence) -> None:
        """Fortran compilers do not vectorise a test that may stop the program, so it gets a loop of its own."""
        for op in divergence.per_column:
            is_outermost = op.parent_op() not in divergence.per_column
            if is_outermost and any(each.kind == "stop" for each in divergence.usages.total([op]).effects):
                self.breaks.update(filter(None, (op, next_statement(op))))

    def _isolate_maths(self, divergence: Divergence) -> None:
        """In a loop of its own, the processor overlaps one vector's long wait with the next vector's work."""
        for op in divergence.per_column:
            if isinstance(op, prog.StatementOp) and op.parent_op() not in divergence.per_column:
                if any(calls_the_maths_library(each) and each.results[0].type == f64 for each in op.body.ops):
                    self.breaks.update(filter(None, (op, next_statement(op))))

    def _analyse(self, changed: Iterable[Operation]) -> Divergence:
        self.routine.usages.refresh(changed)
        return self.routine.divergence(self.signatures)

    def _wrap(self, obstacle: Operation, reason: str) -> None:
        if self.settings.output == "native" and not self.routine.is_ordered:
            prog.remark(obstacle, "decision", f"`{self.signature.name}` is called for each column: {reason}")
        else:
            manner = "one after another" if self.routine.is_ordered else "without vectors"
            prog.remark(obstacle, "note", f"the columns of `{self.signature.name}` run {manner}: {reason}")
        copy = wrapper.wrap(self.routine, self.texts)
        if self.is_parallel:
            transfers.mark_device_routine(copy)
        self.is_blocked = False

    def _drop_own_threads(self) -> None:
        """The columns now take the threads and the lanes, and the loops over levels are cut into other pieces."""
        for loop in [op for op in nested(self.procedure.body.block.ops) if isinstance(op, prog.LoopOp)]:
            lines = (*markers_of(loop), *closers_of(loop))
            own = [each for each in lines if (line := self.texts.directive(each)) and line[0] == "omp"]
            if own or loop.has("parallel") or loop.width is not None:
                prog.remark(loop, "note", "the columns run in parallel, so this loop no longer does")
            for each in own:
                prog.erase(each)
            loop.remove_flags("parallel")
            loop.set(width=None)
            loop.share({})

    def _expand_arrays(self, divergence: Divergence) -> list[Operation]:
        """An array assignment becomes loops over levels, so that the loop over columns can be inside them."""
        statements = [op for op in nested(self.procedure.body.block.ops) if array_assignment(op)]
        statements = [
            op for op in statements if op in divergence.per_column and op.parent_op() not in divergence.per_column
        ]
        plain = [each for op in statements if (each := Expansion(op, self.routine.callees)).is_plain()]
        for each in plain:
            each.apply()
        return [each.statement for each in plain]

    def _check_optionals(self, divergence: Divergence) -> None:
        for variable in self.routine.promoted:
            for mention in mentions_of(variable) if has_flag(variable, "optional") else ():
                forward = mention.user.parent_op() and mention.user.parent_op().parent_op()  # type: ignore[union-attr]
                is_collective = forward in divergence.collectives and forward not in divergence.per_column
                if (
                    isinstance(mention.user, prog.CallOp)
                    and not is_collective
                    and not _is_guarded(mention.user, variable)
                ):
                    text = f"`{spelling_of(variable)}` is optional, so one column of it cannot be passed on"
                    help = "pass it under `if (present(...))`"
                    raise refusal(
                        "not-promotable", self.routine.origin, text, (mention.user, "it is passed here"), help=help
                    )

    def _bound_arguments(self) -> dict[str, SSAValue]:
        arguments = self.procedure.arguments
        bounds = {name_of(each): each for each in arguments if name_of(each) in self.signature.bound_names}
        for position, name in enumerate(self.signature.added_names, len(arguments)):
            how = {"position": position, "passing": prog.Passing.REFERENCE}
            bounds[name] = prog.VariableOp(name, i32, prog.Storage.ARGUMENT, ["intent_in"], **how)  # type: ignore[arg-type]
            bounds[name].location = self.routine.origin.location
        builder = prog.Builder.at_start(self.procedure.body)
        return {name: builder.move(op).place for name, op in bounds.items()}

    def _layout(self, variable: prog.VariableOp) -> Layout:
        if variable.place in self.routine.promoted:
            return self.routine.layouts.get(variable.place) or self.routine.stated_layout(variable.place)
        return self.routine.layouts.get(variable.place) or tuple(range(len(self.routine.dimensions)))

    def _transfer(self, regions: list[Stretch]) -> None:
        flags = self.routine.origin.words_of("flags") if isinstance(self.routine.origin, claw.ColumnsOp) else ()
        for region in regions if flags else ():
            usage = self.usages.total(region)
            used = [
                each for each in self.routine.interface if each in self.routine.promoted & (usage.reads | usage.writes)
            ]
            transfers.surround(region, flags, used, [each for each in used if each in usage.writes])

    def _written_in(self, ops: Stretch, kept: Collection[prog.VariableOp]) -> list[prog.VariableOp]:
        """The variables from outside that each thread or lane needs for itself."""
        owners = [each.owner for each in self.usages.total(ops).writes if self.usages.is_local(each)]
        inside = {each for op in ops for each in (op, *prog.walk(op))}
        found = [op for op in owners if isinstance(op, prog.VariableOp) and op not in kept and op not in inside]
        return sorted(found, key=cmp_to_key(_by_name))

    def _build_kernels(self, partition: Partition, whole: list[prog.VariableOp]) -> None:
        for region in partition.regions:
            privates, calls = self._written_in(region, whole), self._calls_promoted(region)
            is_grid = self.is_parallel and self.settings.target == "gpu" and not calls
            for op in nested(region) if is_grid else ():
                if isinstance(op, prog.LoopOp) and not op.has("independent") and not self.texts.directive(op.prev_op):
                    op.add_flags(*["sequential"] * _is_structured(op))
            loops = self.space.over(region)
            self.space.loops.add(loops[0])
            for loop in loops:
                loop.add_flags(*["independent"] * self.is_parallel, *["grid"] * is_grid)
            loops[0].add_flags(*["columns"] * (is_grid and self.settings.output == "native"))
            if self.is_parallel and self.settings.target == "cpu":
                loops[-1].add_flags("parallel")
                if self.settings.output == "native" and not calls:
                    self._mark_lanes(loops[0], [], is_plain=True)
            if self.is_parallel:
                self.privates[loops[-1]] = privates

    def _calls_promoted(self, ops: Stretch) -> bool:
        return any(op in self.calling for op in nested(ops))

    def _build_blocks(self, partition: Partition, varying: list[prog.VariableOp], whole: list[prog.VariableOp]) -> None:
        runs = []
        for index, region in enumerate(partition.regions):
            ends = [
                prog.Builder.before(region[0]).add(prog.BlockOp()),
                prog.Builder.after(region[-1]).add(prog.BlockOp()),
            ]
            runs.append(list(partition.runs(region)))
            partition.regions[index] = _between(*ends)
        in_one_run = confined(self.usages, [run for each in runs for run in each], self.procedure.body.block.ops)
        carried = [op for op in varying if op.place not in in_one_run]
        promoted = {*whole, *carried}
        self.blocks = blocks = Blocks(self.space, block_size((op.place for op in carried), self.settings.output))
        for region, own_runs in zip(partition.regions, runs, strict=True):
            privates = self._written_in(region, whole)
            used, known = self.usages.total(region).reads, {*privates, *nested(region)}
            privates += [op for op in carried if op.place in used and op not in known]
            for op in nested(region):
                if isinstance(op, prog.LoopOp) and op not in partition.divergence.per_column:
                    op.remove_flags("independent")
            facts = [(self._written_in(run, promoted), self._can_vectorise(run)) for run in own_runs]
            outer = blocks.over_blocks(region)
            for run, (own, is_plain) in zip(own_runs, facts, strict=True):
                self.texts.require_balanced(run, self.routine.origin)
                self._mark_lanes(blocks.over_block(run), own, is_plain)
            outer = [outer, *self.space.over([outer], skipped=1)][-1]
            outer.add_flags("parallel", "independent")
            self.privates[outer] = privates
        for variable in carried:
            self.replacements[variable] = promote(variable, (0,), blocks.sizes, blocks.subscripts)

    def _can_vectorise(self, run: Stretch) -> bool:
        is_plain = all(effect.kind == "unknown" for effect in self.usages.total(run).effects)
        return not self._calls_promoted(run) and (self.settings.output == "native" or is_plain)

    def _mark_lanes(self, loop: prog.LoopOp, privates: list[prog.VariableOp], is_plain: bool) -> None:
        loop.add_flags("independent", *["columns"] * (self.settings.output == "native"))
        has_arrays = any(prog.rank_of(each.content) for each in privates)
        if is_plain and (self.settings.output == "native" or not has_arrays):
            loop.set(width=self.lanes)
        self.privates[loop] = privates

    def _finish(self) -> None:
        for loop, variables in self.privates.items():
            loop.share({self.replacements.get(each, each).place: prog.Sharing.PRIVATE for each in variables})
        if self.settings.output == "source":
            respell_constants(self.procedure, {name_of(each) for each in self.replacements.values()})
            if self.settings.directive != "none" and self.is_parallel:
                self.procedure.remove_flags("pure")

    def _hand_on(self, forward: claw.ForwardOp, loops: list[prog.LoopOp]) -> None:
        call = self.routine.forwards[forward]
        signature, builder = self.signatures[callee_of(call)], prog.Builder.before(call)
        pairs = [
            pair
            for theirs, ours in zip(signature.dimensions, self.routine.dimensions, strict=True)
            for pair in zip(theirs.bounds, ours.bounds, strict=True)
        ]
        names = {theirs: ours for theirs, ours in pairs if theirs[0].isalpha()}
        is_alike = all(names.get(theirs, theirs) == ours for theirs, ours in pairs)
        inherited = {theirs: self.space.form(builder, ours) for theirs, ours in names.items()} if is_alike else None
        ranges = Ranges(call, signature, [Sweep.of(loop) for loop in loops], forward, inherited)
        widened = Widening(call, signature, ranges, forward).apply()
        transfers.surround_call(forward, widened, signature)


def _by_name(one: prog.VariableOp, other: prog.VariableOp) -> int:
    """Work variables may share a name, and the output must not depend on the order of a set."""
    is_namesake = name_of(one) == name_of(other)
    return -1 if (one.is_before_in_block(other) if is_namesake else name_of(one) < name_of(other)) else 1


def _is_structured(loop: prog.LoopOp) -> bool:
    """OpenACC allows no jump out of a loop that has a directive, and does not keep its counter."""
    if is_read_after(root_of(loop.counter), loop):
        return False
    jumps = [op for op in nested([loop]) if isinstance(op, prog.JumpOp)]
    return all(
        loop.body.is_ancestor(target_of(op)) or (target_of(op) is loop and op.kind.data == prog.Jump.CYCLE)
        for op in jumps
    )


def _between(first: Operation, last: Operation) -> Stretch:
    """Takes two markers away, and gives what was between them."""
    ops: Stretch = []
    while (op := ops[-1].next_op if ops else first.next_op) is not last and op is not None:
        ops.append(op)
    prog.erase(first)
    prog.erase(last)
    return ops


def _is_guarded(op: Operation | None, variable: SSAValue) -> bool:
    """Whether the op is in an `if` that asks for the variable's presence."""
    while op is not None:
        asked: Iterable[Operation] = prog.walk(op.test) if isinstance(op, prog.IfOp) else ()
        if any(asks_presence(each) and variable_of(each.operands[0]) is variable for each in asked):
            return True
        op = op.parent_op()
    return False
