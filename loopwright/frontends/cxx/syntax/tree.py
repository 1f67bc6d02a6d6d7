"""libclang's syntax tree, with byte ranges of the user's file."""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from loopwright.dialects.prog import Span
from loopwright.frontends.cxx.syntax import libclang
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang, text_of

if TYPE_CHECKING:
    from loopwright.frontends.cxx.syntax.unit import Unit


class Kind(IntEnum):
    """libclang's cursor kinds."""

    OTHER_DECLARATION = 1
    STRUCT = 2
    UNION = 3
    CLASS = 4
    FIELD = 6
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    TYPEDEF = 20
    METHOD = 21
    NAMESPACE = 22
    LINKAGE = 23
    CONSTRUCTOR = 24
    DESTRUCTOR = 25
    CONVERSION = 26
    TYPE_PARAMETER = 27
    VALUE_PARAMETER = 28
    TEMPLATE_PARAMETER = 29
    FUNCTION_TEMPLATE = 30
    CLASS_TEMPLATE = 31
    PARTIAL_SPECIALIZATION = 32
    NAMESPACE_ALIAS = 33
    USING_NAMESPACE = 34
    USING = 35
    TYPE_ALIAS = 36
    TYPE_REFERENCE = 43
    MEMBER_REFERENCE = 47
    OTHER_EXPRESSION = 100
    NAME = 101
    MEMBER = 102
    CALL = 103
    INTEGER = 106
    REAL = 107
    IMAGINARY = 108
    STRING = 109
    CHARACTER = 110
    PARENTHESES = 111
    UNARY = 112
    SUBSCRIPT = 113
    BINARY = 114
    UPDATE = 115
    CONDITIONAL = 116
    CAST = 117
    COMPOUND_LITERAL = 118
    LIST = 119
    STATEMENTS = 121
    GNU_NULL = 123
    STATIC_CAST = 124
    REINTERPRET_CAST = 126
    CONST_CAST = 127
    FUNCTIONAL_CAST = 128
    BOOLEAN = 130
    NULL_POINTER = 131
    THIS = 132
    THROW = 133
    NEW = 134
    DELETE = 135
    SIZEOF = 136
    LAMBDA = 144
    ATTRIBUTED = 200
    LABEL = 201
    COMPOUND = 202
    CASE = 203
    DEFAULT = 204
    IF = 205
    SWITCH = 206
    WHILE = 207
    DO = 208
    FOR = 209
    GOTO = 210
    INDIRECT_GOTO = 211
    CONTINUE = 212
    BREAK = 213
    RETURN = 214
    ASSEMBLY = 215
    CATCH = 223
    TRY = 224
    RANGE_FOR = 225
    EMPTY = 230
    DECLARATIONS = 231
    FILE = 350
    STATIC_ASSERT = 602
    FRIEND = 603


FOR_LOOPS = (Kind.FOR, Kind.RANGE_FOR)
LOOPS = (*FOR_LOOPS, Kind.WHILE, Kind.DO)
CASTS = (Kind.CAST, Kind.STATIC_CAST, Kind.REINTERPRET_CAST, Kind.CONST_CAST, Kind.FUNCTIONAL_CAST)
RECORDS = (Kind.STRUCT, Kind.UNION, Kind.CLASS, Kind.CLASS_TEMPLATE, Kind.PARTIAL_SPECIALIZATION)
FUNCTIONS = (Kind.FUNCTION, Kind.METHOD, Kind.CONSTRUCTOR, Kind.DESTRUCTOR, Kind.CONVERSION, Kind.FUNCTION_TEMPLATE)
VARIABLES = (Kind.VARIABLE, Kind.PARAMETER)
STEPS = {"x++": 1, "x--": -1, "++": 1, "--": -1}

_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! real imag extension await"
_EXPRESSIONS, _INVALID, _REFERENCES, _ATTRIBUTES = range(100, 200), range(70, 74), range(40, 51), range(400, 500)
_IN_MACRO = 1 << 31
_PUBLIC = 1
_INTEGER_RESULT, _REAL_RESULT = 1, 2


class TooManyNodes(Exception):
    def __init__(self, offset: int) -> None:
        self.offset = offset


