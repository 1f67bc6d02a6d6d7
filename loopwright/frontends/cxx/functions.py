"""The functions of a file that have loops, with one entry for each instantiation of a template."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from loopwright.frontends.cxx.lifting.memory import Rules
from loopwright.frontends.cxx.pragmas import Pragma
from loopwright.frontends.cxx.syntax import libclang
from loopwright.frontends.cxx.syntax.kinds import CType
from loopwright.frontends.cxx.syntax.libclang import clang
from loopwright.frontends.cxx.syntax.tree import FUNCTIONS, RECORDS, Kind, Node
from loopwright.frontends.cxx.syntax.unit import Unit

_LOOP_WORDS = r"for|transform|\w*(?:FOR|EACH|LOOP|_each|foreach)\w*"
"""With the names that headers give to macros that loop."""
_LAMBDA = r"\]\s*\("
_CONSTANT = re.compile(rb"\bconst(?:expr|eval)\b")
_SCOPES = (Kind.NAMESPACE, Kind.LINKAGE, Kind.OTHER_DECLARATION, Kind.FRIEND, *RECORDS)
_PARAMETERS = (Kind.TYPE_PARAMETER, Kind.VALUE_PARAMETER, Kind.TEMPLATE_PARAMETER)
_TYPE_ARGUMENT, _INTEGER_ARGUMENT = 1, 4


class Function:
    def __init__(self, node: Node, written: Node, pragmas: Sequence[Pragma], follows_parallel: bool) -> None:
        self.node = node
        self.written = written
        """The template that it instantiates, or else the node itself."""
        self.unit = node.unit
        self.follows_parallel = follows_parallel
        """Whether the system's compiler may follow OpenMP and OpenACC lines."""
        extent = written.extent
        self.pragmas = [each for each in pragmas if extent and extent.start < each.span.start < extent.end]
        self._before: dict[int, list[Pragma]] = defaultdict(list)
        for pragma in self.pragmas:
            self._before[self.unit.next_code(pragma.span.end)].append(pragma)

    @cached_property
    def statements(self) -> list[Node]:
        """In the order of the text, with those of its lambdas."""
        found, pending = [], [self.node]
        while pending:
            node = pending.pop()
            parent = node.parent
            if parent is not None and not parent.is_expression and parent.kind >= Kind.ATTRIBUTED:
                found.append(node)
            pending += [each for each in reversed(node.children) if each.kind not in RECORDS]
        return found

    @cached_property
    def has_goto(self) -> bool:
        return any(each.kind in (Kind.GOTO, Kind.INDIRECT_GOTO, Kind.ASSEMBLY) for each in self.statements)

    @cached_property
    def probes(self) -> dict[int, list[Node]]:
        return {offset: nodes for statement in self.statements for offset, nodes in statement.probes.items()}

    @cached_property
    def _starting_at(self) -> dict[int, Node]:
        is_real = (each for each in reversed(self.statements) if each.extent and each.extent.start < each.extent.end)
        return {each.offset: each for each in is_real}

    def statement_after(self, pragma: Pragma) -> Node | None:
        return self._starting_at.get(self.unit.next_code(pragma.span.end))

    def pragmas_before(self, statement: Node) -> list[Pragma]:
        found = self._before.get(statement.offset, []) if self._before else []
        return found if found and self._starting_at.get(statement.offset) is statement else []

    @property
    def may_run_at_compile_time(self) -> bool:
        extent, body = self.written.extent, self.written.body
        return bool(extent and body and _CONSTANT.search(self.unit.text.code, extent.start, body.offset))

    @cached_property
    def instance(self) -> tuple[list[str], bool]:
        """Tests of its template's parameters that it passes, and whether no other instantiation does."""
        tests, is_complete = list[str](), True
        names = _parameter_names(self.written)
        for owner in _templated(self.node):
            count = clang.Cursor_getNumTemplateArguments(_as_function(owner))
            template = owner.template
            if template is None or count < 0 or template.kind == Kind.PARTIAL_SPECIALIZATION:
                return tests, False
            own = _parameter_names(template)
            # A member that is defined outside its class names the parameters of the class again.
            spelled, names = (names[-count:], names[:-count]) if count and names else (own, names)
            if len(spelled) != count:
                return tests, False
            found = [self._test(owner, index, name) for index, name in enumerate(spelled)]
            tests, is_complete = [*filter(None, found), *tests], is_complete and all(found)
        return tests, is_complete

    def _test(self, owner: Node, index: int, name: str) -> str | None:
        cursor = _as_function(owner)
        form = clang.Cursor_getTemplateArgumentKind(cursor, index) if name else None
        if form == _INTEGER_ARGUMENT:
            value = clang.Cursor_getTemplateArgumentValue(cursor, index)
            return f"(long){name} == {value}" if abs(value) < 1 << 31 else None
        kind = CType(clang.Cursor_getTemplateArgumentType(cursor, index)) if form == _TYPE_ARGUMENT else None
        return f"__is_same({name}, {kind.qualified_spelling})" if kind and self._may_name(kind) else None

    def _may_name(self, kind: CType) -> bool:
        if kind.has_long_name:
            return False
        if kind.is_pointer or kind.is_reference or kind.is_array:
            return self._may_name(kind.inner)
        if not kind.is_record:
            return kind.is_builtin
        record = self.unit.record_of(kind)
        declared = (record.template or record).canonical
        is_later = declared.extent is not None and declared.offset > self.written.offset
        if (
            is_later
            or "(" in kind.spelling
            or not record.is_public
            or (record.scope and record.scope.kind in FUNCTIONS)
        ):
            return False
        arguments = map(kind.template_argument, range(clang.Type_getNumTemplateArguments(kind.handle)))
        return all(self._may_name(each) for each in arguments if each.key)


