"""Expressions: what each gives, and the places that they name."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence
from types import FunctionType, ModuleType

from loopwright.frontends.python import calls, kinds, native, operators, primitives
from loopwright.frontends.python.kinds import BOOL, BYTES, INT, SubsetError
from loopwright.frontends.python.program import Module
from loopwright.frontends.python.values import Frame, Grouped, Place, Scalar, Static, Value


class Expressions:
    def __init__(self, frame: Frame, module: Module) -> None:
        self.frame = frame
        self.module = module
        self.locals: dict[str, Place | Static] = {}

    def value(self, node: ast.expr) -> Value:
        return self._loaded(self.meaning(node))

    def place(self, node: ast.expr) -> Place:
        found = self.meaning(node)
        if not isinstance(found, Place):
            raise SubsetError(f"`{ast.unparse(node)}` is not a variable, a field or an element")
        return found

    def condition(self, node: ast.expr) -> Value:
        """Here `and` and `or` may join operands of different types."""
        value = self._joined(node.op, node.values, True) if isinstance(node, ast.BoolOp) else self.value(node)
        return value if isinstance(value, Static) else Scalar(BOOL, self.frame.truth(value))

    def _loaded(self, found: Value | Place) -> Value:
        return self.frame.load(found) if isinstance(found, Place) else found

    def meaning(self, node: ast.expr) -> Value | Place:
        frame = self.frame
        match node:
            case ast.Constant(value):
                return Static(value)
            case ast.Name(name):
                return self.locals.get(name) or self._module_member(self.module, name)
            case ast.Attribute(base, name):
                return self._attribute(self.value(base), name)
            case ast.Subscript(base, ast.Slice(lower, upper, None)):
                return self._slice(self.value(base), lower, upper)
            case ast.Subscript(base, index):
                return self._element(self.value(base), self.value(index))
            case ast.BinOp(left, symbol, right):
                return operators.binary(frame, symbol, self.value(left), self.value(right))
            case ast.UnaryOp(symbol, operand):
                evaluate = self.condition if isinstance(symbol, ast.Not) else self.value
                return operators.unary(frame, symbol, evaluate(operand))
            case ast.BoolOp(symbol, operands):
                return self._joined(symbol, operands, False)
            case ast.Compare(left, symbols, others):
                return self._chain(self.value(left), symbols, others)
            case ast.IfExp(test, body, otherwise):
                if isinstance(chosen := self.condition(test), Static):
                    return self.value(body if chosen.value else otherwise)
                return operators.choose(
                    frame, frame.truth(chosen), lambda: self.value(body), lambda: self.value(otherwise)
                )
            case ast.Tuple(elements):
                items = [self.value(each) for each in elements]
                known = [each.value for each in items if isinstance(each, Static)]
                return Static(tuple(known)) if len(known) == len(items) else frame.group(items)
            case ast.NamedExpr(target, assigned):
                self.assign(target, self.value(assigned))
                return self.meaning(target)
            case ast.Call():
                return self._call(node)
        raise SubsetError(f"`{ast.unparse(node)}` is not in the subset")

    def assign(self, target: ast.expr, value: Value) -> None:
        if isinstance(target, ast.Tuple):
            group = self.frame.computed(value)
            if not isinstance(group, Grouped) or group.kind == BYTES or len(group.items) != len(target.elts):
                raise SubsetError(f"expected a tuple of {len(target.elts)} values")
            for each, item in zip(target.elts, group.items, strict=True):
                self.assign(each, item)
        elif not isinstance(target, ast.Name):
            self.frame.store(value, self.place(target))
        elif target.id != "_":
            if target.id not in self.locals:
                self.locals[target.id] = self.frame.local(target.id, self.frame.natural_kind(value).widened)
            self.frame.store(value, self.place(target))

    def _module_member(self, module: Module, name: str) -> Static | Place:
        if variable := module.variable(name):
            return self.frame.global_place(variable)
        scope = module.namespace if name in module.namespace else vars(builtins)
        if name not in scope:
            raise SubsetError(f"`{name}` is not defined")
        if name.islower() and not callable(scope[name]) and not isinstance(scope[name], ModuleType):
            raise SubsetError(f"reach another module's variable as `module.{name}`")
        return Static(scope[name])

    def _attribute(self, base: Value, name: str) -> Value | Place:
        if isinstance(base, Static) and hasattr(base.value, name):
            if isinstance(base.value, ModuleType) and base.value.__name__.startswith("loopwright."):
                return self._module_member(self.frame.program.module(vars(base.value)), name)
            return Static(getattr(base.value, name))
        if isinstance(base, Scalar) and isinstance(base.kind, kinds.Reference):
            record = base.kind.record
            if field := kinds.layout_of(record).fields.get(name):
                return self.frame.part(self.frame.place_at(base.ssa, kinds.Struct(record)), name, *field)
            if isinstance(member := getattr(record, name, None), property) and isinstance(member.fget, FunctionType):
                return calls.call_function(self.frame, member.fget, [base])
        raise SubsetError(f"{self.frame.natural_kind(base)} has no field `{name}`")

    def _element(self, base: Value, index: Value) -> Value | Place:
        if isinstance(base, Static) and isinstance(index, Static) and hasattr(base.value, "__getitem__"):
            return Static(base.value[index.value])
        if isinstance(base, Static) and isinstance(base.value, type) and isinstance(index, Static):
            return Static(base.value.__class_getitem__(index.value))  # type: ignore[attr-defined]
        indexed = self.frame.computed(base)
        if isinstance(indexed, Grouped):
            if indexed.kind != BYTES and isinstance(index, Static) and isinstance(index.value, int):
                return indexed.items[index.value]
            _refuse_negative(index)
            indexed = Scalar(kinds.STRING, self.frame.span(indexed)[0])
        if not isinstance(indexed.kind, kinds.Pointer) or indexed.kind.target is None:
            raise SubsetError(f"{indexed.kind} has no elements")
        return self.frame.place_at(self.frame.advanced(indexed, index).ssa, indexed.kind.target)

    def _slice(self, base: Value, lower: ast.expr | None, upper: ast.expr | None) -> Value:
        """Unlike Python's, the bounds must lie within the text."""
        start, length = self.frame.span(base)
        first = self.value(lower) if lower else Static(0)
        end = self.value(upper) if upper else Scalar(INT, length)
        _refuse_negative(first, end)
        count = self.frame.scalar(operators.binary(self.frame, ast.Sub(), end, first), INT)
        return self.frame.view(self.frame.advanced(Scalar(kinds.STRING, start), first).ssa, count)

    def _joined(self, symbol: ast.boolop, operands: Sequence[ast.expr], is_condition: bool) -> Value:
        first = self.condition(operands[0]) if is_condition else self.value(operands[0])
        if len(operands) == 1:
            return first
        is_and = isinstance(symbol, ast.And)
        branches = [lambda: self._joined(symbol, operands[1:], is_condition), lambda: first]
        if isinstance(first, Static):
            return branches[bool(first.value) != is_and]()
        return operators.choose(self.frame, self.frame.truth(first), *(branches if is_and else branches[::-1]))

    def _chain(self, left: Value, symbols: Sequence[ast.cmpop], others: Sequence[ast.expr]) -> Value:
        right = self.value(others[0])
        holds = operators.compare(self.frame, symbols[0], left, right)
        if len(symbols) == 1:
            return holds
        branches = lambda: self._chain(right, symbols[1:], others[1:]), lambda: Static(False)
        return operators.choose(self.frame, self.frame.truth(holds), *branches)

    def _call(self, node: ast.Call) -> Value:
        receiver: list[Value] = []
        if not isinstance(node.func, ast.Attribute):
            callee = self.value(node.func)
        else:
            base, name = self.value(node.func.value), node.func.attr
            if name in primitives.POINTER_METHODS and self._is_pointer(base):
                return primitives.POINTER_METHODS[name](self.frame, base, *map(self.value, node.args))
            method = self.method(base, name)
            callee, receiver = (Static(method), [base]) if method else (self._loaded(self._attribute(base, name)), [])
        if callee == Static(native.address_of) and len(node.args) == 1:
            return self._address_of(node.args[0])
        arguments = [*receiver, *map(self.value, node.args)]
        keywords = {keyword.arg or "**": self.value(keyword.value) for keyword in node.keywords}
        if isinstance(callee, Scalar) and not keywords:
            return calls.call_through(self.frame, callee, arguments)
        return self._call_known(callee.value if isinstance(callee, Static) else None, arguments, keywords)

    def _is_pointer(self, value: Value) -> bool:
        if isinstance(value, Static):
            return isinstance(value.value, str | native.Buffer | native.Pointer)
        return isinstance(value.kind, kinds.Pointer)

    def method(self, base: Value, name: str) -> FunctionType | None:
        if not isinstance(base, Scalar) or not isinstance(base.kind, kinds.Reference):
            return None
        member = getattr(base.kind.record, name, None)
        return member if isinstance(member, FunctionType) else None

    def _call_known(self, callee: object, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        known = [each.value for each in arguments if isinstance(each, Static)]
        if callable(callee) and callee in primitives.FOLDED and len(known) == len(arguments):
            return Static(callee(*known))
        if callee in primitives.PRIMITIVES:
            if isinstance(callee, FunctionType):
                arguments = list(calls.bind(callee, arguments, keywords)[0].values())
            return primitives.PRIMITIVES[callee](self.frame, *arguments)
        if isinstance(callee, FunctionType):
            return calls.call_function(self.frame, callee, arguments, keywords)
        if isinstance(callee, type) and not keywords:
            return primitives.construct(self.frame, callee, *arguments)
        raise SubsetError(f"`{getattr(callee, '__name__', 'this')}` cannot be called in the subset")

    def _address_of(self, node: ast.expr) -> Value:
        found = self.meaning(node)
        if isinstance(found, Place) and not isinstance(found.kind, kinds.Reference):
            return Scalar(kinds.Pointer(found.kind), self.frame.address(found))
        record = self._loaded(found)
        if not isinstance(record, Scalar) or not isinstance(record.kind, kinds.Reference):
            raise SubsetError(f"`{ast.unparse(node)}` has no address")
        return Scalar(kinds.Pointer(kinds.Struct(record.kind.record)), record.ssa)


def _refuse_negative(*indices: Value) -> None:
    if any(isinstance(each, Static) and isinstance(each.value, int) and each.value < 0 for each in indices):
        raise SubsetError("indices do not count from the end in the subset")
