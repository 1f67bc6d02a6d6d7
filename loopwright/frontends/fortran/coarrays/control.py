"""Image control statements."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute, SSAValue

from loopwright.dialects import coarray, prog
from loopwright.frontends.fortran.coarrays import access, declarations
from loopwright.frontends.fortran.semantics import association, designators, statements, variables
from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import Static, Variable
from loopwright.frontends.fortran.semantics.typed import Designator, Expression
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_Operands = dict[str, SSAValue]
_RESULTS = {"stat": Category.INTEGER, "errmsg": Category.CHARACTER, "acquired_lock": Category.LOGICAL}
_OWN_OPTIONS = {"event wait": "until_count", "lock": "acquired_lock", "form team": "new_index"}


def check_allowed(lifter: Lifter, node: nodes.Node, what: str = "an image control statement") -> None:
    if not lifter.lifts_coarrays:
        lifter.not_covered(node, "coarrays")
    lifter.require_impure(node, what)
    if lifter.frame.concurrent:
        lifter.refuse(node, "coarray", f"{what} is not allowed in {lifter.frame.concurrent}")
    if any(isinstance(around.node, nodes.Critical) for around in lifter.frame.constructs):
        lifter.refuse(node, "coarray", f"{what} is not allowed in `critical`")


def reports(lifter: Lifter, options: Mapping[str, Expression]) -> _Operands:
    """The places that a statement or subroutine tells its outcome in."""
    for key in _RESULTS.keys() & options.keys():
        if isinstance(given := options[key], Designator) and given.has("coindexed"):
            lifter.refuse(given.node, "coarray", f"{key}= cannot be on another image")
        lifter.definable(lifter.expect(given, _RESULTS[key], what=f"{key}="))
    return {key: lifter.place(options[key]) for key in _RESULTS if key in options}


def control(lifter: Lifter, action: str, operands: _Operands, flags: Iterable[str] = ()) -> None:
    lifter.builder.add(coarray.ControlOp(action, operands, flags))


@contextmanager
def unless_failed(lifter: Lifter, options: Mapping[str, Expression]) -> Iterator[None]:
    """For the later steps of a statement that may have `stat=`."""
    builder, stat = lifter.builder, options.get("stat")

    def has_succeeded() -> SSAValue:
        assert stat is not None
        return builder.apply("eq", value_or_zero(lifter, stat), 0)

    with builder.if_(has_succeeded) if stat else nullcontext():
        yield


def value_or_zero(lifter: Lifter, number: Expression) -> SSAValue:
    """Zero if it is an absent argument."""
    builder = lifter.builder
    if not number.has("optional"):
        return lifter.index(number)
    choice = builder.add(prog.ConditionalOp(builder.inquire(prog.Inquiry.PRESENT, lifter.box(number)), i64))
    builder.fill(choice.then, lambda: [lifter.index(number)])
    builder.fill(choice.otherwise, lambda: [0])
    return choice.result


def shared_variable(lifter: Lifter, spelling: str, content: Attribute) -> SSAValue:
    """A new static coarray, which starts as zero."""
    at = Static(f"{lifter.scope.prefix}{spelling}{next(lifter.serial)}")
    lifter.statics.reserve(at, prog.size_of(content) or 0, lifter.builder.location, ("private",))
    return lifter.builder.variable(spelling, content, None, prog.Storage.GLOBAL, ["target"], symbol=at.symbol)


def _options(lifter: Lifter, written: Sequence[nodes.Keyword], own: str | None = None) -> _Operands:
    given: dict[str, Expression] = {}
    for option in written:
        if option.name not in ("stat", "errmsg", own) or option.name in given:
            lifter.refuse(option, "syntax", f"{option.name}= is repeated, or has no meaning here")
        given[option.name] = lifter.expression(option.value)
    numbers = {
        key: lifter.expect(each, Category.INTEGER, what=f"{key}=") for key, each in given.items() if key not in _RESULTS
    }
    return reports(lifter, given) | {key: lifter.index(each) for key, each in numbers.items()}


def _images(lifter: Lifter, node: nodes.Expression) -> _Operands:
    if isinstance(node, nodes.Star):
        return {}
    images = lifter.expression(node)
    lifter.expect(images, Category.INTEGER, rank=min(images.rank, 1), what="the set of images")
    return {"images": lifter.operand(images) if images.shape else lifter.index(images)}


def _shared_word(lifter: Lifter, node: nodes.Expression, kind: str, may_be_remote: bool = True) -> SSAValue:
    given = lifter.definable(access.require_type(lifter, lifter.expression(node), f"{kind}_type", f"the {kind}"))
    if given.has("coindexed") and not may_be_remote:
        lifter.refuse(node, "coarray", "an image can only wait for its own event")
    if not given.has("coindexed") and not given.has("in_coarray"):
        lifter.refuse(node, "coarray", f"the {kind} must be a coarray, or a part of one")
    return access.word_of(lifter, given)


def _posted(lifter: Lifter, node: nodes.Expression) -> _Operands:
    event = _shared_word(lifter, node, "event")
    return {"event": event} | ({"window": window} if (window := access.window_of(event)) else {})


def _formed(lifter: Lifter, number: nodes.Expression, team: nodes.Expression) -> _Operands:
    variable = lifter.definable(access.require_type(lifter, lifter.expression(team), "team_type", "the team"))
    given = lifter.scalar(number, Category.INTEGER, "the team number")
    return {"number": lifter.index(given), "team": access.word_of(lifter, variable)}


_OPERANDS: dict[str, tuple[int, Callable[..., _Operands]]] = {
    **dict.fromkeys(("sync all", "sync memory", "fail image"), (0, lambda _: {})),
    "sync images": (1, _images),
    "sync team": (1, lambda lifter, team: {"team": access.team_of(lifter, lifter.expression(team))()}),
    "event post": (1, _posted),
    "event wait": (1, lambda lifter, event: {"event": _shared_word(lifter, event, "event", may_be_remote=False)}),
    **dict.fromkeys(("lock", "unlock"), (1, lambda lifter, lock: {"lock": _shared_word(lifter, lock, "lock")})),
    "form team": (2, _formed),
}
"""How many arguments each statement has, and what builds their operands."""


def statement(lifter: Lifter, node: nodes.ImageControl) -> None:
    if node.kind != "fail image" or not lifter.lifts_coarrays:
        check_allowed(lifter, node)
    count, operands_of = _OPERANDS[node.kind]
    if len(node.arguments) != count:
        lifter.refuse(node, "syntax", f"`{node.kind}` takes {count} argument{'s' * (count != 1)} without a keyword")
    with lifter.statement(node):
        operands = operands_of(lifter, *node.arguments) | _options(lifter, node.options, _OWN_OPTIONS.get(node.kind))
        control(lifter, node.kind.replace(" ", "_"), operands)


def _body(lifter: Lifter, node: nodes.Construct) -> None:
    with lifter.builder.scope() as op, statements.inside(lifter, node, op):
        statements.lift_all(lifter, node.body)
        lifter.frame.labels.place(lifter, node.closing)


def critical(lifter: Lifter, node: nodes.Critical) -> None:
    check_allowed(lifter, node)
    lock = shared_variable(lifter, "critical", i64)
    with lifter.statement(node):
        control(lifter, "critical", {"lock": lock} | _options(lifter, node.options))
    _body(lifter, node)
    with lifter.statement(node.closing or node):
        control(lifter, "end_critical", {"lock": lock})


def _renamed(lifter: Lifter, written: nodes.Association) -> Variable:
    """A coarray under another name and other cobounds."""
    selector = lifter.expression(written.selector)
    access.coarray_of(lifter, selector, "the selector")
    if not isinstance(written.selector, nodes.Name):
        lifter.refuse(written.selector, "coarray", "the selector must be the name of a coarray")
    cobounds = declarations.cobounds_of(lifter, declarations.pairs_of(written.cobounds or ()), written.name)
    if not cobounds:
        lifter.refuse(written.name, "syntax", "this name needs cobounds")
    variable = association.name_for(lifter, written.name, selector)
    variable.corank, variable.cobounds = len(written.cobounds or ()), tuple(cobounds)
    variable.known_cobounds = tuple(map(designators.known_integer, cobounds))
    variables.hold_cobounds(lifter, variable)
    return variable


def change_team(lifter: Lifter, node: nodes.ChangeTeam) -> None:
    check_allowed(lifter, node)
    with lifter.builder.scope():
        scope = Scope(Kind.CONSTRUCT, lifter.scope)
        selected: set[str] = set()
        for each in node.associations:
            for name, earlier in ((each.name, scope.names), (each.selector, selected)):
                if isinstance(name, nodes.Name) and name.name in earlier:
                    lifter.refuse(name, "declaration", f"'{name.spelling}' is associated twice")
            selected.add(getattr(each.selector, "name", ""))
            scope.add(_renamed(lifter, each))
        with lifter.statement(node):
            team = access.team_of(lifter, lifter.expression(node.team))()
            control(lifter, "change_team", {"team": team} | _options(lifter, node.options))
        with lifter.within(scope):
            _body(lifter, node)
        closing = node.closing
        with lifter.statement(closing or node):
            control(lifter, "end_team", _options(lifter, closing.options if isinstance(closing, nodes.EndTeam) else ()))
