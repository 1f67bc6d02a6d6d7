"""Lifts the nests that directives touch and, for the automatic scheduler, every other that is worth it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from loopwright.analysis.reductions import update_of
from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.finishing.completion import LEAST_WORK
from loopwright.frontends.cxx.functions import Function
from loopwright.frontends.cxx.lifter import Lifted, lift
from loopwright.frontends.cxx.lifting.expansion import is_given_a_function, needs_statements
from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.lifting.objects import Unliftable
from loopwright.frontends.cxx.nests import Nest, directed_nests, merged, text_obstacle
from loopwright.frontends.cxx.pragmas import Role
from loopwright.frontends.cxx.syntax.loop_headers import counter_of
from loopwright.frontends.cxx.syntax.tree import FOR_LOOPS, LOOPS, RECORDS, STEPS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import assigned_in
from loopwright.frontends.cxx.syntax.while_loops import while_counting
from loopwright.support.limits import DEEPEST_CONSTRUCT

_LONGEST_RUN = 12
_MOST_NODES = 5000
_DEEPEST_NEST = 12


@dataclass
class Selection:
    function: Function
    rules: Rules
    lifted: list[Lifted] = field(default_factory=list)
    decisions: list[tuple[int, str]] = field(default_factory=list)
    """Why loops were left to the system's compiler, by their offsets."""
    _taken: set[Node] = field(default_factory=set)
    _holders: set[Node] = field(default_factory=set)
    """What has a nest with directives inside it."""

    # With directives

    def lift_directed(self) -> None:
        for nest in merged([self._with_context(each) for each in directed_nests(self.function)]):
            self.lifted.append(self._lift_directed(nest))
            self._taken.update(nest.statements)

    def _with_context(self, nest: Nest) -> Nest:
        """Takes in the loops around it, whose bounds may be what makes a directive legal."""
        while len(nest.statements) == 1 and not self._is_parallel(nest.statements[0]):
            inner = nest.statements[0]
            outer = next((each for each in inner.ancestors() if each.kind != Kind.COMPOUND), None)
            if outer is None or outer.kind != Kind.FOR or self._is_parallel(outer):
                break
            wider = replace(nest, statements=[outer])
            if text_obstacle(wider) or not _leaves_alone(outer, inner) or not self._lifts_cleanly(outer):
                break
            nest = wider
        return nest

    def _is_parallel(self, statement: Node) -> bool:
        """Whether a parallel construct takes it, perhaps as one of several collapsed loops."""
        loops = [statement, *(each for each in statement.ancestors() if each.kind in FOR_LOOPS)]
        return any(
            pragma.role is Role.PARALLEL and (pragma.loops_taken > distance or not distance)
            for distance, loop in enumerate(loops)
            for pragma in self.function.pragmas_before(loop)
        )

    def _lifts_cleanly(self, loop: Node) -> bool:
        try:
            lifted = lift(Nest(self.function, [loop]), replace(self.rules, keeps_text=True))
        except Unliftable:
            return False
        return loop not in lifted.lifter.uncounted and not _has_exit(lifted)

    def _lift_directed(self, nest: Nest) -> Lifted:
        is_trusted = any(p.is_openmp or any("assume_safety" in r.flags for r in p.requests) for p in nest.directives)
        rules = replace(self.rules, may_guess=False, is_trusted=is_trusted or self.rules.is_trusted)
        lifted = None
        if not rules.keeps_text and self._may_leave_its_text() and not nest.worksharing:
            try:
                lifted = lift(nest, rules)
            except Unliftable as obstacle:
                self.decisions.append((nest.span.start, f"translated in place, because of {obstacle.construct}"))
        try:
            lifted = lifted or lift(nest, replace(rules, keeps_text=True))
        except Unliftable as obstacle:
            note = obstacle.node.offset, f"because of {obstacle.construct}"
            raise nest.refusal(nest.directives[0], "cannot-lift", "cannot transform this nest", [note]) from None
        _check_targets(nest, lifted)
        if lifted.lifter.rules.keeps_text and not rules.keeps_text:
            lifted.procedure.add_flags(cxx.SOURCE_ONLY)
        return lifted

    def _may_leave_its_text(self) -> bool:
        return self.rules.may_compile and not self.function.may_run_at_compile_time and self.function.instance[1]

    # Without

    def lift_automatic(self) -> None:
        is_possible = self.function.instance[1] if self.rules.keeps_text else self._may_leave_its_text()
        if is_possible and not self.function.may_run_at_compile_time:
            self._holders = {each for statement in self._taken for each in statement.ancestors()}
            self._search(self.function.node)

    def _search(self, node: Node) -> None:
        run: list[tuple[Node, Lifted | None]] = []
        for child in node.children:
            is_left = child in self._taken or child.kind in RECORDS or self._is_under_construct(child)
            is_nest = child.kind in (LOOPS if self.rules.keeps_arrays else FOR_LOOPS) or self._hides_a_nest(child)
            lifted = self._try([child]) if is_nest and not is_left else None
            if lifted is not None or (run and not is_left and _may_join(child)):
                run.append((child, lifted))
                if node.kind == Kind.COMPOUND and len(run) < _LONGEST_RUN and not (lifted and _swaps(lifted)):
                    continue
            self._take(run)
            run = []
            if lifted is None and not is_left:
                self._search(child)
        self._take(run)

    def _hides_a_nest(self, statement: Node) -> bool:
        """Whether it is a `while` that counts, or hands a function to one that loops, as `std::transform` does."""
        block = statement.parent
        if statement.kind == Kind.WHILE and not self.rules.keeps_text:
            return while_counting(statement, self.function.unit.usage_in(self.function.node)) is not None
        if self.rules.keeps_text or block is None or block.kind != Kind.COMPOUND or not statement.is_expression:
            return False
        call = statement.bare
        call = call.children[1].bare if call.is_binary("=") or call.kind == Kind.UPDATE else call
        is_result = block.parent is not None and block.parent.kind == Kind.STATEMENTS
        return (
            call.kind == Kind.CALL and not is_result and is_given_a_function(call) and needs_statements(call.referenced)
        )

    def _is_under_construct(self, statement: Node) -> bool:
        pragmas = self.function.pragmas_before(statement) if self.function.follows_parallel else []
        return any(each.role is Role.PARALLEL for each in pragmas)

    def _take(self, run: list[tuple[Node, Lifted | None]]) -> None:
        while run and run[-1][1] is None:
            run.pop()
        singles = [lifted for _, lifted in run if lifted is not None]
        together = self._try([statement for statement, _ in run]) if len(singles) > 1 else None
        if together is not None and len(together.lifter.lessons) <= sum(len(each.lifter.lessons) for each in singles):
            singles = [together]
        for lifted in singles:
            if (reason := _futility(lifted)) is None:
                self.lifted.append(lifted)
            else:
                self._leave(lifted.lifter.nest.statements[0], reason)

    def _try(self, statements: Sequence[Node]) -> Lifted | None:
        # Unrolling keeps the order, so it does not matter what the statements of such a nest do.
        nest = Nest(self.function, statements, may_be_opaque=len(statements) == 1 and _walks_a_triangle(statements[0]))
        if statements[0] in self._holders or any(each.extent is None for each in statements):
            return None
        try:
            if (excess := self._excess(statements)) is not None:
                reason = excess
            elif (obstacle := text_obstacle(nest, self.rules.keeps_text) or self._lost_line(nest)) is not None:
                reason = obstacle[1]
            elif (reason := _weakness(lifted := lift(nest, self.rules))) is None:  # type: ignore[assignment]
                return lifted
        except Unliftable as obstacle:
            reason = f"it has {obstacle.construct}"
        if len(statements) == 1:
            self._leave(statements[0], reason)
        return None

    def _excess(self, statements: Sequence[Node]) -> str | None:
        usage = self.function.unit.usage_in(self.function.node)
        if sum(map(usage.size_of, statements)) > _MOST_NODES:
            return "it is too large to schedule in good time"
        constructs = [
            each for statement in statements for each in statement.walk() if each.kind in (*LOOPS, Kind.COMPOUND)
        ]
        for construct in constructs:
            around = [each.kind for each in construct.ancestors()]
            if sum(kind in LOOPS for kind in around) >= _DEEPEST_NEST or len(around) > DEEPEST_CONSTRUCT // 2:
                return "it is too deep to schedule in good time"
        return None

    def _lost_line(self, nest: Nest) -> tuple[int, str] | None:
        """A line in it that would not have its effect once the nest is compiled or printed anew."""
        parallel = {each.span for each in self.function.pragmas if each.role is Role.PARALLEL}
        for line in self.function.unit.text.lines_in(*nest.span):
            is_live = line.span in parallel and self.function.follows_parallel
            is_conditional = line.keyword.startswith("if") and self.rules.keeps_text
            if is_live or is_conditional or line.text.split()[:1] == ["STDC"]:
                return line.span.start, "it has a line that is meant for the system's compiler"
        return None

    def _leave(self, loop: Node, reason: str) -> None:
        self.decisions.append((loop.offset, f"left to the system's compiler: {reason}"))


