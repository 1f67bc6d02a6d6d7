"""A layer of the lifter: expressions, with C's conversions and order of evaluation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.lifting.bundles import BundleLifter
from loopwright.frontends.cxx.lifting.checks import lift_check
from loopwright.frontends.cxx.lifting.memory import Rules, is_same_start
from loopwright.frontends.cxx.lifting.numbers import FUNCTIONS
from loopwright.frontends.cxx.lifting.objects import (
    AddressOf,
    Alias,
    Bundle,
    Cell,
    Frame,
    Lessons,
    Meaning,
    Origin,
    Outside,
    Place,
    Pointer,
    Register,
    Root,
    Row,
    Unliftable,
    Value,
)
from loopwright.frontends.cxx.lifting.tables import Tables
from loopwright.frontends.cxx.syntax.kinds import CType, is_integer
from loopwright.frontends.cxx.syntax.tree import CASTS, STEPS, VARIABLES, Kind, Node

_LITERALS = (Kind.INTEGER, Kind.REAL, Kind.CHARACTER, Kind.BOOLEAN)
_DESCRIPTIONS = {Kind.LAMBDA: "a lambda", Kind.NEW: "`new`", Kind.DELETE: "`delete`", Kind.THROW: "`throw`"}


@dataclass(frozen=True)
class Mention:
    """A variable's name in text that may be copied."""

    block: Block
    variable: SSAValue | None
    """None for an alias, which source output does not declare."""
    span: prog.Span


@dataclass(frozen=True)
class WideCounter(Cell):
    """A counter whose place is an `i64`, whatever its kind."""

    type_name: str = ""


