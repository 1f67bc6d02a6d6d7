"""For native code: work arrays and records of the function that only one nest uses, which then has its own.

The loop core gives each thread or lane a copy of a local variable, shrinks it, or keeps it in registers.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopwright.dialects import prog
from loopwright.frontends.cxx.lifting.interface import allocation_in, unbounded_array
from loopwright.frontends.cxx.lifting.objects import Alias, Pointer, Row, Unliftable
from loopwright.frontends.cxx.syntax.tree import CASTS, Kind, Node
from loopwright.frontends.cxx.syntax.usage import Usage

if TYPE_CHECKING:
    from loopwright.frontends.cxx.lifting.declarations import DeclarationLifter

_CONSTANTS = (Kind.INTEGER, Kind.REAL, Kind.SIZEOF, Kind.PARENTHESES, Kind.LIST, *CASTS)


def adopt_scratch(lifter: DeclarationLifter) -> None:
    usage, statements = lifter.frame.usage, lifter.interface.statements
    named = dict.fromkeys(node.variable for each in statements for node in each.walk() if node.kind == Kind.NAME)
    for variable in (each for each in named if each in usage.declared and each not in lifter.lessons.shared):
        if variable is None or variable.kind != Kind.VARIABLE or variable.is_static_storage or variable.has_attributes:
            continue
        if variable.type.is_number or variable.type.is_const or lifter.interface.is_inside(variable):
            continue
        try:
            (_adopt_block if variable.type.is_pointer else _adopt_variable)(lifter, variable)
        except Unliftable:
            lifter.lessons.shared.add(variable)
            raise


def _adopt_variable(lifter: DeclarationLifter, variable: Node) -> None:
    usage, statements, kind = lifter.frame.usage, lifter.interface.statements, variable.type
    if usage.mentions_outside(variable, statements) or usage.may_repeat(statements, after=variable):
        return
    initial = variable.initializer
    made = initial.bare if initial is not None and initial.bare.kind == Kind.CALL else None
    if made is not None and lifter.is_work_array(variable, made):
        # The program has already cleared its own, so a second of more than one row would cost more than it gains.
        given = [each for each in made.arguments if each.type.is_number]
        if any(node.is_binary("*") for node in given[0].walk()):
            return
    elif kind.levels[-1].is_number or (lifter.is_bundle(kind) and kind.is_plain_data and not lifter.is_view(kind)):
        callee = made.referenced if made is not None and not made.arguments else None
        is_bare = callee is not None and callee.kind == Kind.CONSTRUCTOR
        given = [each for each in variable.children if each.is_expression and not (is_bare and each.bare is made)]
    else:
        return
    if all(_still_holds(each, usage) for each in given):
        lifter.introduce(variable, initial, lifter.frame)
        if isinstance(row := lifter.frame.bindings[variable], Row):
            lifter.adopted[row.base] = variable


def _adopt_block(lifter: DeclarationLifter, pointer: Node) -> None:
    """One from `malloc` or `calloc`, which stays as it is for the original loops."""
    usage, statements, row = lifter.frame.usage, lifter.interface.statements, pointer.type.inner
    others = [_user_of(each) for each in usage.mentions_outside(pointer, statements)]
    settings = [each for each in others if each.is_binary("=") and each.children[0].variable is pointer]
    if not all(each in settings or _only_tests_or_frees(each) for each in others):
        return
    if len(settings) != usage.changes[pointer] or len(settings) > 1 or not row.levels[-1].is_number:
        return
    if settings and not _comes_first(settings[0], pointer, statements[0]):
        return
    value = allocation_in(settings[0].children[1] if settings else pointer.initializer)
    if value is None or not usage.is_private(pointer):
        return
    if usage.may_repeat(statements, after=settings[0] if settings else pointer):
        return
    spans = [each.span for each in value.arguments if _still_holds(each, usage)]
    if len(spans) < len(value.arguments) or None in spans or usage.names[pointer.spelling] > 1:
        return
    factors = spans[value.spelling == "aligned_alloc" :]
    size = " * ".join(f"(unsigned long)({lifter.unit.text.code_in(each)})" for each in filter(None, factors))
    outside = lifter.interface.named(pointer, pointer.spelling)
    lifter.note_extents(pointer, outside)
    count = lifter.interface.derived(outside, f"({size} / sizeof *{pointer.spelling})", is_natural=True)

    def bounds() -> list[prog.Operand]:
        return [
            *lifter.bounds_of(row, lifter.builder, pointer),
            lifter.numbers.apply("sub", lifter.builder.load(count), 1),
        ]

    place = lifter.builder.variable(prog.ascii_text(pointer.spelling), unbounded_array(row), bounds)
    if value.spelling == "calloc":
        lifter.fill_with(place, None)
    lifter.frame.bindings[pointer] = Alias(Pointer(Row(place, (), pointer.type), row))
    lifter.adopted[place] = pointer


def _comes_first(setting: Node, pointer: Node, nest: Node) -> bool:
    """Whether a pointer can have no other value at the nest."""
    block, initial = setting.parent, pointer.initializer
    is_unset = initial is None or not any(each.kind in (Kind.NAME, Kind.CALL, Kind.NEW) for each in initial.walk())
    return is_unset and any(each is block for each in nest.ancestors()) and setting.offset < nest.offset


def _user_of(name: Node) -> Node:
    return next(
        each for each in name.ancestors() if not each.is_implicit and each.kind not in (Kind.PARENTHESES, *CASTS)
    )


def _only_tests_or_frees(user: Node) -> bool:
    is_freed = (
        user.kind == Kind.CALL and user.spelling == "free" and bool(user.referenced and user.referenced.is_from_system)
    )
    is_tested = user.is_unary("!") or user.is_binary("==", "!=", "&&", "||") or user.kind == Kind.IF
    return is_freed or is_tested or any(each.kind == Kind.SIZEOF for each in (user, *user.ancestors()))


def _still_holds(expression: Node, usage: Usage) -> bool:
    """Whether it has the same value, and the same names, at the nest."""
    if expression.kind == Kind.SIZEOF and expression.constant is not None:
        return all(usage.names[each.spelling] <= 1 for each in expression.walk() if each.kind == Kind.NAME)
    if expression.kind == Kind.NAME:
        variable = expression.variable
        is_constant = variable is None or (variable.type.is_const and variable.type.is_number)
        is_own = variable in usage.declared
        return usage.names[expression.spelling] == is_own and (is_constant or usage.is_fixed(variable or expression))
    is_plain = expression.kind in _CONSTANTS or expression.is_implicit or expression.is_binary("+", "-", "*")
    return (is_plain or expression.is_unary("-")) and all(_still_holds(each, usage) for each in expression.children)