def _check_targets(nest: Nest, lifted: Lifted) -> None:
    obstacles, uncounted = lifted.lifter.obstacles, lifted.lifter.uncounted
    for target, pragma in nest.targets.items():
        holders = [each for each in (target, *target.ancestors()) if each in obstacles]
        if holders and (target.kind in FOR_LOOPS or holders[0] is not target):
            obstacle = obstacles[holders[0]]
            note = obstacle.node.offset, f"because of {obstacle.construct}"
            raise nest.refusal(pragma, "cannot-lift", "cannot transform this loop", [note])
        if target in uncounted:
            text = "the number of this loop's iterations is not known when it starts"
            raise nest.refusal(pragma, "uncounted-loop", text, [(target.offset, uncounted[target])])


def _leaves_alone(outer: Node, inner: Node) -> bool:
    """Whether the rest of a loop's body changes no integer or pointer that an inner statement uses."""
    body = outer.children[-1]
    others = [each for each in body.children if each is not inner] if body.kind == Kind.COMPOUND else []
    if body is not inner and inner not in body.children:
        return False
    used = {each.variable for each in inner.walk() if each.kind == Kind.NAME} - set(assigned_in(inner))
    return not any(variable in used and not variable.type.is_real for each in others for variable in assigned_in(each))


def _walks_a_triangle(loop: Node) -> bool:
    """Whether its only inner loop is bounded by its counter, and steps some other variable."""
    inner = [each for each in loop.children[-1].walk() if each.kind in LOOPS]
    if len(inner) != 1 or (counter := counter_of(loop)) is None:
        return False
    *header, body = inner[0].children
    is_bounded = any(each.variable is counter for part in header for each in part.walk())
    return is_bounded and any(each.is_unary(*STEPS) and each.children[0].variable for each in body.walk())