def _parameter_names(template: Node) -> list[str]:
    parameters = [each for each in template.children if each.kind in _PARAMETERS]
    return [each.spelling for each in sorted(parameters, key=lambda each: each.offset)]


def _as_function(node: Node) -> libclang.Cursor:
    """libclang gives the template arguments of a method only if it is told that this is a function."""
    cursor = libclang.Cursor.from_buffer_copy(node.cursor)
    cursor.kind = Kind.FUNCTION if node.kind in FUNCTIONS else node.kind
    return cursor


def _templated(node: Node | None) -> Iterator[Node]:
    """The function and the classes around it that have template arguments, innermost first."""
    while node is not None and node.kind != Kind.FILE:
        if node.template is not None and node.template.kind in (Kind.FUNCTION_TEMPLATE, *RECORDS[3:]):
            yield node
        node = node.scope


def _definitions(declarations: Iterable[Node]) -> Iterator[Node]:
    for declaration in declarations:
        if declaration.kind in _SCOPES:
            yield from _definitions(each.declared for each in declaration.children if not each.is_expression)
        elif declaration.kind in (*FUNCTIONS, Kind.VARIABLE, Kind.FIELD) and declaration.extent is not None:
            yield declaration


def definitions_in(unit: Unit) -> list[Node]:
    """The file's own functions and variables."""
    return list(dict.fromkeys(_definitions(unit.declarations)))


def functions_in(
    definitions: Sequence[Node], pragmas: Sequence[Pragma], rules: Rules
) -> tuple[list[Function], list[Node]]:
    """Those that may have loops, and the templates among them that the file does not instantiate."""
    lines = definitions[0].unit.text.lines if definitions else []
    macros = [re.match(r"\s*(\w*)", line.text) for line in lines if line.keyword == "define" and "for" in line.text]
    names = [_LOOP_WORDS, *(each[1] for each in macros if each and each[1])]
    names += ["while"] if rules.keeps_arrays or not rules.keeps_text else []
    loop_word = re.compile(os.fsencode(rf"\b(?:{'|'.join(names)})\b|{_LAMBDA}"))
    looping = [each for each in definitions if each.kind in FUNCTIONS and _may_loop(each, pragmas, loop_word)]
    templates = [each for each in looping if each.is_templated]
    roots = [each for each in definitions if not each.is_templated and _is_wanted(each, pragmas)]
    reached = _reached(roots) if templates or not set(looping).issubset(roots) else dict.fromkeys(roots)
    pairs = [(each, each) for each in looping if each in reached]
    by_body = {each.body.offset: each for each in templates if each.body is not None}
    bodies = ((each, each.body) for each in reached if each.body and each.body.extent)
    pairs += [(each, by_body[body.offset]) for each, body in bodies if body.offset in by_body]
    pairs.sort(key=lambda pair: pair[1].offset)
    unused = [each for each in templates if all(written is not each for _, written in pairs)]
    return [Function(node, written, pragmas, rules.follows_parallel) for node, written in pairs], unused


def _may_loop(function: Node, pragmas: Sequence[Pragma], loop_word: re.Pattern[bytes]) -> bool:
    extent = function.extent
    assert extent is not None
    has_pragma = any(extent.start < each.span.start < extent.end for each in pragmas)
    return bool(has_pragma or loop_word.search(function.unit.text.code, *extent)) and function.body is not None


def _is_wanted(definition: Node, pragmas: Sequence[Pragma]) -> bool:
    """What a header defines may never be used, unless it has directives."""
    file, extent = definition.unit.text.file, definition.extent
    assert extent is not None
    return file.origin(extent.start)[0] == file.path or any(each.span.start in range(*extent) for each in pragmas)


def _reached(roots: list[Node]) -> dict[Node, None]:
    """Follows calls from the code that is not a template."""
    seen, pending = dict.fromkeys(roots), list(roots)
    while pending:
        for node in pending.pop().walk():
            callee = node.referenced if node.kind in (Kind.CALL, Kind.NAME, Kind.MEMBER) else None
            if callee is None or callee.kind not in FUNCTIONS or callee.is_from_system:
                continue
            function = callee.definition
            if function is not None and function not in seen and function.body and not function.is_templated:
                seen[function] = None
                pending.append(function)
    return seen
