"""What the grammar's rules for executable statements build."""

from __future__ import annotations

from loopwright.frontends.fortran.syntax import nodes
from loopwright.frontends.fortran.syntax.grammar.arguments import (
    expect,
    name_arguments,
    only_keywords,
    placed,
    plain,
    split_keywords,
)
from loopwright.frontends.fortran.syntax.grammar.build_types import LooseType, as_type
from loopwright.frontends.fortran.syntax.malformed import Malformed
from loopwright.frontends.fortran.syntax.nodes import Expression, Item, Keyword, Name

_STATUS = ("stat", "errmsg")
_IMAGE_CONTROLS: dict[str, tuple[int, tuple[str, ...]]] = {
    "sync all": (0, _STATUS),
    "sync memory": (0, _STATUS),
    "sync images": (1, _STATUS),
    "sync team": (1, _STATUS),
    "event post": (1, _STATUS),
    "event wait": (1, ("until_count", *_STATUS)),
    "lock": (1, ("acquired_lock", *_STATUS)),
    "unlock": (1, _STATUS),
    "form team": (2, ("new_index", *_STATUS)),
    "fail image": (0, ()),
}
"""How many unnamed arguments each has, and its keywords."""


def build_end(kind: str, name: Name | None) -> Item:
    if name is not None and not kind:
        raise Malformed(name.start, f"'end {name.spelling}' does not say what kind of thing ends")
    return nodes.End(kind, name.name if name else None)


def build_end_team(arguments: list[Expression] | None, name: Name | None) -> Item:
    return nodes.EndTeam("team", name.name if name else None, _status(arguments))


def _status(arguments: list[Expression] | None) -> list[Keyword]:
    return only_keywords(name_arguments(arguments or [], ()), *_STATUS)


# Simple statements


def build_call(designator: Expression) -> Item:
    call = designator if isinstance(designator, nodes.Apply) else nodes.Apply(designator, [])
    if not isinstance(call.base, Name | nodes.Component):
        raise Malformed(call.base.start, "expected the name of a subroutine")
    return nodes.Call(call.base, call.arguments)


def _objects(arguments: list[Expression]) -> tuple[list[Expression], list[Keyword]]:
    objects, options = split_keywords(arguments)
    if not objects:
        raise Malformed(arguments[0].start, "expected a variable")
    return objects, options


def build_allocate(kind: LooseType | None, arguments: list[Expression]) -> Item:
    objects, options = _objects(arguments)
    return nodes.Allocate(as_type(kind) if kind else None, objects, only_keywords(options, "source", "mold", *_STATUS))


def build_deallocate(arguments: list[Expression]) -> Item:
    objects, options = _objects(arguments)
    return nodes.Deallocate(objects, only_keywords(options, *_STATUS))


def build_input_output(kind: str, arguments: list[Expression], items: list[Expression]) -> Item:
    transfers = kind in ("read", "write")
    specifiers = name_arguments(arguments, ("unit", "fmt") if transfers else ("unit",))
    if items and not transfers and (kind, specifiers[0].name) != ("inquire", "iolength"):
        raise Malformed(items[0].start, f"'{kind}' takes no list of items")
    return nodes.InputOutput(kind, specifiers, items)


def build_console(kind: str, layout: Expression, items: list[Expression] | None) -> Item:
    specifiers = name_arguments([placed(nodes.Star(), layout), layout], ("unit", "fmt"))
    return nodes.InputOutput(kind, specifiers, items or [])


def build_position(kind: str, unit: Expression) -> Item:
    return build_input_output(kind.replace(" ", ""), [unit], [])


def build_assigned_go_to(variable: Name, targets: list[int] | None) -> Item:
    return nodes.AssignedGoTo(variable, targets or [])


def build_arithmetic_if(value: Expression, targets: list[int]) -> Item:
    if len(targets) != 3:
        raise Malformed(value.end, "an arithmetic 'if' has three labels")
    return nodes.ArithmeticIf(value, targets)