def _may_join(statement: Node) -> bool:
    """Whether a statement between two loops leaves their bounds and their arrays as they are."""
    if statement.kind == Kind.EMPTY:
        return True
    if not statement.is_expression or any(each.kind == Kind.CALL and each.type.is_void for each in statement.walk()):
        return False
    return all(variable.type.is_real for variable in assigned_in(statement))


def _has_exit(lifted: Lifted) -> bool:
    """Whether an outermost loop may be left early."""
    labels = {op.label for op in lifted.procedure.body.block.ops if isinstance(op, prog.LoopOp)}
    jumps = (op for op in lifted.completion.ops if isinstance(op, prog.JumpOp))
    return any(jump.kind.data == prog.Jump.EXIT and jump.target in labels for jump in jumps)


def _pointer_stores(lifted: Lifted) -> list[prog.StoreOp]:
    stores = (op for op in lifted.completion.ops if isinstance(op, prog.StoreOp))
    return [op for op in stores if op.value.type == prog.ADDRESS and isinstance(op.place.owner, prog.VariableOp)]


def _swaps(lifted: Lifted) -> bool:
    return bool(_pointer_stores(lifted))


def _weakness(lifted: Lifted) -> str | None:
    """Why the loops inside it would do better on their own."""
    lifter = lifted.lifter
    if obstacles := [lifter.obstacles[each] for each in lifter.nest.statements if each in lifter.obstacles]:
        return f"it has {obstacles[0].construct}"
    tops = lifted.procedure.body.block.ops
    has_inner_loop = any(isinstance(op, prog.LoopOp) for top in tops for op in prog.statements_in(top))
    if not (lifter.rules.keeps_arrays and has_inner_loop):
        if reason := next(
            (lifter.uncounted[each] for each in lifter.nest.statements if each in lifter.uncounted), None
        ):
            return reason
        if _has_exit(lifted) or lifter.nest.statements[0].kind == Kind.DO:
            return "it may stop early"
    for store in _pointer_stores(lifted):
        source = store.value.owner
        if not (isinstance(source, prog.LoadOp) and isinstance(source.place.owner, prog.VariableOp)):
            return "it moves a pointer"
    return None


def _may_reduce_in_lanes(lifted: Lifted) -> bool:
    """A sum of reals must keep its order. In `main`, a count or a maximum is seldom worth the time to compile it."""
    rules, updates = lifted.lifter.rules, filter(None, map(update_of, lifted.completion.ops))
    is_kernel = not rules.keeps_text and lifted.lifter.nest.function.node.spelling != "main"
    return rules.may_reassociate or (is_kernel and not any(each.rounds for each in updates))


def _futility(lifted: Lifted) -> str | None:
    """Why nothing would be gained."""
    completion = lifted.completion
    loops = [op for op in completion.ops if isinstance(op, prog.LoopOp | prog.WhileOp)]
    writes_array = any(each.place and not isinstance(each.place.owner, prog.VariableOp) for each in completion.writes)
    has_maths = any(isinstance(op, prog.ApplyOp) and op.function.data in prog.LIBRARY_MATHS for op in completion.ops)
    if len(loops) <= 1 and not (writes_array or has_maths or _may_reduce_in_lanes(lifted)):
        return "it is a lone loop that writes no array"
    if lifted.lifter.rules.keeps_text:
        return None
    work = completion.estimate_work()
    return "it is too short to pay for a call" if work is not None and work < LEAST_WORK else None
