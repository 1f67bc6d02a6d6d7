"""Writes the standard ops of one function. It folds what is known, and never computes a value twice."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

from xdsl.dialects import arith, llvm
from xdsl.dialects.builtin import (
    AnyFloat,
    FloatAttr,
    IntegerType,
    LocationAttr,
    StringAttr,
    SymbolRefAttr,
    VectorType,
    f64,
    f128,
    i1,
    i8,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from loopwright.dialects.amendments import ON_VECTORS
from loopwright.lowering.standard.creation import CLASSES, UNIT, Properties, append, number, number_list
from loopwright.lowering.standard.forms import POINTER, Parts, bytes_type, with_lane

Index = int | SSAValue
"""An `i64`, which is a Python number while it is known."""
Truth = bool | SSAValue

NO_OVERFLOW = {"overflowFlags": arith.IntegerOverflowAttr([arith.IntegerOverflowFlag.NSW])}
_BYTE_OFFSET = {"elem_type": i8, "rawConstantIndices": number_list(llvm.GEP_USE_SSA_VAL), "noWrapFlags": number(0, i32)}
_INSIDE_OFFSET = {**_BYTE_OFFSET, "inbounds": UNIT}
_INTEGER_TESTS = {name: {"predicate": number(code)} for code, name in enumerate(arith.CMPI_COMPARISON_OPERATIONS)}
_REAL_TESTS = {name: {"predicate": number(code)} for code, name in enumerate(arith.CMPF_COMPARISON_OPERATIONS)}
_ADDRESS_TESTS = {"eq": "eq", "ne": "ne", "lt": "ult", "le": "ule", "gt": "ugt", "ge": "uge"}


@lru_cache(maxsize=4096)
def _text(text: str) -> StringAttr:
    return StringAttr(text)


class Code:
    def __init__(self, parameters: Sequence[Attribute], location: LocationAttr) -> None:
        self.entry = Block(arg_types=parameters)
        """Holds constants and stack slots, which every other block may then use."""
        self.start = self.block = Block()
        self.region = Region([self.entry, self.start])
        self.location = self.own_location = location
        self.known: dict[Hashable, Parts] = {}
        """What has been computed on every path to this point, oldest first."""
        self.loaded: dict[Hashable, SSAValue] = {}
        """What has been read since memory last changed."""
        self.constants: dict[Hashable, SSAValue] = {}
        self.symbols: dict[SSAValue, tuple[str, int]] = {}
        self.own_tree: str | None = None
        """The first step in the paths of a function that tells its variables apart."""
        self.disjoint: str | None = None
        """Names the construct being lowered, if a test has shown that its variables do not overlap."""

    def finish(self) -> Region:
        self.block = self.entry
        self.location = self.own_location
        self.jump(self.start)
        return self.region

    # Ops

    def emit(
        self,
        name: str,
        operands: Sequence[SSAValue] = (),
        results: Sequence[Attribute] = (),
        properties: Properties | None = None,
    ) -> Operation:
        return append(self.block, CLASSES[name], operands, results, properties, self.location)

    def pure(self, name: str, operands: Parts, kind: Attribute, properties: Properties | None = None) -> SSAValue:
        key = (name, operands, id(kind), *map(id, properties.values())) if properties else (name, operands, id(kind))
        found = self.known.get(key)
        if found is None:
            chosen = ON_VECTORS.get(name) if isinstance(kind, VectorType) else None
            op = append(self.block, chosen or CLASSES[name], operands, (kind,), properties, self.location)
            found = self.known[key] = op.results
        return found[0]

    def intrinsic(self, name: str, operands: Sequence[SSAValue], *results: Attribute) -> Operation:
        properties = {"intrin": _text(f"llvm.{name}"), "operandSegmentSizes": number_list(len(operands), 0)}
        return self.emit("llvm.call_intrinsic", operands, results, properties)

    def at_entry(self, name: str, kind: Attribute, properties: Properties | None = None, *values: SSAValue) -> SSAValue:
        return append(self.entry, CLASSES[name], values, (kind,), properties, self.own_location).results[0]

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Code that does not run on every path to what follows it."""
        mark = len(self.known)
        self.loaded.clear()
        yield
        self.forget(mark)

    def forget(self, mark: int) -> None:
        for _ in range(len(self.known) - mark):
            self.known.popitem()
        self.loaded.clear()

    # Constants

    def constant(self, value: int | float, kind: Attribute = i64) -> SSAValue:
        key = (value if type(value) is int else repr(value), id(kind))
        found = self.constants.get(key)
        if found is not None:
            return found
        if isinstance(kind, VectorType):
            found = self.at_entry("vector.broadcast", kind, None, self.constant(value, kind.element_type))
        elif isinstance(kind, IntegerType):
            found = self.at_entry("arith.constant", kind, {"value": number(int(value), kind)})
        elif kind is f128:
            found = self.at_entry("arith.extf", kind, None, self.constant(value, f64))
        elif isinstance(kind, AnyFloat):
            found = self.at_entry("arith.constant", kind, {"value": FloatAttr(float(value), kind)})
        else:
            found = self.at_entry("llvm.mlir.zero", kind)
        self.constants[key] = found
        return found

    @property
    def null(self) -> SSAValue:
        return self.constant(0, POINTER)

    def address_of(self, symbol: str, offset: int = 0) -> SSAValue:
        found = self.constants.get((symbol, offset))
        if found is not None:
            return found
        if offset:
            operands = self.address_of(symbol), self.constant(offset)
            found = self.at_entry("llvm.getelementptr", POINTER, _BYTE_OFFSET, *operands)
        else:
            found = self.at_entry("llvm.mlir.addressof", POINTER, {"global_name": SymbolRefAttr(symbol)})
        self.constants[symbol, offset] = found
        self.symbols[found] = (symbol, offset)
        return found

    def word(self, index: Index) -> SSAValue:
        return self.constant(index) if isinstance(index, int) else index

    def condition(self, truth: Truth) -> SSAValue:
        return self.constant(int(truth), i1) if isinstance(truth, bool) else truth

    # Arithmetic on indices

    def add(self, left: Index, right: Index) -> Index:
        if isinstance(left, int):
            if isinstance(right, int):
                return left + right
            left, right = right, left
        return left if right == 0 else self.pure("arith.addi", (left, self.word(right)), i64, NO_OVERFLOW)

    def subtract(self, left: Index, right: Index) -> Index:
        if isinstance(right, int):
            return self.add(left, -right)
        return 0 if left is right else self.pure("arith.subi", (self.word(left), right), i64, NO_OVERFLOW)

    def multiply(self, left: Index, right: Index) -> Index:
        if isinstance(left, int):
            if isinstance(right, int):
                return left * right
            left, right = right, left
        if right == 0 or right == 1:
            return right and left
        return self.pure("arith.muli", (left, self.word(right)), i64, NO_OVERFLOW)

    def divide(self, left: Index, right: Index) -> Index:
        """Towards zero."""
        if right == 1 or right == -1:
            return self.multiply(left, right)
        if isinstance(left, int) and isinstance(right, int) and right:
            return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return self.pure("arith.divsi", (self.word(left), self.word(right)), i64)

    def maximum(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return max(left, right)
        return self.pure("arith.maxsi", (self.word(left), self.word(right)), i64)

    def count(self, first: Index, last: Index, step: Index = 1) -> Index:
        """How many values `first:last:step` has."""
        return self.maximum(self.divide(self.add(last, self.subtract(step, first)), step), 0)

    # Conditions

    def test(self, relation: str, left: Index, right: Index) -> Truth:
        """A signed `eq`, `ne`, `lt`, `le`, `gt` or `ge`."""
        if isinstance(left, int) and isinstance(right, int):
            return bool(getattr(operator, relation)(left, right))
        if left is right:
            return relation in ("eq", "le", "ge")
        return self.compare(relation if relation in ("eq", "ne") else f"s{relation}", self.word(left), self.word(right))

    def compare(self, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        return self.pure("arith.cmpi", (left, right), with_lane(left.type, i1), _INTEGER_TESTS[predicate])

    def compare_reals(self, predicate: str, left: SSAValue, right: SSAValue) -> SSAValue:
        return self.pure("arith.cmpf", (left, right), with_lane(left.type, i1), _REAL_TESTS[predicate])

    def compare_addresses(self, relation: str, left: SSAValue, right: SSAValue) -> SSAValue:
        return self.pure("llvm.icmp", (left, right), i1, _INTEGER_TESTS[_ADDRESS_TESTS[relation]])

    def is_null(self, address: SSAValue) -> SSAValue:
        return self.compare_addresses("eq", address, self.null)

    def is_set(self, address: SSAValue) -> SSAValue:
        return self.compare_addresses("ne", address, self.null)

    def both(self, left: Truth, right: Truth) -> Truth:
        if isinstance(left, bool):
            return left and right
        return right and left if isinstance(right, bool) else self.pure("arith.andi", (left, right), left.type)

    def either(self, left: Truth, right: Truth) -> Truth:
        if isinstance(left, bool):
            return left or right
        return right or left if isinstance(right, bool) else self.pure("arith.ori", (left, right), left.type)

    def select(self, condition: SSAValue, chosen: SSAValue, other: SSAValue) -> SSAValue:
        return chosen if chosen is other else self.pure("arith.select", (condition, chosen, other), chosen.type)

    # Memory

    def slot(self, size: int, alignment: int = 8) -> SSAValue:
        properties = {"elem_type": bytes_type(max(size, 1)), "alignment": number(alignment)}
        return self.at_entry("llvm.alloca", POINTER, properties, self.constant(1))

    def offset(self, address: SSAValue, offset: Index, inside: bool = True) -> SSAValue:
        """`inside` promises that the result is within the same object."""
        if offset == 0:
            return address
        kind = POINTER if isinstance(offset, int) else with_lane(offset.type, POINTER)
        properties = _INSIDE_OFFSET if inside else _BYTE_OFFSET
        return self.pure("llvm.getelementptr", (address, self.word(offset)), kind, properties)

    def load(self, address: SSAValue, kind: Attribute, alignment: int = 8, owner: str | None = None) -> SSAValue:
        key = (address, id(kind))
        found = self.loaded.get(key)
        if found is None:
            op = self.emit("llvm.load", (address,), (kind,), {"alignment": number(alignment)})
            found = op.results[0]
            self.mark_owner(op, owner)
            if owner != VOLATILE:
                self.loaded[key] = found
        return found

    def store(self, value: SSAValue, address: SSAValue, alignment: int = 8, owner: str | None = None) -> Operation:
        op = self.emit("llvm.store", (value, address), (), {"alignment": number(alignment)})
        self.mark_owner(op, owner)
        self.loaded.clear()
        return op

    def copy(self, target: SSAValue, source: SSAValue, size: Index, may_overlap: bool = False) -> None:
        self.intrinsic("memmove" if may_overlap else "memcpy", (target, source, self.word(size), self.condition(False)))
        self.loaded.clear()

    def clear(self, address: SSAValue, size: Index, owner: str | None = None) -> None:
        op = self.intrinsic("memset", (address, self.constant(0, i8), self.word(size), self.condition(False)))
        self.mark_owner(op, owner)
        self.loaded.clear()

    def mark_owner(self, access: Operation, owner: str | None) -> None:
        """An owner is a path, and after a bar the variable if it is known.

        Accesses whose paths start alike overlap only if one path begins with the other.
        """
        if owner == VOLATILE:
            access.attributes["volatile"] = UNIT
        elif owner:
            path, _, variable = owner.partition("|")
            path = f"{self.own_tree}/{path}" if self.own_tree else f"any/{path.partition('/')[0]}"
            access.attributes["owner"] = _text(path)
            if self.disjoint and variable:
                access.attributes["apart"] = _text(f"{self.disjoint}|{variable}")

    # Control

    def begin(self, block: Block) -> None:
        self.region.add_block(block)
        self.block = block
        self.loaded.clear()

    def jump(self, target: Block, values: Sequence[SSAValue] = ()) -> Operation:
        op = self.emit("cf.br", values)
        op.successors = (target,)
        return op

    def fork(self, condition: SSAValue, taken: Block, other: Block, unlikely: bool = False) -> None:
        op = self.emit("cf.cond_br", (condition,), (), {"operandSegmentSizes": number_list(1, 0, 0)})
        op.successors = (taken, other)
        if unlikely:
            op.attributes["unlikely"] = UNIT

    def nested(self, body: Callable[[Parts], Parts | None], ending: str, *arguments: Attribute) -> Region:
        """A region of one block, which yields what `body` gives."""
        outside, block = self.block, Block(arg_types=arguments)
        self.block = block
        with self.scope():
            self.emit(ending, body(block.args) or ())
        self.block = outside
        return Region(block)

    def choose(
        self,
        condition: SSAValue,
        then: Callable[[], Parts | None],
        otherwise: Callable[[], Parts | None] | None = None,
        *,
        jumps: bool = False,
        unlikely: bool = False,
    ) -> Parts:
        """What one of two branches gives. Only with `jumps` may they begin blocks of their own."""
        if jumps:
            return self._choose_by_jumping(condition, then, otherwise, unlikely)
        first = self.nested(lambda _: then(), "scf.yield")
        second = self.nested(lambda _: otherwise(), "scf.yield") if otherwise else Region()
        assert first.block.last_op is not None
        op = self.emit("scf.if", (condition,), first.block.last_op.operand_types)
        op.add_region(first)
        op.add_region(second)
        if unlikely:
            op.attributes["unlikely"] = UNIT
        return op.results

    def _choose_by_jumping(
        self,
        condition: SSAValue,
        then: Callable[[], Parts | None],
        otherwise: Callable[[], Parts | None] | None,
        unlikely: bool,
    ) -> Parts:
        join = Block()
        branches = [(Block(), branch) for branch in (then, otherwise) if branch]
        self.fork(condition, branches[0][0], branches[1][0] if otherwise else join, unlikely)
        for block, branch in branches:
            self.begin(block)
            with self.scope():
                values = branch() or ()
            self.jump(join, values)
        for index, value in enumerate(values):
            join.insert_arg(value.type, index)
        self.begin(join)
        return join.args

    def repeat(self, times: SSAValue, initial: Parts, step: Callable[[Parts], Parts]) -> Parts:
        """Applies `step` to the values that many times."""
        kinds = [value.type for value in initial]
        body = self.nested(lambda arguments: step(arguments[1:]), "scf.yield", times.type, *kinds)
        op = self.emit("scf.for", (self.constant(0, times.type), times, self.constant(1, times.type), *initial), kinds)
        op.add_region(body)
        return op.results


VOLATILE = "volatile"
"""The owner of memory that may change at any time."""