class Node:
    def __init__(self, cursor: libclang.Cursor, unit: Unit, parent: Node | None = None) -> None:
        self.cursor = cursor
        self.kind: int = cursor.kind
        self.unit = unit
        self.parent = parent
        self.depth: int = 0 if parent is None else parent.depth + 1
        self.probes: dict[int, list[Node]] = {}
        """The expressions in the clauses of the directives before this statement, by each directive's offset."""

    # Structure

    @cached_property
    def all_children(self) -> list[Node]:
        cursors = libclang.children_of(self.cursor)
        self.unit.nodes_left -= len(cursors)
        if self.unit.nodes_left < 0:
            raise TooManyNodes(self.offset)
        return [self.unit.without_probe(Node(each, self.unit, self)) for each in cursors]

    @cached_property
    def children(self) -> list[Node]:
        """The expressions, statements and declarations directly in it."""
        return [each for each in self.all_children if each.kind not in _REFERENCES and each.kind not in _ATTRIBUTES]

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def ancestors(self) -> Iterator[Node]:
        node = self.parent
        while node is not None:
            yield node
            node = node.parent

    @property
    def is_expression(self) -> bool:
        return self.kind in _EXPRESSIONS

    @cached_property
    def is_implicit(self) -> bool:
        """Whether it is a conversion or the like, with no text but its operand's."""
        if self.kind != Kind.OTHER_EXPRESSION or len(self.children) != 1:
            return False
        outer, inner = self._extent, self.children[0]._extent
        return bool(outer.start == inner.start and outer.end == inner.end)

    @property
    def is_rewritten(self) -> bool:
        """Whether it is `a != b`, which C++20 has made `!(a == b)`."""
        if self.kind != Kind.OTHER_EXPRESSION or len(self.children) != 1 or not self.children[0].is_unary("!"):
            return False
        return self.children[0].children[0].bare.spelling == "operator=="

    @property
    def bare(self) -> Node:
        """The expression inside parentheses and implicit conversions."""
        node = self
        while node.kind == Kind.PARENTHESES or node.is_implicit:
            node = node.children[0]
        return node

    @cached_property
    def operator(self) -> str:
        """Postfix operators are `x++` and `x--`."""
        if self.kind == Kind.UNARY:
            return _UNARY.split()[int(clang.getCursorUnaryOperatorKind(self.cursor))]
        if self.kind in (Kind.BINARY, Kind.UPDATE):
            return _BINARY.split()[int(clang.getCursorBinaryOperatorKind(self.cursor))]
        return ""

    def is_binary(self, *operators: str) -> bool:
        return self.kind in (Kind.BINARY, Kind.UPDATE) and self.operator in operators

    def is_unary(self, *operators: str) -> bool:
        return self.kind == Kind.UNARY and self.operator in operators

    def joined_by(self, operator: str) -> list[Node]:
        """The operands of a chain of one operator."""
        node = self.bare
        if not node.is_binary(operator):
            return [self]
        return [part for operand in node.children for part in operand.joined_by(operator)]

    @property
    def arguments(self) -> list[Node]:
        """Of a call, or the parameters of a function. Those of an operator begin with its object."""
        count = clang.Cursor_getNumArguments(self.cursor)
        cursors = [clang.Cursor_getArgument(self.cursor, index) for index in range(count)]
        if self.kind != Kind.CALL:
            return [self.unit.declaration(cursor) for cursor in cursors]
        known = {child.cursor.second: child for child in self.children}
        return [known.get(cursor.second) or Node(cursor, self.unit, self) for cursor in cursors]

    @property
    def body(self) -> Node | None:
        last = self.children[-1] if self.children else None
        return last if last is not None and last.kind == Kind.COMPOUND else None

    @cached_property
    def initializer(self) -> Node | None:
        cursor = clang.Cursor_getVarDeclInitializer(self.cursor)
        if cursor.kind in _INVALID:
            return None
        return next((child for child in self.children if child.cursor.second == cursor.second), None) or Node(
            cursor, self.unit, self
        )

    # Meaning

    @cached_property
    def spelling(self) -> str:
        return text_of(clang.getCursorSpelling(self.cursor))

    @cached_property
    def type(self) -> CType:
        declared = self.referenced if self.kind == Kind.NAME else self
        kind = self.unit.type(clang.getCursorType(self.cursor), bool(declared and declared.kind == Kind.PARAMETER))
        is_loaded_parameter = kind.is_array and self.is_implicit and self.children[0].type.is_pointer
        return self.children[0].type if is_loaded_parameter else kind

    @property
    def result_type(self) -> CType:
        return self.unit.type(clang.getCursorResultType(self.cursor))

    def _related(self, cursor: libclang.Cursor) -> Node | None:
        return None if cursor.kind in _INVALID else self.unit.declaration(cursor)

    @cached_property
    def referenced(self) -> Node | None:
        """The declaration that it names or calls. Equal declarations are one node."""
        return self._related(clang.getCursorReferenced(self.cursor))

    @property
    def declared(self) -> Node:
        """The node that `referenced` gives for this declaration."""
        return self.unit.declaration(self.cursor)

    @cached_property
    def canonical(self) -> Node:
        """The first of the declarations of one thing."""
        return self._related(clang.getCanonicalCursor(self.cursor)) or self

    @property
    def variable(self) -> Node | None:
        """The variable that this expression merely names."""
        bare = self.bare
        named = bare.referenced if bare.kind == Kind.NAME else None
        return named if named is not None and named.kind in VARIABLES else None

    @property
    def bindings(self) -> list[Node]:
        """The names that it declares, if it is a structured binding."""
        is_one = self.kind == Kind.OTHER_DECLARATION and self.spelling.startswith("[")
        return [each.declared for each in self.children if each.kind == Kind.OTHER_DECLARATION] if is_one else []

    @cached_property
    def definition(self) -> Node | None:
        return self._related(clang.getCursorDefinition(self.cursor))

    @cached_property
    def scope(self) -> Node | None:
        return self._related(clang.getCursorSemanticParent(self.cursor))

    @cached_property
    def template(self) -> Node | None:
        """What it is an instantiation of."""
        return self._related(clang.getSpecializedCursorTemplate(self.cursor))

    @property
    def is_templated(self) -> bool:
        """Whether it is a template, or is declared in one."""
        if self.kind in (Kind.FUNCTION_TEMPLATE, Kind.CLASS_TEMPLATE, Kind.PARTIAL_SPECIALIZATION):
            return True
        return self.kind != Kind.FILE and self.scope is not None and self.scope.is_templated

    @cached_property
    def qualified_name(self) -> str:
        """Without inline and unnamed namespaces, and without template arguments."""
        scope = self.scope
        outer = "" if scope is None or scope.kind in (Kind.FILE, *FUNCTIONS) else scope.qualified_name
        is_silent = self.kind == Kind.LINKAGE or clang.Cursor_isInlineNamespace(self.cursor)
        return "::".join(filter(None, [outer, "" if is_silent else self.spelling]))

    @property
    def is_static_storage(self) -> bool:
        return bool(clang.Cursor_hasVarDeclGlobalStorage(self.cursor) == 1)

    @property
    def is_thread_local(self) -> bool:
        return self.is_static_storage and bool(
            clang.getCursorTLSKind(self.cursor) or self.spelling in self.unit.text.thread_private
        )

    @property
    def is_public(self) -> bool:
        return bool(clang.getCXXAccessSpecifier(self.cursor) <= _PUBLIC)

    @property
    def field_offset(self) -> int:
        """In bytes; negative if it is not known."""
        return int(clang.Cursor_getOffsetOfField(self.cursor)) // 8

    @property
    def is_bit_field(self) -> bool:
        return bool(clang.Cursor_isBitField(self.cursor))

    @property
    def has_attributes(self) -> bool:
        return any(each.kind in _ATTRIBUTES for each in self.all_children)

    @property
    def has_error(self) -> bool:
        extent = self.extent
        is_inside = (
            extent and each.offset is not None and extent.start <= each.offset <= extent.end
            for each in self.unit.errors
        )
        return any(is_inside) or bool(clang.isInvalidDeclaration(self.cursor))

    @property
    def is_reference_cast(self) -> bool:
        """libclang shows the type that is referred to, so the text has to tell."""
        if self.is_implicit or not self.unit.is_cplusplus:
            return False
        if self.kind in (Kind.REINTERPRET_CAST, Kind.CONST_CAST) and not self.type.is_pointer:
            return not self.children[-1].type.is_pointer
        if any(each.kind == Kind.TYPE_REFERENCE and each.type.is_reference for each in self.all_children):
            return self.type.key == self.children[-1].type.key
        own, operand = self.span, self.children[-1].extent
        return own is not None and operand is not None and b"&" in self.unit.text.code[own.start : operand.start]

    @property
    def is_method(self) -> bool:
        return self.kind in (Kind.METHOD, Kind.CONVERSION) and not clang.CXXMethod_isStatic(self.cursor)

    @property
    def is_allocator(self) -> bool:
        return self.is_from_system and self.spelling in ("malloc", "calloc", "aligned_alloc")

    @cached_property
    def is_from_system(self) -> bool:
        return bool(clang.Location_isInSystemHeader(clang.getCursorLocation(self.cursor)))

    @cached_property
    def constant(self) -> int | float | None:
        """Its value, if clang can fold it. Side effects are not looked for."""
        result = clang.Cursor_Evaluate(self.cursor)
        if not result:
            return None
        kind, value = clang.EvalResult_getKind(result), None
        if kind == _INTEGER_RESULT:
            is_unsigned = clang.EvalResult_isUnsignedInt(result)
            value = (clang.EvalResult_getAsUnsigned if is_unsigned else clang.EvalResult_getAsLongLong)(result)
        elif kind == _REAL_RESULT:
            value = clang.EvalResult_getAsDouble(result)
        clang.EvalResult_dispose(result)
        return value

    # Text

    @cached_property
    def _extent(self) -> libclang.Range:
        extent: libclang.Range = clang.getCursorExtent(self.cursor)
        return extent

    @cached_property
    def parsed_start(self) -> int | None:
        """Where it begins in the text that clang was given; None in another file."""
        file, offset = libclang.file_and_offset(clang.getRangeStart(self._extent))
        return offset if file == self.unit.main_file else None

    @cached_property
    def extent(self) -> Span | None:
        """The text that it comes from, with whole macro calls; None in another file."""
        file, parsed_end = libclang.file_and_offset(clang.getRangeEnd(self._extent))
        if self.parsed_start is None or file != self.unit.main_file:
            return None
        end = self.unit.file_offset(parsed_end)
        is_in_argument = self._extent.end & _IN_MACRO
        return Span(
            self.unit.file_offset(self.parsed_start), self.unit.text.end_of_macro_call(end) if is_in_argument else end
        )

    @cached_property
    def span(self) -> Span | None:
        """Its extent, if that text is this node and nothing more."""
        extent, parent = self.extent, self.parent
        if extent is None or parent is None or not self._has_macro_edge(extent):
            return extent
        if parent.is_implicit:
            return parent.span
        if parent.extent is None or (parent.is_expression and parent.span is None):
            return None
        is_infix = parent.kind in (Kind.BINARY, Kind.UPDATE, Kind.CONDITIONAL)
        is_postfix = parent.kind in (Kind.SUBSCRIPT, Kind.CALL, Kind.MEMBER) or parent.is_unary("x++", "x--")
        is_closed = is_postfix or parent.kind in (Kind.PARENTHESES, Kind.COMPOUND, Kind.LIST, *CASTS[1:])
        if extent.start == parent.extent.start and not (is_infix or is_postfix):
            return None
        if extent.end == parent.extent.end and (is_closed or parent.span is None):
            return None
        return extent if self._stands_apart(parent) else None

    def _has_macro_edge(self, extent: Span) -> bool:
        if (self._extent.start | self._extent.end) & _IN_MACRO:
            return True
        # libclang moves an end that is in a macro's body to the end of the call.
        last = self.children[-1] if self.children else None
        if last is None or last.extent is None or last.extent.end != extent.end:
            return False
        return last._has_macro_edge(last.extent)

    def _stands_apart(self, parent: Node) -> bool:
        index = parent._positions.get(self)
        if index is None:
            return False
        row = [each.extent for each in parent.children[max(index - 1, 0) : index + 2]]
        for before, after in pairwise(row):
            if before is None or after is None or before.end > after.start:
                return False
            if parent.is_expression and self.unit.text.next_token(before.end) >= after.start:
                return False
        return True

    @cached_property
    def _positions(self) -> dict[Node, int]:
        return {child: index for index, child in enumerate(self.children)}

    @cached_property
    def name_span(self) -> Span | None:
        """Where a name is written, also as the argument of a macro."""
        file, offset = libclang.file_and_offset(clang.getCursorLocation(self.cursor), written=True)
        start = self.unit.file_offset(offset)
        span = Span(start, start + len(self.spelling))
        is_word = file == self.unit.main_file and not self.unit.text.code[span.end : span.end + 1].isalnum()
        return span if is_word and self.unit.text.spelling(*span) == self.spelling else None

    @property
    def _needs_semicolon(self) -> bool:
        last = self
        while last.kind in (*FOR_LOOPS, Kind.WHILE, Kind.IF, Kind.SWITCH, Kind.LABEL, Kind.CASE, Kind.ATTRIBUTED):
            last = last.children[-1]
        return last.kind not in (Kind.COMPOUND, Kind.EMPTY, Kind.DECLARATIONS, Kind.TRY)

    @cached_property
    def statement_extent(self) -> Span | None:
        """The extent of a statement, with its semicolon if that follows."""
        if self.extent is None or not self._needs_semicolon:
            return self.extent
        after = self.unit.text.next_token(self.extent.end)
        return Span(self.extent.start, after + 1) if self.unit.text.code[after : after + 1] == b";" else self.extent

    @property
    def statement_span(self) -> Span | None:
        """None if its semicolon is in some later macro."""
        extent = self.span and self.statement_extent
        if extent is None or extent != self.extent or not self._needs_semicolon:
            return extent
        after = self.unit.next_code(extent.end)
        starts = {each.offset for holder in self.ancestors() for each in holder.children}
        return extent if after in starts or self.unit.text.code.startswith((b"}", b"else"), after) else None

    @property
    def offset(self) -> int:
        """Where to point in the user's file."""
        return next((node.extent.start for node in chain([self], self.ancestors()) if node.extent is not None), 0)
