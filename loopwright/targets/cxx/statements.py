"""Prints declarations, statements and control flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field

from xdsl.ir import Block, Operation, SSAValue

from loopwright.analysis.effects import effects_of, effects_of_value
from loopwright.dialects import cxx, prog
from loopwright.support.diagnostics import NotCovered, Refusal
from loopwright.targets.cxx import pragmas
from loopwright.targets.cxx.code import Binds, Code, Lines, binary, declares, heads_of, integer, times, unary
from loopwright.targets.cxx.copying import Copier
from loopwright.targets.cxx.expressions import has_effect
from loopwright.targets.cxx.names import IDENTIFIER, Names, Types, declaration
from loopwright.targets.cxx.places import pointer_to
from loopwright.targets.cxx.vectors import VectorPrinter

_ALIGNMENT = 64


@dataclass
class _Scope:
    """A block that is being printed."""

    op: Operation | None
    may_continue: bool
    """Whether `continue` would skip nothing that has to run."""
    cleanups: list[Callable[[], None]] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    """Those that jumps have asked for, by the kind of jump."""


class StatementPrinter(VectorPrinter):
    def __init__(
        self,
        procedure: prog.ProcedureOp,
        content: bytes,
        names: Names,
        types: Types,
        mark: Callable[[int], str] | None = None,
        openmp: str = "#pragma omp",
    ) -> None:
        """`mark` gives the `#line` for an offset, if copied statements are to keep their line numbers."""
        super().__init__(names, types, Copier(content, procedure, names), Lines())
        self.procedure = procedure
        self._mark, self._openmp = mark, openmp
        self._settings = prog.settings_of(procedure)
        self._scopes: list[_Scope] = []
        self._worksharing = [self.copier.text(each) for each in prog.spans_of(procedure, "worksharing")]
        """The user's constructs, while no loop encloses what is printed."""
        pragmas.check_has_loop(procedure, self._worksharing)
        pragmas.share_strays(procedure.body.block, self._worksharing)
        self._labels = 0
        ops = list(prog.walk(procedure))
        self._written = {
            prog.plain_text(op.spelling.data)
            for op in ops
            if isinstance(op, prog.VariableOp) and {"span", "widens"} & op.attributes.keys()
        }
        self._counters = {op.counter for op in ops if isinstance(op, prog.LoopOp)}
        self._counters = {each for each in self._counters if _only_counts(each)}
        for variable in (op for op in ops if isinstance(op, prog.VariableOp) and "host" in op.attributes):
            names.reserve(IDENTIFIER.findall(cxx.text_of(variable, "host") or ""))

    # Blocks

    def block(self, block: Block, owner: Operation | None = None, may_continue: bool = True) -> _Scope:
        scope = _Scope(owner, may_continue)
        self._scopes.append(scope)
        ops = [op for op in block.ops if not (isinstance(op, prog.StatementOp) and op.has(cxx.PRECONDITION))]
        merged = None
        for op, following in zip(ops, [*ops[1:], None], strict=False):
            if op is merged:
                continue
            if isinstance(op, prog.VariableOp) and following is not None and self._initialise(op, following):
                merged = following
            else:
                self.statement(op)
        self._clean_up([scope])
        return self._scopes.pop()

    def _clean_up(self, scopes: Sequence[_Scope]) -> None:
        for cleanup in [each for scope in reversed(scopes) for each in reversed(scope.cleanups)]:
            cleanup()

    def defer(self, cleanup: Callable[[], None]) -> None:
        self._scopes[-1].cleanups.append(cleanup)

    def _body(self, opening: str, fill: Callable[[], object], is_open_ended: bool = True) -> None:
        """Without braces if it is one statement, unless an `else` might be taken for that one's."""
        with self.lines.aside() as inner, self.names.scope():
            fill()
        heads = heads_of(inner)
        is_bare = len(heads) == 1 and not declares(heads[0])
        if is_bare and (len(inner) == 1 or (is_open_ended and heads[0].startswith("for"))) and "\n" not in heads[0]:
            self.lines.add(opening)
            with self.lines.indented():
                self.lines.extend(inner)
        else:
            with self.lines.braces(opening):
                self.lines.extend(inner)

    def statement(self, op: Operation) -> None:
        self._comments(op)
        match op:
            case prog.VariableOp():
                self.variable(op)
            case prog.AssociateOp():
                self._associate(op)
            case prog.StatementOp():
                self._simple_statement(op)
            case prog.LoopOp():
                self._loop(op)
            case prog.WhileOp():
                self._while(op)
            case prog.IfOp():
                self._if(op)
            case prog.BlockOp():
                with self.lines.braces(), self.names.scope():
                    scope = self.block(op.body.block, op)
                self._place_label(scope, prog.Jump.EXIT)
            case prog.JumpOp():
                self._jump(op)
            case prog.LabelOp():
                self.lines.add(f"label_{op.label.data}:;")
            case prog.DeferOp():
                self.defer(lambda: self._deferred(op))
            case prog.DirectiveOp():
                names = [self.arrays[each].base if each in self.arrays else self.code(each) for each in op.variables]
                self.lines.add(op.text.data.format(*(each.text for each in names)).replace("#pragma omp", self._openmp))
            case prog.StoreLanesOp():
                self.store_lanes(op)
            case _:
                self.other_statement(op)

    def other_statement(self, op: Operation) -> None:
        raise NotCovered(prog.position_of(op), f"`{op.name}` in C")

    def _deferred(self, op: prog.DeferOp) -> None:
        with self.lines.braces(), self.names.scope():
            self.block(op.body.block)

    def _comments(self, op: Operation) -> None:
        for span in prog.spans_of(op, "comments"):
            self.lines.add(self.copier.text(span))

    def _trailing_comment(self, op: Operation) -> None:
        for span in prog.spans_of(op, "trailing"):
            self.lines.append_to_last(f" {self.copier.text(span)}")

    def _simple_statement(self, op: prog.StatementOp) -> None:
        text, span = self.copied(op), prog.span_of(op)
        if text is None and op.has("opaque"):
            problem = "cannot rewrite this statement, because a macro hides a variable that has changed"
            raise Refusal(
                "cannot-print", prog.position_of(op), problem, help="name the variable in the statement itself"
            )
        if text is None or span is None:
            with self.lines.aside() as lines:
                self.run(op.body.block)
            self.lines.extend(lines)
            self._trailing_comment(op) if lines else None
            return
        with self.lines.braces() if op.has(cxx.DECLARES) or text.startswith("#") else nullcontext():
            self._hints(op)
            if self._mark is not None:
                self.lines.add(self._mark(span.start))
            for line in self.copier.lines_of(text, span.start):
                self.lines.add(line)
            self._trailing_comment(op)

    def _hints(self, op: Operation) -> None:
        for span in prog.spans_of(op, "hints"):
            self.lines.add(self.copier.text(span))

    # Declarations

    def name_for(self, variable: prog.Declaration) -> str:
        wanted = prog.plain_text(variable.spelling.data)
        return self.names.declare(variable.place, wanted, is_written=wanted in self._written)

    def bounds_of(self, variable: prog.VariableOp, keeps: bool = True) -> list[Code]:
        """Variables in them may change later, unless they are the nest's own arguments."""
        values = self.run(variable.bounds.block)
        return [
            self.index(each) if prog.integer_value(each) is not None else self.keep(each) if keeps else self.code(each)
            for each in values
        ]

    def variable(self, op: prog.VariableOp) -> None:
        if (host := cxx.text_of(op, "host")) is not None:
            self._host_variable(op, Code(host, Binds.UNARY if host.startswith("(long)") else Binds.PRIMARY))
        elif isinstance(op.content, prog.ArrayType):
            self._local_array(op)
        elif op.place not in self._counters and op.place.first_use is not None:
            self.known[op.place] = Code(self.name_for(op))
            self.lines.add(f"{declaration(self.declared_type(op), self.known[op.place].text)};")

    def _host_variable(self, op: prog.VariableOp, host: Code) -> None:
        if not isinstance(op.content, prog.ArrayType):
            self.known[op.place] = host
            return
        with self.in_one_expression():
            array = self.shaped(host, op.place, self.bounds_of(op, keeps=False), is_nested=True)
        address = cxx.text_of(op, "host_address")
        self.arrays[op.place] = array.with_first(Code(address)) if address else array

    def _initialise(self, variable: prog.VariableOp, following: Operation) -> bool:
        """Prints a declaration together with the statement that gives it its first value."""
        is_plain = isinstance(following, prog.StatementOp) and "span" not in following.attributes
        store = following.regions[0].block.last_op if is_plain else None
        if not isinstance(store, prog.StoreOp) or store.place is not variable.place or "host" in variable.attributes:
            return False
        others = [op for op in prog.walk(following) if op is not store]
        if variable.storage.data != prog.Storage.LOCAL or any(
            has_effect(op) or variable.place in op.operands for op in others
        ):
            return False
        self._comments(following)
        type_name, name = self.declared_type(variable), self.name_for(variable)
        self.lines.add(f"{declaration(type_name, name)} = {self.stored(store, type_name).at(Binds.CHOICE)};")
        self._trailing_comment(following)
        self.known[variable.place] = Code(name)
        return True

    def _local_array(self, op: prog.VariableOp) -> None:
        bounds, name, type_name = self.bounds_of(op), self.name_for(op), self.declared_type(op)
        array = self.shaped(Code(name), op.place, bounds)
        extents = [each or integer(0) for each in array.extents]
        is_fixed = all(each.number is not None for each in extents)
        if op.has("heap"):
            self._heap_array(name, type_name, array.stride(len(extents)))
        elif is_fixed or len(extents) == 1:
            sizes = "".join(f"[{_at_least_one(each).text}]" for each in reversed(extents))
            is_large = (prog.size_of(op.content) or 0) >= 4 * _ALIGNMENT and "span" not in op.attributes
            self.lines.add(
                f"{declaration(type_name, name)}{sizes}{f' __attribute__((aligned({_ALIGNMENT})))' * is_large};"
            )
            array = self.shaped(Code(name), op.place, bounds, is_nested=True)
        else:
            count = integer(1)
            for extent in extents:
                count = times(count, _at_least_one(extent))
            self.lines.add(f"{declaration(type_name, name)}[{count.text}];")
        self.arrays[op.place] = array

    def _heap_array(self, name: str, type_name: str, size: Code) -> None:
        block, pointer = self.names.fresh(f"{name}_block"), pointer_to(type_name)
        padded = binary(_at_least_one(size), "+", integer(_ALIGNMENT))
        self.lines.add(f"char *const {block} = (char *)__builtin_malloc({padded.text});")
        self.lines.add(f"if (!{block}) __builtin_abort();")
        self.lines.add(f"{pointer}const {name} = ({pointer})({block} + (-(unsigned long){block} & {_ALIGNMENT - 1}));")
        self.defer(lambda: self.lines.add(f"__builtin_free({block});"))

    def _associate(self, op: prog.AssociateOp) -> None:
        (place,) = self.run(op.selector.block)
        content = prog.content_of(place)
        pointer = self.temporary(
            pointer_to(self.type_of(prog.element_of(content), op)), self.address(place), op.spelling.data
        )
        if not isinstance(content, prog.ArrayType):
            self.known[op.place] = unary("*", pointer)
            return
        lowers = [self.keep(each) for each in self.run(op.lowers.block)]
        self.arrays[op.place] = self.array(place).frozen(
            pointer, lowers, lambda code: self.temporary("long", code, "bound")
        )

    # Control flow

    def _if(self, op: prog.IfOp) -> None:
        test = self.code(self.run(op.test.block)[0])
        has_else = not op.otherwise.block.is_empty
        scopes: list[_Scope] = []
        self._body(f"if ({test.text})", lambda: scopes.append(self.block(op.then.block, op)), is_open_ended=False)
        if has_else:
            with self.lines.aside() as inner, self.names.scope():
                scopes.append(self.block(op.otherwise.block, op))
            self._else(inner)
        for scope in scopes:
            self._place_label(scope, prog.Jump.EXIT)

    def _else(self, inner: list[tuple[int, str]]) -> None:
        opening = "else"
        if self.lines.lines[-1][1] == "}":
            opening = "} else"
            self.lines.lines.pop()
        heads = [text for depth, text in inner if not depth]
        if heads and heads[0].startswith("if (") and all(each.startswith(("}", "else")) for each in heads[1:]):
            self.lines.extend([(0, f"{opening} {inner[0][1]}"), *inner[1:]])
        elif opening == "else":
            self._body(opening, lambda: self.lines.extend(inner), is_open_ended=False)
        else:
            with self.lines.braces(opening):
                self.lines.extend(inner)

    def _loop(self, op: prog.LoopOp) -> None:
        worksharing, self._worksharing = self._worksharing, []
        values = self.run(op.bounds.block)
        first = self.index(values[0])
        step = self._invariant(values[2], op, "step")
        relation, bound = self._limit(op, values[1], step)
        with self.names.scope():
            start = self._start(op, first)
            counter = self.code(op.counter)
            lines = pragmas.before_loop(op, self._settings, worksharing, self._clause_name)
            for line in lines:
                self.lines.add(line if worksharing else line.replace("#pragma omp", self._openmp))
            if not lines:
                self._hints(op)
            test = _signed_test(counter, bound, step) if relation is None else binary(counter, relation, bound)
            scopes: list[_Scope] = []
            self._body(f"for ({start}; {test.text}; {_advance(counter, step)})", lambda: scopes.append(self._turn(op)))
        self._worksharing = worksharing
        self._place_label(scopes[0], prog.Jump.EXIT)

    def _start(self, op: prog.LoopOp, first: Code) -> str:
        variable = op.counter.owner
        if op.counter not in self._counters or not isinstance(variable, prog.VariableOp):
            counter = self.code(op.counter).text
            return (
                f"{counter} = {first.at(Binds.CHOICE)}"
                if counter != first.text or op.width or op.has("parallel")
                else ""
            )
        self.known[op.counter] = Code(self.name_for(variable))
        return f"{self.declared_type(variable)} {self.known[op.counter].text} = {first.at(Binds.CHOICE)}"

    def _clause_name(self, variable: SSAValue) -> str | None:
        """Empty if it is declared in the loop; None if no clause can name it."""
        if variable in self._counters:
            return ""
        if variable in self.arrays:
            array = self.arrays[variable]
            is_own = (
                array.is_nested and isinstance(variable.owner, Operation) and "host" not in variable.owner.attributes
            )
            return array.base.text if is_own else None
        text = self.known.get(variable, Code("")).text
        return text if not text or text.isidentifier() else None

    def _limit(self, op: prog.LoopOp, last: SSAValue, step: Code) -> tuple[str | None, Code]:
        """`i <= n - 1` reads better as `i < n`, which cannot overflow either."""
        number = prog.integer_value(op.range[2])
        if number is None:
            return "<=" if op.has(cxx.ASCENDS) else None, self._invariant(last, op, "last")
        relation, shift = ("<", -1) if number > 0 else (">", 1)
        source = last.owner
        if isinstance(source, prog.ApplyOp) and source.function.data in ("add", "sub") and last not in self.known:
            offset = prog.integer_value(source.operands[1])
            if offset is not None and offset * (1 if source.function.data == "add" else -1) == shift:
                return relation, self._invariant(source.operands[0], op, "end")
        if number > 0 and (known := prog.integer_value(last)) is not None and abs(known) < 1 << 30:
            return relation, integer(known + 1)
        return f"{relation}=", self._invariant(last, op, "last")

    def _invariant(self, value: SSAValue, loop: prog.LoopOp, role: str) -> Code:
        """C evaluates it for each iteration."""
        code = self.index(value)
        if code.number is not None or not _may_vary(value, loop):
            return code
        return self.temporary(self.type_of(value.type, loop), code, role)

    def _turn(self, op: prog.LoopOp | prog.WhileOp, is_last: bool = True) -> _Scope:
        with self.lines.aside() as inner, self.names.scope():
            scope = self.block(op.body.block, op, may_continue=is_last)
        with self.lines.braces() if prog.Jump.CYCLE in scope.labels or not is_last else nullcontext():
            self.lines.extend(inner)
        self._place_label(scope, prog.Jump.CYCLE)
        return scope

    def _while(self, op: prog.WhileOp) -> None:
        with self.lines.aside() as before:
            test = self.code(self.run(op.test.block)[0])
        advance = self._advance_in_header(op)
        scopes: list[_Scope] = []

        def fill() -> None:
            if before:
                self.lines.extend(before)
                self.lines.add(f"if ({unary('!', test).text}) break;")
            scopes.append(self._turn(op, is_last=advance is not None))
            if advance is None:
                self._scopes.append(scopes[0])
                self.block(op.advance.block)
                self._scopes.pop()

        self._hints(op)
        condition = "" if before or test.text == "1" else test.text
        opening = f"for (; {condition}; {advance})" if advance else f"while ({condition})" if condition else "for (;;)"
        self._body(opening, fill)
        self._place_label(scopes[0], prog.Jump.EXIT)

    def _advance_in_header(self, op: prog.WhileOp) -> str | None:
        """None unless it is a list of plain assignments."""
        steps = [
            each
            for statement in op.advance.block.ops
            for each in (statement, *prog.walk(statement))
            if has_effect(each)
        ]
        stores = [each for each in steps if isinstance(each, prog.StoreOp)]
        if len(steps) != 2 * len(stores) or len(stores) != len(op.advance.block.ops):
            return None
        with self.in_one_expression():
            return ", ".join(map(self.assignment, stores))

    def _jump(self, op: prog.JumpOp) -> None:
        kind = op.kind.data
        if kind in (prog.Jump.GOTO, prog.Jump.RETURN):
            self.leave(op)
            return
        depth = max(index for index, scope in enumerate(self._scopes) if getattr(scope.op, "label", None) == op.target)
        scope, loops = (
            self._scopes[depth],
            [each.op for each in self._scopes if isinstance(each.op, prog.LoopOp | prog.WhileOp)],
        )
        self._clean_up([each for each in self._scopes[depth:] if each.op is not scope.op or _is_in_body(op, scope.op)])
        if loops and loops[-1] is scope.op and (kind == prog.Jump.EXIT or scope.may_continue):
            self.lines.add("break;" if kind == prog.Jump.EXIT else "continue;")
            return
        if kind not in scope.labels:
            self._labels += 1
            scope.labels[kind] = f"{kind}_{self.procedure.symbol.data.rpartition('_')[2]}_{self._labels}"
        self.lines.add(f"goto {scope.labels[kind]};")

    def leave(self, op: prog.JumpOp) -> None:
        if op.kind.data == prog.Jump.GOTO and op.target is not None:
            self.lines.add(f"goto label_{op.target.data};")
            return
        self._clean_up(self._scopes)
        self.lines.add(self.return_statement(op))

    def return_statement(self, user: Operation) -> str:
        raise NotCovered(prog.position_of(user), "a return from a nest in C")

    def _place_label(self, scope: _Scope, kind: prog.Jump) -> None:
        if kind in scope.labels:
            self.lines.add(f"{scope.labels[kind]}:;")


