"""The body of one function."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count

from xdsl.ir import Region, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.python import calls, kinds, operators
from loopwright.frontends.python.expressions import Expressions
from loopwright.frontends.python.kinds import BOOL, INT, Kind, SubsetError
from loopwright.frontends.python.program import Instance, Module, Program
from loopwright.frontends.python.values import Computed, Frame, Grouped, Place, Scalar, Static, Value
from loopwright.support.diagnostics import Refusal


@contextmanager
def located(module: Module, node: ast.stmt) -> Iterator[None]:
    try:
        yield
    except SubsetError as error:
        raise Refusal("python-subset", module.file.at(node.lineno, node.col_offset + 1), str(error)) from None


def compile_function(program: Program, instance: Instance) -> None:
    module = program.module(instance.function.__globals__)
    node = module.functions[instance.function.__qualname__]
    flags = ["bind_c", "recursive"]
    flags += ["private"] * instance.is_private + ["inline"] * hasattr(instance.function, "is_inline")
    procedure = prog.ProcedureOp(instance.symbol, node.name, flags)
    prog.Builder(program.output.body.block, prog.location(module.file.path, node.lineno, 1)).add(procedure)
    _Body(Frame(program, procedure), module, instance).block(node.body)


class _Body:
    def __init__(self, frame: Frame, module: Module, instance: Instance) -> None:
        self.frame = frame
        self.builder = frame.builder
        self.module = module
        self.instance = instance
        self.expressions = Expressions(frame, module)
        self.loops: list[str] = []
        self.positions = count()
        self.result = self._declare_result(instance.result)
        names = self.expressions.locals
        names.update({name: Static(value) for name, value in instance.bindings.items() if isinstance(name, str)})
        names.update({name: self._parameter(name, kind) for name, kind in instance.parameters.items()})

    def _declare_result(self, kind: Kind) -> Place | None:
        if kind == kinds.NOTHING:
            return None
        if isinstance(kind, kinds.Group):
            return self._argument("result", kind, prog.Passing.REFERENCE)
        return Place(kind, self.frame.declarations.variable("result", kind.stored, storage=prog.Storage.RESULT))

    def _argument(self, name: str, kind: Kind, passing: prog.Passing = prog.Passing.VALUE) -> Place:
        position = next(self.positions)
        declare = self.frame.declarations.variable
        return Place(kind, declare(name, kind.stored, None, prog.Storage.ARGUMENT, position=position, passing=passing))

    def _parameter(self, name: str, kind: Kind) -> Place:
        def received(part: Kind) -> Computed:
            if isinstance(part, kinds.Group):
                return Grouped(part, tuple(map(received, part.items)))
            return self.frame.load(self._argument(name, part))

        if not isinstance(kind, kinds.Group):
            return self._argument(name, kind)
        whole = self.frame.local(name, kind)
        with self.builder.statement():
            self.frame.store(received(kind), whole)
        return whole

    def block(self, nodes: Sequence[ast.stmt]) -> None:
        for node in nodes:
            self.builder.location = prog.location(self.module.file.path, node.lineno, node.col_offset + 1)
            with located(self.module, node):
                self._statement(node)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Global(names):
                self.expressions.locals.update({name: self.expressions.place(ast.Name(name)) for name in names})
            case ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                with self.builder.statement():
                    self._simple(node)
            case ast.Return(value):
                self._return(value)
            case ast.If(test, body, otherwise):
                self._branch(lambda: self.expressions.condition(test), body, lambda: self.block(otherwise))
            case ast.Match(subject, cases):
                self._cases(self._kept("subject", subject), cases)
            case ast.While(test, body, []):
                self._loop(lambda: self.frame.truth(self.expressions.condition(test)), lambda: self.block(body))
            case ast.For(target, iterated, body, []):
                self._for(target, iterated, body)
            case ast.Break() | ast.Continue():
                kind = prog.Jump.EXIT if isinstance(node, ast.Break) else prog.Jump.CYCLE
                self.builder.add(prog.JumpOp(kind, self.loops[-1]))
            case ast.With([ast.withitem(manager, None)], body):
                self._with(self._kept("manager", manager), body)
            case _:
                raise SubsetError("this statement is not in the subset")

    def _simple(self, node: ast.stmt) -> None:
        expressions = self.expressions
        match node:
            case ast.Expr(value):
                expressions.value(value)
            case ast.Assign(targets, value):
                assigned = expressions.value(value)
                for target in targets:
                    expressions.assign(target, assigned)
            case ast.AnnAssign(ast.Name(name) as target, annotation, value):
                kind = kinds.kind_of(self.module.evaluate(annotation), self.instance.bindings)
                expressions.locals[name] = self.frame.local(name, kind)
                if value:
                    expressions.assign(target, expressions.value(value))
            case ast.AugAssign(target, symbol, value):
                if isinstance(target, ast.Name) and target.id not in expressions.locals:
                    raise SubsetError(f"`{target.id}` is not a local variable, nor declared `global`")
                place = expressions.place(target)
                old = self.frame.load(place)
                self.frame.store(operators.binary(self.frame, symbol, old, expressions.value(value)), place)
            case _:
                raise SubsetError("only a name can be annotated")

    def _return(self, value: ast.expr | None) -> None:
        if (value is None) != (self.result is None):
            raise SubsetError(f"this function returns {self.instance.result}")
        if value and self.result:
            with self.builder.statement():
                self.frame.store(self.expressions.value(value), self.result)
        self.builder.add(prog.JumpOp(prog.Jump.RETURN))

    def _kept(self, name: str, node: ast.expr) -> Place:
        """Evaluates an expression once, for several statements."""
        with self.builder.statement():
            value = self.expressions.value(node)
            place = self.frame.local(name, self.frame.natural_kind(value).widened)
            self.frame.store(value, place)
        return place

    def _branch(self, test: Callable[[], Value], body: Sequence[ast.stmt], otherwise: Callable[[], None]) -> None:
        """Where the test is known while compiling, the other branch is not even checked."""
        op = self.builder.add(prog.IfOp())
        with self.builder.inside(op.test):
            condition = test()
            self.builder.add(prog.YieldOp(self.frame.truth(condition)))
        if not isinstance(condition, Static) or condition.value:
            self._within(op.then, lambda: self.block(body))
        if not isinstance(condition, Static) or not condition.value:
            self._within(op.otherwise, otherwise)

    def _within(self, region: Region, build: Callable[[], None]) -> None:
        with self.builder.inside(region):
            build()

    def _cases(self, subject: Place, cases: Sequence[ast.match_case]) -> None:
        def matches(pattern: ast.pattern) -> Value:
            match pattern:
                case ast.MatchAs(None, None):
                    return Static(True)
                case ast.MatchValue(value):
                    wanted = self.expressions.value(value)
                    return operators.compare(self.frame, ast.Eq(), self.frame.load(subject), wanted)
                case ast.MatchOr([first, *others]):
                    rest = matches(ast.MatchOr(others) if others[1:] else others[0])
                    return operators.binary(self.frame, ast.BitOr(), matches(first), rest)
            raise SubsetError("a case matches constants, or `_`")

        if cases:
            case = cases[0]
            if case.guard:
                raise SubsetError("a case cannot have a guard")
            self._branch(lambda: matches(case.pattern), case.body, lambda: self._cases(subject, cases[1:]))

    def _loop(self, test: Callable[[], SSAValue], body: Callable[[], None]) -> None:
        self.loops.append(f"loop{len(self.loops)}")
        with self.builder.while_(test, self.loops[-1]):
            body()
        self.loops.pop()

    def _for(self, target: ast.expr, iterated: ast.expr, body: Sequence[ast.stmt]) -> None:
        """Runs over a `range`, whose step must be a constant, or over `bytes`."""
        frame, builder, text, step = self.frame, self.builder, None, 1
        match iterated:
            case ast.Call(ast.Name("range"), [*bounds]) if 1 <= len(bounds) <= 3:
                counter = self._kept("counter", bounds[0] if bounds[1:] else ast.Constant(0))
                end = self._kept("end", bounds[min(1, len(bounds) - 1)])
                given = self.expressions.value(bounds[2]) if bounds[2:] else Static(1)
                if not isinstance(given, Static) or not isinstance(given.value, int):
                    raise SubsetError("the step of a range must be a constant")
                step = given.value
            case _:
                counter, end = self._kept("counter", ast.Constant(0)), self._kept("text", iterated)
                text = end

        def goes_on() -> SSAValue:
            limit = Scalar(INT, frame.span(frame.load(text))[1]) if text else frame.load(end)
            return frame.scalar(operators.numeric(frame, "lt" if step > 0 else "gt", frame.load(counter), limit), BOOL)

        def iteration() -> None:
            with builder.statement():
                index = item = frame.load(counter)
                if text:
                    start = Scalar(kinds.STRING, frame.span(frame.load(text))[0])
                    item = frame.load(frame.place_at(frame.advanced(start, index).ssa, kinds.U8))
                self.expressions.assign(target, item)
                frame.store(operators.numeric(frame, "add", index, Static(step)), counter)
            self.block(body)

        self._loop(goes_on, iteration)

    def _with(self, manager: Place, body: Sequence[ast.stmt]) -> None:
        def call(name: str) -> None:
            with self.builder.statement():
                record = self.frame.load(manager)
                if (method := self.expressions.method(record, name)) is None:
                    raise SubsetError(f"{manager.kind} has no method `{name}`")
                calls.call_function(self.frame, method, [record])

        with self.builder.scope():
            call("__enter__")
            self._within(self.builder.add(prog.DeferOp()).body, lambda: call("__exit__"))
            self.block(body)
