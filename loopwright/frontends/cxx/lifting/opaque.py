"""Says what a statement that cannot be lifted may read, write and do."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import i1
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting import library
from loopwright.frontends.cxx.lifting.loops import LoopLifter
from loopwright.frontends.cxx.lifting.objects import AddressOf, Alias, Cell, Meaning, Outside, Pointer, Row, Unliftable
from loopwright.frontends.cxx.lifting.statements import jumps_out
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import FUNCTIONS, STEPS, Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit

_UNKNOWN: dict[int, str] = {
    Kind.NEW: "`new`",
    Kind.DELETE: "`delete`",
    Kind.ASSEMBLY: "assembly code",
    Kind.LAMBDA: "a lambda",
    Kind.RANGE_FOR: "a loop over a range",
}
_JUMPS = (Kind.RETURN, Kind.GOTO, Kind.INDIRECT_GOTO, Kind.THROW)


class Description:
    """Fills the body of one opaque statement."""

    def __init__(self, lifter: LoopLifter, statements: Sequence[Node]) -> None:
        self.lifter, self.builder = lifter, lifter.builder
        self.statements = statements
        nodes = [node for statement in statements for node in statement.walk()]
        self._own = {node.declared for node in nodes if node.kind in (Kind.VARIABLE, Kind.PARAMETER)}
        for node in nodes:
            if node.kind == Kind.NAME and isinstance(lifter.frame.bindings.get(node.variable or node), Alias):
                lifter.lessons.unstable[node.variable or node] = "a statement that cannot be lifted names it"

    def build(self) -> None:
        for statement in self.statements:
            if any(jumps_out(statement)):
                self._effect("jump", "a jump out of the loop's body")
            self._visit(statement, "read")
        # Every name must keep an op, so that a pass can put something else in its place.
        values = [op.results[0] for op in self.builder.block.ops if op.results and op.results[0].first_use is None]
        if kept := [each for each in values if not isinstance(each.type, prog.RefType)]:
            self.builder.add(prog.UnknownOp(kept, i1))

    def _effect(self, kind: str, reason: str) -> None:
        self.builder.add(prog.EffectOp(kind, prog.ascii_text(reason)))

    def _visit(self, node: Node, mode: str) -> None:
        """`mode` is `read`, or `update` where the node may be written too."""
        if node.kind in _UNKNOWN:
            self._effect("unknown", _UNKNOWN[node.kind])
            self._visit_all(node.children, "update")
        elif node.kind in _JUMPS:
            self._effect("jump", "a jump out of the nest")
            self._visit_all(node.children, "read")
        elif node.kind in (Kind.NAME, Kind.MEMBER, Kind.SUBSCRIPT, Kind.CALL) or node.is_unary("*"):
            if not self._touch(node, mode):
                self._visit_unliftable(node, mode)
        elif node.is_binary("=") or node.kind == Kind.UPDATE or node.is_unary(*STEPS):
            self._visit(node.children[0], "update")
            self._visit_all(node.children[1:], "read")
        elif node.is_unary("&") or (node.kind == Kind.VARIABLE and node.type.is_reference):
            self._visit_all(node.children, "read" if node.type.inner.is_const else "update")
        elif node.kind == Kind.VARIABLE and (node.is_static_storage or not _is_simple(node)):
            self._effect("unknown", f"the variable `{node.spelling}`")
            self._visit_all(node.children, "read")
        else:
            keeps_object = (node.is_expression and node.kind != Kind.BINARY) or node.is_binary(",")
            self._visit_all(node.children, mode if keeps_object else "read")

    def _visit_all(self, nodes: Sequence[Node], mode: str) -> None:
        for node in nodes:
            self._visit(node, mode)

    def _touch(self, node: Node, mode: str) -> bool:
        """Describes an expression exactly, if it can be lifted and has no side effect."""
        lifter, stores = self.lifter, self.lifter.stores
        if any(each.kind == Kind.NAME and each.variable in self._own for each in node.walk()):
            return node.kind == Kind.NAME
        try:
            with lifter.attempt(Unliftable), lifter.conditionally():
                meaning = lifter.evaluate(node)
                if lifter.stores != stores:
                    raise Unliftable(node, "a side effect")
                self._access(meaning, node, mode)
        except Unliftable:
            return False
        return True

    def _access(self, meaning: Meaning, node: Node, mode: str) -> None:
        lifter = self.lifter
        if isinstance(meaning, Outside | Cell | Row) and meaning.kind.is_array:
            self._access_whole(lifter.row_of(meaning, node).base, "read" if meaning.kind.is_const else "update")
        elif isinstance(meaning, Outside | Cell) and (mode != "read" or meaning.kind.scalar is None):
            self._access_whole(lifter.place_of(meaning, node), mode)
            if mode != "read" and _is_lent(node):
                lifter.addressed.add(lifter.place_of(meaning, node))
        elif isinstance(meaning, Outside | Cell):
            self._reach(lifter.read(meaning, node, is_spelled=True), node)
        elif isinstance(meaning, Pointer | AddressOf):
            self._reach(meaning, node)

    def _reach(self, value: Meaning, node: Node) -> None:
        """What is done through a pointer is told where that is done; the pointer itself is read here."""
        if isinstance(value, Pointer) and isinstance(value.start, Outside):
            self._access_whole(self.lifter.interface.scalar(value.start), "read")

    def _access_whole(self, place: SSAValue, mode: str) -> None:
        self.builder.add(prog.AccessOp("read", place))
        if mode != "read":
            self.builder.add(prog.AccessOp("may_write", place))

    def _visit_unliftable(self, node: Node, mode: str) -> None:
        if node.kind == Kind.CALL:
            self._visit_call(node)
        elif node.kind == Kind.NAME:
            if node.variable is not None:
                self._effect("unknown", f"the variable `{node.spelling}`")
        elif node.kind == Kind.MEMBER and node.children and not node.children[0].type.is_pointer:
            self._visit(node.children[0], mode)
        else:
            pointer = next((each for each in node.children if not each.type.is_number), None)
            self._through(pointer, mode, node)
            self._visit_all([each for each in node.children if each is not pointer], "read")
        if node.type.is_volatile:
            self._effect("unknown", "a volatile object")

    def _through(self, pointer: Node | None, mode: str, user: Node) -> None:
        """Any element that a pointer leads to may be touched."""
        lifter = self.lifter
        base = pointer.bare if pointer is not None else None
        while base is not None and ((base.kind == Kind.SUBSCRIPT and base.type.is_array) or base.is_binary("+", "-")):
            self._visit(base.children[1], "read")
            base = base.children[0].bare
        try:
            with lifter.attempt(Unliftable):
                if base is None or any(each.variable in self._own or each.operator in STEPS for each in base.walk()):
                    raise Unliftable(user, "a pointer that is computed here")
                value = lifter.value(base)
                if isinstance(value, Pointer):
                    self._access_whole(lifter.row_behind(value, user).base, mode)
                else:
                    self._access(lifter.dereference(value, user), user, mode)
        except Unliftable:
            is_own_array = base is not None and base.variable in self._own and base.type.is_array
            if not is_own_array:
                self._effect("unknown", "an access through a pointer that cannot be followed")
            self._visit_all([base] if base else [], "read")

    def _visit_call(self, call: Node) -> None:
        callee = call.referenced if call.referenced is not None and call.referenced.kind in FUNCTIONS else None
        operands = _operands(call, callee)
        if callee is not None and (library.writes_output(callee) or library.only_reads(callee)):
            if library.writes_output(callee):
                self._effect("output", f"a call of `{call.spelling}`")
            for operand, _ in operands:
                self._visit_printed(operand, call)
            return
        if callee is None or not callee.unit.remembered(_keeps_to_its_arguments, callee):
            self._effect("unknown", f"a call of `{call.spelling}`" if callee else "a call through a pointer")
        for operand, mode in operands:
            self._visit(operand, mode)

    def _visit_printed(self, operand: Node, call: Node) -> None:
        bare = operand.bare
        is_stream = any(name in bare.type.spelling for name in ("_IO_FILE", "basic_ostream", "basic_ofstream"))
        if bare.kind == Kind.STRING or (is_stream and bare.kind == Kind.NAME):
            return
        if (operand.type.is_pointer or operand.type.is_array) and operand.type.inner.size is not None and not is_stream:
            self._through(operand, "read", call)
        else:
            self._visit(operand, "read")


def _is_lent(node: Node) -> bool:
    user = next(each for each in node.ancestors() if each.kind != Kind.PARENTHESES)
    return not user.is_binary("=") and user.kind != Kind.UPDATE and not user.is_unary(*STEPS)


def _operands(call: Node, callee: Node | None) -> list[tuple[Node, str]]:
    """The object and the arguments, each with what the callee may do to it."""
    if callee is None:
        return [(each, "read" if each.is_implicit else "update") for each in call.children]
    arguments, parameters = call.arguments, callee.arguments
    own = "read" if clang.CXXMethod_isConst(callee.cursor) else "update"
    operands = []
    if callee.is_method and len(arguments) > len(parameters):
        operands.append((arguments.pop(0), own))
    elif callee.is_method and call.children:
        member = call.children[0].bare
        operands += [(each, own) for each in member.children] or [(member, own)]
    for index, argument in enumerate(arguments):
        kind = parameters[index].type if index < len(parameters) else None
        operands.append((argument, "update" if kind and kind.is_reference and not kind.inner.is_const else "read"))
    return operands


def _is_simple(variable: Node) -> bool:
    """Whether its end of life runs no code."""
    kind = variable.type.referent.levels[-1]
    methods = variable.unit.methods_of(kind) if kind.is_record else []
    return not kind.is_record or (
        _is_flat(variable, kind) and not any(each.kind == Kind.DESTRUCTOR for each in methods)
    )


def _is_flat(node: Node, kind: CType) -> bool:
    """Whether it holds only numbers."""
    element = kind.levels[-1]
    return node.unit.remembered(_has_flat_parts, element) if element.is_record else element.is_number


def _has_flat_parts(record: CType, unit: Unit) -> bool:
    return all(_is_flat(each, each.type) for each in (*unit.fields_of(record), *unit.bases_of(record)))


def _keeps_to_its_arguments(function: Node, unit: Unit) -> bool:
    """Whether all that it touches is numbers and records of numbers that it is given, as with `std::complex`."""
    name = library.library_name(function)
    if name is not None and library.is_arithmetic(name):
        return True
    given = [each.type.referent for each in function.arguments]
    if function.scope is not None and function.scope.type.is_record:
        given.append(function.scope.type)
    if not all(_is_flat(function, each) for each in given) or clang.CXXMethod_isVirtual(function.cursor):
        return False
    definition = function.definition
    if definition is None or definition.body is None:
        return bool(clang.CXXMethod_isDefaulted(function.cursor))
    for node in definition.walk():
        callee = node.referenced if node.kind == Kind.CALL else None
        if node.kind in (*_UNKNOWN, Kind.THROW, Kind.REINTERPRET_CAST) or (
            node.kind == Kind.CAST and node.type.is_pointer
        ):
            return False
        if (
            node.kind == Kind.CALL
            and node.children
            and (callee is None or not unit.remembered(_keeps_to_its_arguments, callee))
        ):
            return False
        variable = node.referenced if node.kind in (Kind.NAME, Kind.MEMBER) else None
        if variable is not None and variable.kind == Kind.VARIABLE and variable.is_static_storage:
            if not (variable.type.is_const and _is_flat(function, variable.type)):
                return False
    return True