def _is_in_body(op: Operation, construct: Operation | None) -> bool:
    return not isinstance(construct, prog.WhileOp) or not construct.advance.is_ancestor(op)


def _at_least_one(size: Code) -> Code:
    if size.number is not None:
        return integer(max(size.number, 1))
    return Code(f"{size.at(Binds.SHIFT)} > 0 ? {size.text} : 1", Binds.CHOICE)


def _advance(counter: Code, step: Code) -> str:
    name = counter.at(Binds.PRIMARY)
    if step.number in (1, -1):
        return name + ("++" if step.number == 1 else "--")
    return f"{name} -= {-step.number}" if step.number and step.number < 0 else f"{name} += {step.at(Binds.CHOICE)}"


def _signed_test(counter: Code, last: Code, step: Code) -> Code:
    up, down = binary(counter, "<=", last), binary(counter, ">=", last)
    return Code(f"{binary(step, '>', integer(0)).text} ? {up.text} : {down.text}", Binds.CHOICE)


def _only_counts(variable: SSAValue) -> bool:
    """Whether each loop may declare it for itself."""
    op = variable.owner
    if not isinstance(op, prog.VariableOp) or op.storage.data != prog.Storage.LOCAL or "host" in op.attributes:
        return False
    for use in variable.uses:
        user: Operation | None = use.operation
        if isinstance(user, prog.LoopOp):
            continue
        while user is not None and not (
            isinstance(loop := user.parent_op(), prog.LoopOp)
            and loop.counter is variable
            and user.parent is loop.body.block
        ):
            user = user.parent_op()
        if user is None:
            return False
    return True


def _may_vary(value: SSAValue, loop: prog.LoopOp) -> bool:
    """The frontend has seen to it that the nest does not change a bound that the user wrote."""
    is_written = isinstance(value.owner, Operation) and "span" in value.owner.attributes
    return not is_written and effects_of(loop.body.block.ops).may_change(effects_of_value(value))
