"""The variables through which a nest reaches what lives outside it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import i8, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import cxx, prog
from loopwright.frontends.cxx.lifting.objects import Lessons, Origin, Outside, Root, Unliftable
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import Usage

_POINTEE = re.compile(r"\(\*([\w.]+(?:->[\w.]+)*)\)")


@dataclass
class Argument:
    variable: prog.VariableOp
    outside: Outside
    """The object that it is; or, for an array behind a pointer, the one that holds the pointer."""
    origin: Origin
    is_behind: bool = False
    is_derived: bool = False
    """It is computed from `outside` before the nest begins."""
    is_natural: bool = False
    """It is known not to be negative."""

    @property
    def array_name(self) -> Node | None:
        """The variable that it is, or that points into it, if it is an array."""
        declaration, kind = self.outside.root.declaration, self.outside.kind
        is_whole = declaration is not None and declaration.type is kind and (kind.is_array or self.is_behind)
        return declaration if is_whole and isinstance(self.variable.content, prog.ArrayType) else None


class Interface:
    def __init__(self, procedure: prog.ProcedureOp, usage: Usage, statements: Sequence[Node], lessons: Lessons) -> None:
        self.procedure = procedure
        self.usage = usage
        self.statements = statements
        self.lessons = lessons
        self.arguments: dict[SSAValue, Argument] = {}
        self.assumed: dict[object, Outside] = {}
        """The outside objects that are taken not to change in the nest."""
        self.vectors: set[object] = set()
        """The keys of those of them that are vectors."""
        self.flat: set[SSAValue] = set()
        """The arrays of several dimensions that have one subscript here."""
        self._named: dict[Node, Outside] = {}
        self._top: set[Operation] = set()
        self._made: dict[object, SSAValue] = {}
        self._last: prog.VariableOp | None = None
        self._is_in_lambda = any(each.kind == Kind.LAMBDA for each in statements[0].ancestors())
        self._is_cplusplus = usage.function.unit.is_cplusplus

    # Roots

    def named(self, declaration: Node, text: str) -> Outside:
        kind = declaration.type
        is_local = declaration in self.usage.declared and not declaration.is_static_storage
        is_unpacked = declaration in self.usage.unpacked
        if self._is_in_lambda or kind.is_reference or is_unpacked:
            is_given = declaration.kind == Kind.PARAMETER and not self._is_in_lambda
            origin = Origin.PARAMETER if is_given else Origin.UNKNOWN
        else:
            origin = Origin.LOCAL if is_local else Origin.GLOBAL
        is_private = (
            kind.scalar is not None and not is_unpacked and (self.usage.is_private(declaration) or kind.is_const)
        )
        root = Root(text, kind.referent, origin, declaration, is_private)
        # One variable may be named in several ways.
        return self._named.setdefault(declaration.canonical, Outside(root, text, kind.referent))

    def this(self, kind: CType) -> Outside:
        return Outside(
            Root("(*this)", kind, Origin.UNKNOWN if self._is_in_lambda else Origin.PARAMETER), "(*this)", kind
        )

    def pointee(self, pointer: Outside) -> Outside:
        text = f"(*{self.lvalue(pointer)})"
        root = Root(text, pointer.kind.inner, self._origin_behind(pointer), pointer=pointer)
        return Outside(root, text if pointer.text else None, pointer.kind.inner)

    def _origin_behind(self, pointer: Outside) -> Origin:
        declaration = pointer.root.declaration
        if declaration is None or not pointer.kind.is_pointer or pointer.member or declaration.type.is_reference:
            return Origin.UNKNOWN
        if self._is_in_lambda or not self.usage.is_fixed(declaration):
            return Origin.UNKNOWN
        if declaration.type.is_restrict or (
            declaration.kind == Kind.VARIABLE and allocation_in(declaration.initializer)
        ):
            return Origin.UNIQUE if declaration in self.usage.copied else Origin.SOLE
        return Origin.PARAMETER if declaration.kind == Kind.PARAMETER else Origin.UNKNOWN

    def assume_fixed(self, outside: Outside) -> bool:
        """Takes it that the nest does not change this object, unless an earlier attempt found otherwise."""
        if outside.key in self.lessons.varying:
            return False
        self.assumed[outside.key] = outside
        return True

    # Spellings

    def lvalue(self, outside: Outside) -> str:
        return outside.text or self._at(outside, self._layout_type(outside.kind))

    def _at(self, outside: Outside, type_name: str, more: int = 0) -> str:
        """Reaches a member that may not be named, by its offset."""
        return f"(*({type_name} *)((char *){self.address_of(outside.root.text)} + {outside.offset + more}))"

    def address_of(self, lvalue: str) -> str:
        if (pointer := _POINTEE.fullmatch(lvalue)) is not None:
            return pointer[1]
        return f"__builtin_addressof({lvalue})" if self._is_cplusplus else f"&{lvalue}"

    def _layout_type(self, kind: CType) -> str:
        """A type with the same layout that any code may name."""
        if kind.is_pointer:
            return f"__typeof__({self._layout_type(kind.inner)}) *"
        if kind.is_array:
            return f"__typeof__(__typeof__({self._layout_type(kind.inner)})[{kind.count}])"
        return kind.spelling if kind.is_builtin else f"__typeof__(char[{kind.size or 1}])"

    # Variables

    def scalar(self, outside: Outside) -> SSAValue:
        return self._variable("scalar", outside, outside.root.origin, outside.kind.content, self.lvalue(outside))

    def array(self, outside: Outside, bounds: Callable[[prog.Builder], Sequence[prog.Operand]]) -> SSAValue:
        return self._array("array", outside, outside.root.origin, outside.kind.inner, self.lvalue(outside), bounds)

    def behind(self, pointer: Outside, bounds: Callable[[prog.Builder], Sequence[prog.Operand]]) -> SSAValue:
        origin = self._origin_behind(pointer)
        place = self._array("behind", pointer, origin, pointer.kind.inner, self.lvalue(pointer), bounds)
        self.arguments[place].is_behind = True
        return place

    def elements(self, container: Outside, element: CType, is_inline: bool) -> SSAValue:
        """Those of a `std::array`, which are inline, or of a `std::vector`."""
        pointer = f"{self._layout_type(element)} *"
        if container.text:
            host, address = container.text, f"{container.text}.data()"
        else:
            host = address = f"(&{self._at(container, pointer[:-2])})" if is_inline else self._at(container, pointer)
        origin = container.root.origin if is_inline else Origin.UNKNOWN
        rows = [level.count or 0 for level in reversed(element.levels[:-1])]
        bounds = [bound for extent in rows for bound in (0, extent - 1)]
        place = self._array("elements", container, origin, element, host, lambda _: [*bounds, 0])
        self.arguments[place].is_behind = not is_inline
        cxx.set_text(self.arguments[place].variable, host_address=address)
        return place

    def length(self, vector: Outside, element: CType) -> SSAValue:
        if vector.text:
            return self.derived(vector, f"{vector.text}.size()", is_natural=True)
        start, end = (self._at(vector, f"{self._layout_type(element)} *", more) for more in (0, prog.WORD))
        return self.derived(vector, f"({end} - {start})", is_natural=True, name=f"{vector.name}.size()")

    def derived(self, outside: Outside, text: str, is_natural: bool, name: str | None = None) -> SSAValue:
        """An integer that `text` computes from an object that does not change, as an `i64`."""
        place = self._variable(text, outside, outside.root.origin, i64, f"(long){text}", name or text)
        self.arguments[place].is_derived, self.arguments[place].is_natural = True, is_natural
        return place

    def bytes_of(self, root: Root) -> SSAValue:
        """For its address."""
        whole, host = Outside(root, root.text, root.kind), f"((const char *){self.address_of(root.text)})"
        return self._array("bytes", whole, root.origin, None, host, lambda _: [0])

    def _array(
        self,
        role: str,
        outside: Outside,
        origin: Origin,
        row: CType | None,
        host: str,
        bounds: Callable[[prog.Builder], Sequence[prog.Operand]],
    ) -> SSAValue:
        if (role, outside.key) in self._made:
            return self._made[role, outside.key]
        if row is not None and row.is_array and role != "elements" and outside.key in self.lessons.flat:
            first = f"(&{host}{'[0]' * len(row.levels)})"
            self.flat.add(place := self._array(role, outside, origin, row.levels[-1], first, lambda _: [0]))
            return place
        content = unbounded_array(row) if row else prog.array([None], i8)
        # The bounds may need variables of their own, which have to come first.
        detached = prog.VariableOp("bounds", content)
        builder = prog.Builder(detached.bounds.block, self.procedure.location)
        builder.fill(detached.bounds, lambda: bounds(builder))
        place = self._variable(role, outside, origin, content, host)
        variable = self.arguments[place].variable
        variable.add_flags("assumed_size")
        variable.bounds.detach_block(0)
        detached.bounds.move_blocks(variable.bounds)
        return place

    def _variable(
        self, role: str, outside: Outside, origin: Origin, content: Attribute, host: str, name: str | None = None
    ) -> SSAValue:
        if (role, outside.key) not in self._made:
            variable = prog.VariableOp(prog.ascii_text(name or outside.name), content, prog.Storage.ARGUMENT)
            cxx.set_text(variable, host=host)
            self.declare(variable)
            self._made[role, outside.key] = variable.place
            self.arguments[variable.place] = Argument(variable, outside, origin)
        return self._made[role, outside.key]

    def declare(self, variable: prog.VariableOp) -> SSAValue:
        """Puts a variable among those at the top of the procedure."""
        self._last = self.at_top().add(variable)
        self._top.add(variable)
        return variable.place

    def close(self, array: prog.VariableOp, length: SSAValue) -> None:
        """Gives a one-dimensional array the upper bound that it lacked."""
        declared, end = self.arguments[length].variable, array.bounds.block.last_op
        assert end is not None
        if self._last is declared and isinstance(declared.prev_op, prog.VariableOp):
            self._last = declared.prev_op
        prog.Builder.at_start(self.procedure.body).move(declared)
        builder = prog.Builder.before(end)
        builder.add(prog.YieldOp(*end.operands, builder.apply("sub", builder.load(length), 1)))
        prog.erase(end)
        array.remove_flags("assumed_size")

    def at_top(self) -> prog.Builder:
        """Builds after those variables."""
        return prog.Builder.after(self._last) if self._last else prog.Builder.at_start(self.procedure.body)

    def is_at_top(self, op: Operation) -> bool:
        return op in self._top

    def is_inside(self, declaration: Node) -> bool:
        last = self.statements[-1].extent
        return bool(declaration.extent and last and self.statements[0].offset <= declaration.offset < last.end)

    def require_nameable(self, declaration: Node, mention: Node) -> str:
        """The name, at the nest, of a variable that an inlined function uses."""
        is_own = declaration in self.usage.declared
        scope = declaration.scope
        if not is_own and (scope is None or scope.body is not None or not declaration.is_public):
            raise Unliftable(mention, f"`{declaration.spelling}`, which cannot be named here")
        first = declaration.canonical.extent
        is_later = first is not None and first.start > self.statements[0].offset
        if is_later or self.usage.names[declaration.spelling] > is_own or (not is_own and scope and scope.template):
            raise Unliftable(mention, f"`{declaration.spelling}`, which cannot be named here")
        return f"::{declaration.qualified_name}" if self._is_cplusplus and not is_own else declaration.spelling


def unbounded_array(row: CType) -> prog.ArrayType:
    *rows, element = row.levels
    return prog.array([*(each.count for each in reversed(rows)), None], element.content)


def member_text(record: str, member: str) -> str:
    pointer = _POINTEE.fullmatch(record)
    return f"{pointer[1]}->{member}" if pointer else f"{record}.{member}"


def allocation_in(value: Node | None) -> Node | None:
    """The call of `malloc` or its like, if that is all but for casts."""
    while value is not None and (value := value.bare).kind in CASTS:
        value = value.children[-1]
    callee = value.referenced if value is not None and value.kind == Kind.CALL else None
    return value if callee is not None and callee.is_allocator else None