class ExpressionLifter(BundleLifter):
    def __init__(
        self, procedure: prog.ProcedureOp, function: Node, statements: Sequence[Node], rules: Rules, lessons: Lessons
    ) -> None:
        super().__init__(procedure, function, statements, rules, lessons)
        self.mentions: list[Mention] = []
        self.casts: dict[int, str] = {}
        """The declared type of the wide counter that is named at each offset."""
        self.own_frame = self.frame
        self.tables = Tables(self.interface)

    @property
    def is_spelling(self) -> bool:
        return self.rules.keeps_text and self.frame is self.own_frame

    def call(self, node: Node) -> Meaning:
        raise NotImplementedError

    # The ways in

    def evaluate(self, node: Node) -> Meaning:
        stores = self.stores
        result = self.frame.bindings.get(node)
        meaning = self.read(result, node) if isinstance(result, Cell | Bundle) else self._evaluate(node)
        if self.stores == stores:
            self._spell(meaning, node)
        return meaning

    def value(self, node: Node) -> Value:
        stores = self.stores
        meaning = self.evaluate(node)
        return self.read(meaning, node, is_spelled=self.stores == stores)

    def read(self, meaning: Meaning, node: Node, is_spelled: bool = False) -> Value:
        """`is_spelled` says that the node's text is this read and nothing more."""
        if (
            isinstance(meaning, Cell)
            and self.tables.rows
            and (number := self.tables.number_at(meaning.place)) is not None
        ):
            return self.builder.constant(number, meaning.kind.content)
        value = super().read(meaning, node)
        if is_spelled and isinstance(meaning, Outside | Cell):
            self._spell(value, node)
        return self._as_declared(value, meaning) if isinstance(meaning, WideCounter) else value

    def _as_declared(self, counter: Value, meaning: WideCounter) -> SSAValue:
        assert isinstance(counter, SSAValue) and isinstance(counter.owner, Operation)
        load, kind = counter.owner, meaning.kind
        load.attributes["declared"] = kind.content
        narrow = self.numbers.convert(counter, kind.content)
        if isinstance(narrow.owner, prog.ApplyOp):
            narrow.owner.add_flags("exact")
        if (span := prog.span_of(load)) is not None:
            self.casts[span.start] = meaning.type_name
        return narrow

    def scalar(self, node: Node, kind: Attribute | None = None) -> SSAValue:
        """Its value in the IR, with its own type unless another is given."""
        if node.type.scalar is None and not node.type.is_record and not node.type.is_array:
            raise Unliftable(node, f"a value of type `{node.type.spelling}`")
        own = self.number(self.value(node), prog.ADDRESS if node.type.is_array else node.type.content, node)
        return own if kind is None else self.number(own, kind, node)

    def condition(self, node: Node) -> SSAValue:
        value = self.value(node)
        if isinstance(value, SSAValue) and value.type == i1:
            return value
        return self.numbers.truth(self.number(value, node.type.scalar or prog.ADDRESS, node))

    def _spell(self, meaning: Meaning, node: Node) -> None:
        """Gives the node's text to the op that stands for it, unless that has a narrower one."""
        value = meaning.place if isinstance(meaning, Cell) else meaning
        if isinstance(value, Pointer) and value.offset is None:
            value = value.start
        op = value.owner if self.is_spelling and isinstance(value, SSAValue) else None
        if not isinstance(op, Operation) or isinstance(op, prog.Declaration) or "span" in op.attributes:
            return
        is_converted = node.is_implicit and node.type.key != node.bare.type.key
        if is_converted or (isinstance(meaning, Pointer) and not isinstance(op, prog.LoadOp)):
            return
        span = _span_of_name(node.bare) if node.bare.kind == Kind.NAME else node.span
        if span is not None:
            prog.set_span(op, span)
            cxx.set_text(op, operator=None if node.bare.kind == Kind.NAME else _outer_operator(node))

    # Each kind of node

    def _evaluate(self, node: Node) -> Meaning:
        kind, children = node.kind, node.children
        if kind == Kind.PARENTHESES or (node.is_rewritten and not self.rules.keeps_text):
            return self.evaluate(children[0])
        if node.is_implicit or (kind in CASTS and children):
            return self._converted(children[-1], node)
        if kind in (Kind.CONDITIONAL, Kind.STATEMENTS) and node.type.is_void and lift_check(self, node):
            return self.builder.constant(0, i32)
        if kind in _LITERALS or kind == Kind.SIZEOF:
            return self._constant(node)
        if kind in (Kind.NULL_POINTER, Kind.GNU_NULL):
            return self.builder.constant(0, node.type.content)
        if kind == Kind.LIST and node.type.scalar is not None:
            return self.value(children[0]) if children else self.builder.constant(0, node.type.scalar)
        lift = {
            Kind.NAME: self._name,
            Kind.MEMBER: self._member,
            Kind.SUBSCRIPT: self._subscript,
            Kind.UNARY: self._unary,
            Kind.BINARY: self._binary,
            Kind.UPDATE: self._update,
            Kind.CONDITIONAL: self._conditional,
            Kind.CALL: self.call,
            Kind.THIS: lambda _: AddressOf(self.this(node)),
            Kind.STRING: lambda _: Outside(Root(node.spelling, node.type, Origin.SOLE), node.spelling, node.type),
        }.get(kind)  # type: ignore[call-overload]
        if lift is None:
            raise Unliftable(node, _DESCRIPTIONS.get(kind, "this kind of expression"))  # type: ignore[call-overload]
        meaning: Meaning = lift(node)
        return meaning

    def _constant(self, node: Node) -> SSAValue:
        if node.type.scalar is None or node.constant is None:
            raise Unliftable(node, f"this value of type `{node.type.spelling}`")
        if node.kind == Kind.SIZEOF:
            self._mention_all(node)
        return self.builder.constant(node.constant, node.type.scalar)

    def _mention_all(self, unevaluated: Node) -> None:
        for node in unevaluated.walk():
            if node.kind == Kind.NAME and node.referenced in self.frame.bindings:
                self._mention(node, None)

    def _mention(self, node: Node, variable: SSAValue | None) -> None:
        if self.is_spelling and (span := _span_of_name(node) or node.extent) is not None:
            self.mentions.append(Mention(self.expression_block, variable, span))

    def _converted(self, operand: Node, node: Node) -> Meaning:
        target = node.type
        if target.is_void:
            self.evaluate(operand)
            return self.builder.constant(0, i32)
        if target.is_record:
            meaning = self.evaluate(operand)
            if target.is_closure:
                return meaning
            if isinstance(meaning, Outside | Cell | Bundle | Row) and node.kind != Kind.REINTERPRET_CAST:
                return self.base_class(meaning, target, node)
            return self.number(self.read(meaning, node), target.content, node)
        # Only the user of a place can tell a load from the binding of a reference.
        if target.is_array or (target.key == operand.type.key and not operand.type.is_array):
            return self.evaluate(operand) if node.is_implicit or node.is_reference_cast else self.value(operand)
        if node.is_reference_cast or target.scalar is None:
            raise Unliftable(node, f"a conversion to `{target.spelling}`")
        if target.is_bool:
            return self.condition(operand)
        if operand.type.scalar is not None and not operand.type.is_pointer:
            return self.as_type(self.scalar(operand), target, node)
        value = self.value(operand)
        is_to_class = target.is_pointer and target.inner.is_record and operand.type.is_pointer
        if is_to_class and self.unit.is_cplusplus and operand.type.inner.is_record:
            if target.inner.key != operand.type.inner.key:
                return AddressOf(self.base_class(self.dereference(value, node), target.inner, node))
        return self.as_type(value, target, node)

    def _name(self, node: Node) -> Meaning:
        declaration = node.referenced
        bound = self.frame.bindings.get(declaration) if declaration else None
        is_unpacked = bound is not None or (declaration in self.frame.usage.unpacked and not self.rules.keeps_text)
        if declaration is None or not (declaration.kind in VARIABLES or is_unpacked):
            return self._constant(node)
        if isinstance(bound, Alias):
            self._mention(node, None)
            return self.copied(bound.meaning)
        if bound is not None:
            if isinstance(bound, Cell | Row):
                self._mention(node, bound.place if isinstance(bound, Cell) else bound.base)
            return bound
        return self._outside(declaration, node)

    def _outside(self, declaration: Node, node: Node) -> Meaning:
        kind = declaration.type
        if kind.is_const and kind.is_number and not kind.is_volatile and node.constant is not None:
            return self._constant(node)
        is_table = self.rules.may_guess and (kind.is_array or _is_subscripted(node))
        if is_table and (table := self.tables.row_of(declaration)) is not None:
            return table
        if declaration.is_static_storage and self.interface.is_inside(declaration):
            raise Unliftable(node, f"the static variable `{declaration.spelling}`")
        if self.rules.keeps_text and declaration.is_thread_local:
            raise Unliftable(node, f"the thread-local variable `{declaration.spelling}`")
        if self.frame.depth:
            text = self.interface.require_nameable(declaration, node)
        else:
            is_qualified = len(node.all_children) > len(node.children) or node.kind == Kind.MEMBER
            if is_qualified and node.span is None:
                raise Unliftable(node, "a qualified name in a macro")
            text = self.unit.text.code_in(node.span) if is_qualified and node.span else declaration.spelling
            if node.kind == Kind.MEMBER and any(each.referenced in self.frame.bindings for each in node.walk()):
                raise Unliftable(node, "a static member named through a variable of the nest")
        outside = self.interface.named(declaration, text)
        if (likely := self.rules.likely_value(declaration, self.own_frame.function)) is not None:
            self.guesses[declaration] = outside, likely
            return self.builder.constant(likely, kind.content)
        self.note_extents(declaration, outside)
        if outside.root.is_private and declaration in self.frame.usage.changes:
            self._mention(node, self.interface.scalar(outside))
        return outside

    def note_extents(self, declaration: Node, outside: Outside) -> None:
        """An extent is fixed where its array is declared."""
        kind = outside.kind
        rows = (kind.inner if kind.is_pointer else kind).levels[:-1]
        written = [each for each in declaration.children if each.is_expression and each is not declaration.initializer]
        first = 1 if kind.is_pointer else 0
        is_plain = not any(each.kind == Kind.TYPE_REFERENCE and each.type.is_array for each in declaration.all_children)
        for depth, row in enumerate(rows):
            if row.is_variable_array and row.key not in self.extents:
                position = len(rows) - 1 - depth
                extent = written[position] if is_plain and len(rows) <= len(written) <= len(rows) + first else None
                text = f"{outside.text}{'[0]' * (depth + first)}"
                self.extents[row.key] = partial(self._build_extent, outside, text, extent)

    def _build_extent(self, array: Outside, row: str, written: Node | None, builder: prog.Builder) -> SSAValue:
        if written is None or not self._still_holds(written):
            return builder.load(self.interface.derived(array, f"(sizeof {row} / sizeof {row}[0])", is_natural=True))
        position, frame = (self.builder.block, self.builder.next_op), self.frame
        self.builder.block, self.builder.next_op = builder.block, builder.next_op
        self.frame = Frame(self.own_frame.function)
        try:
            return self.numbers.convert(self.widening.subscript(self.scalar(written), is_guarded=False), i64)
        finally:
            (self.builder.block, self.builder.next_op), self.frame = position, frame

    def _still_holds(self, extent: Node) -> bool:
        """Whether the expression has the same value at the nest."""
        usage = self.own_frame.usage
        for node in extent.walk():
            variable = node.variable if node.kind == Kind.NAME else None
            if variable is not None and not (usage.is_fixed(variable) and usage.names[variable.spelling] == 1):
                return False
            is_simple = node.kind in (Kind.NAME, Kind.INTEGER, Kind.PARENTHESES) or node.is_implicit
            if not is_simple and not node.is_binary("+", "-", "*"):
                return False
        return True

    def this(self, node: Node) -> Outside | Cell | Bundle:
        this = self.copied(self.frame.this.meaning) if isinstance(self.frame.this, Alias) else self.frame.this
        if isinstance(this, Outside | Cell | Bundle):
            return this
        owner = self.own_frame.function.scope
        if self.frame.this is not None or owner is None or not owner.type.is_record:
            raise Unliftable(node, "a member of this object")
        return self.interface.this(owner.type)

    def object_of(self, member: Node) -> Meaning:
        """What is left of the `.` or `->`, as an object of the class that declares the member."""
        declaration = member.referenced
        assert declaration is not None and declaration.scope is not None
        if not member.children:
            record: Meaning = self.this(member)
        elif member.children[0].type.is_record:
            record = self.evaluate(member.children[0])
        else:
            record = self.follow(self.value(member.children[0]), member)
        return self.base_class(record, declaration.scope.type, member)

    def _member(self, node: Node) -> Meaning:
        declaration = node.referenced
        if declaration is None or declaration.kind != Kind.FIELD:
            if declaration is None or any(each.kind in (Kind.CALL, Kind.UNARY) for each in node.walk()):
                raise Unliftable(node, "this member")
            self._mention_all(node)
            return self._outside(declaration, node) if declaration.kind == Kind.VARIABLE else self._constant(node)
        return self.member(self.object_of(node), declaration, node)

    def _subscript(self, node: Node) -> Place:
        base, index = node.children if not node.children[0].type.is_number else reversed(node.children)
        if base.type.is_number:
            raise Unliftable(node, f"a subscript of a value of type `{node.children[0].type.spelling}`")
        pointer = self.value(base)
        reach = self.dereference if base.bare.type.is_array else self.follow
        return reach(self.advanced(pointer, self.index(index), node), node)

    def index(self, node: Node) -> SSAValue:
        value = self.scalar(node)
        return value if is_integer(value.type) else self.numbers.convert(value, i64)

    def _unary(self, node: Node) -> Meaning:
        operator, operand = node.operator, node.children[0]
        if operator in STEPS:
            place = self.evaluate(operand)
            old = self.read(place, operand)
            new = self.write(place, self._stepped(old, STEPS[operator], operand), operand)
            return old if operator.startswith("x") else new
        if operator == "&":
            return self.address_of(self.evaluate(operand), node)
        if operator == "*" and node.type.is_function:
            return self.value(operand)
        if operator == "*":
            return self.follow(self.value(operand), node)
        if operator == "!":
            return self.numbers.negation(self.condition(operand))
        if operator in ("+", "extension"):
            return self.value(operand)
        if operator not in ("-", "~"):
            raise Unliftable(node, "this operator")
        value = self.scalar(operand)
        return self.numbers.apply("neg", value) if operator == "-" else self.numbers.apply("xor", value, -1)

    def _stepped(self, old: Value, step: int, node: Node) -> Value:
        if not isinstance(old, SSAValue):
            return self.advanced(old, self.builder.constant(step), node)
        return self.numbers.apply("add" if step > 0 else "sub", self._promoted(old), 1)

    def _promoted(self, value: SSAValue) -> SSAValue:
        return self.numbers.convert(value, i32) if (prog.size_of(value.type) or 0) < 4 else value

    def _binary(self, node: Node) -> Meaning:
        operator, (left, right) = node.operator, node.children
        if operator == "=":
            value = self.value(right)
            return self.write(self.evaluate(left), value, left)
        if operator == ",":
            self.evaluate(left)
            return self.evaluate(right)
        if operator in ("&&", "||"):
            first, rest = self.condition(left), partial(self._conditional_value, partial(self.condition, right))
            known = partial(self.builder.constant, operator == "||", i1)
            return self.numbers.choose(first, i1, *((rest, known) if operator == "&&" else (known, rest)))
        if operator not in FUNCTIONS:
            raise Unliftable(node, f"the operator `{operator}`")
        if any(not each.type.is_number for each in (left, right)):
            return self._on_pointers(node, left, right)
        return self._arithmetic(FUNCTIONS[operator], self.scalar(left), self.scalar(right))

    def _arithmetic(self, function: str, left: SSAValue, right: SSAValue) -> SSAValue:
        left = self._promoted(left)
        right = self.numbers.convert(right, left.type)
        if function in prog.COMPARISONS and is_integer(left.type):
            if self.widening.are_worth_widening(left, right):
                widen = self.widening.with_same_bits if function in ("eq", "ne") else self.widening.exact
                wide = [widen(each, may_test=False) for each in (left, right)]
                if wide[0] is not None and wide[1] is not None:
                    left, right = wide[0], wide[1]
        return self.numbers.apply(function, left, right)

    def _on_pointers(self, node: Node, left: Node, right: Node) -> Value:
        if node.operator == "+" and left.type.is_number:
            left, right = right, left
        if node.operator in ("+", "-") and right.type.is_number:
            return self.advanced(self.value(left), self.index(right), node, backwards=node.operator == "-")
        stores, values = self.stores, [self.value(left), self.value(right)]
        one, other = values
        if isinstance(one, Pointer) and isinstance(other, Pointer) and self.stores == stores:
            if is_same_start(one.start, other.start) and not self.rules.keeps_text:
                return self.numbers.apply(FUNCTIONS[node.operator], self.offset_of(one), self.offset_of(other))
        first, second = (self.number(each, i64, node) for each in values)
        result = self.numbers.apply(FUNCTIONS[node.operator], first, second)
        if node.operator != "-":
            return result
        pointee = values[0].pointee if isinstance(values[0], Pointer) else left.type.inner
        return self.numbers.apply("div", result, self.size_of(pointee, node))

    def _update(self, node: Node) -> Value:
        target, change = node.children
        function = FUNCTIONS[node.operator[:-1]]
        amount = self.scalar(change)
        place = self.evaluate(target)
        old = self.read(place, target)
        if not isinstance(old, SSAValue):
            steps = amount if is_integer(amount.type) else self.numbers.convert(amount, i64)
            return self.write(place, self.advanced(old, steps, node, backwards=function == "sub"), target)
        if _is_modular(function, old, amount):
            return self.write(
                place, self.numbers.wrapping(function, old, self.numbers.convert(amount, old.type)), target
            )
        # clang has converted the right side to the type that the operation is done in.
        left = old if function in ("shl", "shr") else self.number(old, amount.type, node)
        return self.write(place, self._arithmetic(function, left, amount), target)

    def _conditional_value(self, build: Callable[[], SSAValue]) -> SSAValue:
        with self.conditionally():
            return build()

    def _conditional(self, node: Node) -> Value:
        test, then, otherwise = node.children
        return self.choice(
            self.condition(test), node.type, partial(self.value, then), partial(self.value, otherwise), node
        )

    def choice(
        self, test: SSAValue, kind: CType, then: Callable[[], Value], otherwise: Callable[[], Value], node: Node
    ) -> Value:
        if self.is_bundle(kind) and self.part_kinds(kind):
            return self._choice_of_parts(test, kind, then, otherwise, node)
        is_pointer = kind.is_pointer or kind.is_array
        content = prog.ADDRESS if is_pointer else i1 if kind.is_bool else kind.scalar
        if content is None:
            raise Unliftable(node, f"a choice between values of type `{kind.spelling}`")

        def arm(build: Callable[[], Value]) -> SSAValue:
            with self.conditionally():
                value = self.number(build(), kind.scalar or prog.ADDRESS, node)
                return self.numbers.truth(value) if content == i1 else value

        chosen = self.numbers.choose(test, content, partial(arm, then), partial(arm, otherwise))
        return Pointer(chosen, kind.inner) if is_pointer else chosen

    def _choice_of_parts(
        self, test: SSAValue, kind: CType, then: Callable[[], Value], otherwise: Callable[[], Value], node: Node
    ) -> Bundle:
        """Each scalar is chosen by itself, so the branches are lifted many times, and must store nothing."""
        numbers, stores = count(), self.stores

        def part(build: Callable[[], Value], number: int) -> Value:
            whole = build()
            if prog.integer_value(test) is not None and self.stores != stores:
                raise Unliftable(node, "a choice with side effects")
            if not isinstance(whole, Bundle) or any(isinstance(op, prog.StoreOp) for op in self.builder.block.walk()):
                raise Unliftable(node, f"a choice between values of type `{kind.spelling}`")
            return self.read(whole.scalars[number], node)

        def chosen(scalar: CType) -> Register:
            number = next(numbers)
            value = self.choice(test, scalar, partial(part, then, number), partial(part, otherwise, number), node)
            return Register(scalar, self.as_type(value, scalar, node), None)  # A store must not go to this copy.

        return self.new_bundle(kind, chosen, None)


def _is_modular(function: str, old: SSAValue, amount: SSAValue) -> bool:
    """Whether an update that C does in another type gives the same bits in the variable's own, as a plain reduction."""
    if old.type == amount.type or not is_integer(old.type) or not is_integer(amount.type):
        return False
    return function in ("add", "sub", "mul", "and", "or", "xor")


def _is_subscripted(name: Node) -> bool:
    user = next((each for each in name.ancestors() if not each.is_implicit), name)
    return user.kind == Kind.CALL and user.spelling == "operator[]"


def _span_of_name(name: Node) -> prog.Span | None:
    return name.span or (None if name.all_children else name.name_span)


def _outer_operator(node: Node) -> str | None:
    while node.is_implicit:
        node = node.children[0]
    if node.kind in (Kind.UNARY, Kind.CAST, Kind.SIZEOF):
        return "unary"
    if node.kind == Kind.CALL and node.spelling.startswith("operator") and node.spelling[-1] not in ")]":
        return "?"
    return "?" if node.kind == Kind.CONDITIONAL else node.operator or None