def build_stop(kind: str, code: Expression | None, keyword: Name | None, quiet: Expression | None) -> Item:
    if keyword is not None and keyword.name != "quiet":
        raise Malformed(keyword.start, "expected 'quiet'")
    return nodes.Stop(kind, code, quiet)


def build_image_control(kind: str, arguments: list[Expression] | None) -> Item:
    count, allowed = _IMAGE_CONTROLS[kind]
    unnamed, options = split_keywords(arguments)
    if len(unnamed) != count:
        raise Malformed(0, f"'{kind}' takes {count} argument{'s' * (count != 1)} without a keyword")
    return nodes.ImageControl(kind, unnamed, only_keywords(options, *allowed))


# Constructs


def build_one_line_if(condition: Expression, action: Item) -> Item:
    return nodes.If(condition, body=[action])


def build_else_if(condition: Expression, name: str | None) -> Item:
    return nodes.Else(condition, name=name)


def build_otherwise(name: str | None) -> Item:
    return nodes.Else(None, name=name)


def build_loop(terminal: int | None, control: nodes.Loop | None) -> Item:
    loop = control or nodes.DoWhile(None)
    loop.terminal = terminal
    return loop


def build_concurrent_header(
    kind: LooseType | None, ranges: list[nodes.IndexRange], mask: Expression | None
) -> nodes.ConcurrentHeader:
    return nodes.ConcurrentHeader(as_type(kind) if kind else None, ranges, mask)


def build_default_locality() -> nodes.Locality:
    return nodes.Locality("default", [])


def build_reduction(operator: str, names: list[Name]) -> nodes.Locality:
    return nodes.Locality("reduce", names, operator)


def build_where(mask: Expression, action: Item | None) -> Item:
    return nodes.Where(mask, body=[action] if action else [])


def build_else_where(mask: Expression | None, name: str | None) -> Item:
    return nodes.ElseWhere(mask, name=name)


def build_forall(header: nodes.ConcurrentHeader, action: Item | None) -> Item:
    return nodes.Forall(header, body=[action] if action else [])


def build_case(values: list[Expression], name: str | None) -> Item:
    for value in values:
        if not isinstance(value, nodes.Range):
            plain(value)
        elif value.stride or isinstance(value.upper, nodes.Star) or not (value.lower or value.upper):
            raise Malformed(value.start, "expected a range such as '1:3', '1:' or ':3'")
    return nodes.Case(values, name=name)


def build_case_default(name: str | None) -> Item:
    return nodes.Case(None, name=name)


def build_type_is(kind: LooseType, name: str | None) -> Item:
    return nodes.TypeGuard(as_type(kind), True, name=name)


def build_class_is(kind: LooseType, name: str | None) -> Item:
    return nodes.TypeGuard(as_type(kind), False, name=name)


def build_class_default(name: str | None) -> Item:
    return nodes.TypeGuard(None, False, name=name)


def build_rank(rank: Expression, name: str | None) -> Item:
    return nodes.RankGuard(rank, name=name)


def build_rank_default(name: str | None) -> Item:
    return nodes.RankGuard(None, name=name)


def build_critical(arguments: list[Expression] | None) -> Item:
    return nodes.Critical(_status(arguments))


def build_coarray_association(declared: Expression, selector: Expression) -> nodes.Association:
    coarray = expect(declared, nodes.Coindexed, "a name with cobounds")
    return nodes.Association(expect(coarray.base, Name, "a name"), selector, coarray.arguments)


def build_change_team(arguments: list[Expression | nodes.Association]) -> Item:
    team = plain(expect(arguments[0], Expression, "a team"))
    associations = [each for each in arguments if isinstance(each, nodes.Association)]
    options = [each for each in arguments[1:] if isinstance(each, Expression)]
    return nodes.ChangeTeam(team, associations, _status(options))
