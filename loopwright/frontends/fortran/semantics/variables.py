"""The ops that declare variables."""

from __future__ import annotations

from typing import TYPE_CHECKING

from xdsl.dialects.builtin import i64
from xdsl.ir import Region, SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import constants, datatypes, representation, statements
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.symbols import Form, Variable, made_name, may_be_finalised
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Designator, Expression, Shape
from loopwright.frontends.fortran.syntax import nodes

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_FLAGS = {
    "optional": "optional",
    "contiguous": "contiguous",
    "volatile": "volatile",
    "target": "target",
    "asynchronous": "target",
    "equivalenced": "may_overlap",
    "parameter": "constant",
    "unseen": "unseen",
    "threadprivate": "thread_local",
}


def place_of(lifter: Lifter, variable: Variable, mention: nodes.Node) -> SSAValue:
    """Declares a global, or a variable that is typed implicitly, where the procedure first names it."""
    if variable.static is None:
        if variable not in lifter.places:
            _declare_early(lifter, variable)
        return lifter.places[variable]
    key = (variable.static, variable.name)
    if key not in lifter.frame.statics:
        op = _variable_op(lifter, variable, mention)
        if isinstance(mention, nodes.Name) and mention.name != variable.name:
            op.set(spelling=mention.spelling)
        lifter.frame.statics[key] = prog.Builder.at_start(lifter.frame.op.body).move(op).results[0]
    return lifter.frame.statics[key]


def _declare_early(lifter: Lifter, variable: Variable) -> None:
    """A variable in the bounds of another that is declared before it, or one that has no declaration."""
    if not variable.bounds and not variable.length and not variable.corank:
        declare_at_start(lifter, variable, lifter.frame.op.body)
        return
    home = lifter.frame.op.body if variable.has("parameter") else lifter.frame.home or lifter.frame.op.body
    position = lifter.builder.block
    with lifter.builder.inside(home):
        # A module's constant is first named inside a statement, which it must come before.
        if (last := home.block.last_op) is not None and last.is_ancestor(position):
            lifter.builder.next_op = last
        declare(lifter, variable)


def _note(lifter: Lifter, variable: Variable, place: SSAValue) -> SSAValue:
    lifter.places[variable] = place
    lifter.frame.own.add(variable)
    return place


def declare(lifter: Lifter, variable: Variable) -> SSAValue:
    """Declares a variable that is not static, at the builder's position."""
    if variable in lifter.frame.declaring:
        lifter.refuse(variable.node, "declaration", f"the declaration of '{variable.spelling}' depends on itself")
    lifter.frame.declaring.add(variable)
    op = lifter.builder.move(_variable_op(lifter, variable, variable.node))
    lifter.frame.declaring.remove(variable)
    if variable.held_length and (length := variable.length):
        held = place_of(lifter, variable.held_length, variable.node)
        lifter.builder.set(held, lambda: lifter.builder.apply("max", lifter.index(length), 0))
    _note(lifter, variable, op.place)
    if not lifter.is_source:
        hold_cobounds(lifter, variable)
    if variable.has_coarrays and not variable.has("dummy") and not lifter.is_source:
        statements.hook("coarrays.allocation:release_on_exit")(lifter, lifter.variable(variable, variable.node))
    return op.place


def hold_cobounds(lifter: Lifter, variable: Variable) -> None:
    pairs = zip(variable.cobounds, variable.known_cobounds, strict=True)
    variable.cobounds = tuple(hold(lifter, "cobound", each) if known is None else each for each, known in pairs)


def declare_at_start(lifter: Lifter, variable: Variable, region: Region) -> SSAValue:
    op = prog.Builder.at_start(region).move(_variable_op(lifter, variable, variable.node))
    return _note(lifter, variable, op.place)


def _variable_op(lifter: Lifter, variable: Variable, mention: nodes.Node) -> prog.VariableOp:
    if variable.uncovered and not lifter.is_source:
        lifter.not_covered(mention, variable.uncovered)
    if variable.type.derived:
        representation.define_record(lifter, variable.type.derived)
    flags = list(dict.fromkeys(_FLAGS[attribute] for attribute in variable.attributes if attribute in _FLAGS))
    flags += [f"intent_{variable.intent}"] if variable.intent else []
    flags += ["target"] if variable.has_coarrays and "target" not in flags else []
    flags += ["assumed_size"] if variable.form is Form.ASSUMED_SIZE else []
    is_shared = variable.has("dummy") and (variable.has("target") or variable.corank) and not variable.has("value")
    flags += ["may_overlap"] if is_shared or variable.type.category is Category.UNKNOWN else []
    flags += ["finalised"] * _is_finalised(variable)
    op = prog.VariableOp(variable.spelling, representation.content_type(variable), flags=flags)
    if variable.static is not None:
        op.set(storage=prog.Storage.GLOBAL, symbol=variable.static.symbol, offset=variable.static.offset or None)
    outside, lifter.builder.location = lifter.builder.location, lifter.location(mention)
    op.location = lifter.builder.location
    if not variable.is_box and (
        variable.bounds or variable.length or (variable.shape and variable.form is Form.EXPLICIT)
    ):
        lifter.builder.fill(op.bounds, lambda: _bounds(lifter, variable, mention is variable.node))
    lifter.builder.location = outside
    if lifter.is_source:
        op.set(type_spelling=variable.type_spelling and prog.ascii_text(variable.type_spelling))
        if not variable.has("unseen"):
            prog.set_span(op, (mention.start, mention.end))
    return op


def _is_finalised(variable: Variable) -> bool:
    is_reset = variable.intent == "out" if variable.has("dummy") else variable.static is None
    return is_reset and not variable.has("pointer") and not variable.has("unseen") and may_be_finalised(variable.type)


def _bounds(lifter: Lifter, variable: Variable, is_declaration: bool) -> list[prog.Operand]:
    if (variable.bounds or variable.length) and (variable.static is None or (lifter.is_source and is_declaration)):
        return [lifter.index(each) for each in (*variable.bounds, variable.length) if each is not None]
    bounds: list[prog.Operand] = []
    for lower, extent in zip(variable.lowers or (1,) * variable.rank, variable.shape, strict=True):
        known = lower, None if lower is None or extent is None else lower + extent - 1
        bounds += [lifter.builder.value(prog.UnknownOp([], i64)) if each is None else each for each in known]
    return bounds


def inquired_bounds(lifter: Lifter, model: Designator) -> tuple[tuple[Expression, ...], Expression | None]:
    """The bounds, and the length if it is not constant, of a variable like this one."""

    def inquiry(what: prog.Inquiry, dimension: int | None = None) -> Expression:
        return Computed(
            nodes.Node(), datatypes.INDEX, (), lambda: lifter.builder.inquire(what, lifter.place(model), dimension)
        )

    ends = prog.Inquiry.LOWER, prog.Inquiry.UPPER
    has_length = model.type.category is Category.CHARACTER and model.type.length is None
    bounds = tuple(inquiry(what, dimension) for dimension in range(model.rank) for what in ends)
    return bounds, inquiry(prog.Inquiry.ELEMENT_SIZE) if has_length else None


def constant_place(lifter: Lifter, given: Constant) -> SSAValue:
    name = given.node if isinstance(given.node, nodes.Name) else made_name("constant", given.node)
    variable = Variable(name)
    variable.type, variable.shape, variable.lowers = given.type, given.shape, given.lowers
    variable.attributes = ("parameter",)
    # Analysis makes a new `Constant` for each mention of a name, but they share their elements.
    key = (id(given.elements), given.type, given.shape, given.lowers)
    if key not in lifter.frame.statics:
        variable.static = lifter.statics.constant(
            constants.encode(given), constants.addresses(given), lifter.builder.location
        )
        op = prog.Builder.at_start(lifter.frame.op.body).move(_variable_op(lifter, variable, name))
        lifter.frame.statics[key] = op.results[0]
        lifter.frame.constants.append(given)
    return lifter.frame.statics[key]


def temporary(name: nodes.Name, kind: Type, shape: Shape = ()) -> Variable:
    """A variable that can be assigned any value of this type and shape. It is yet to be declared."""
    variable = Variable(name)
    variable.type, variable.shape = kind, shape
    variable.lowers, variable.attributes = (1,) * len(shape), ("unseen",)
    if None in shape or kind.is_polymorphic or (kind.category is Category.CHARACTER and kind.length is None):
        variable.form = Form.DEFERRED
        variable.shape = variable.lowers = (None,) * len(shape)
        variable.attributes += ("allocatable",)
    return variable


def hold(lifter: Lifter, spelling: str, given: Expression) -> Designator:
    """Evaluates an expression now, into a new variable."""
    name = made_name(spelling, given.node)
    variable = temporary(name, datatypes.INTEGER if given.type.category is Category.BOZ else given.type, given.shape)
    declare(lifter, variable)
    held = lifter.variable(variable, name)
    with lifter.builder.statement():
        lifter.assign(held, given)
    return held


def evaluated(lifter: Lifter, given: Computed) -> Designator:
    """A place that is given the value wherever the place is built."""
    if lifter.is_source:
        lifter.not_covered(given.node, "a part of a value")

    def locate() -> SSAValue:
        variable = temporary(made_name("value", given.node), given.type, given.shape)
        place = declare(lifter, variable)
        lifter.assign(lifter.variable(variable, variable.node), given)
        return lifter.builder.target(place)

    return Designator(given.node, given.type, given.shape, locate, None, frozenset(["read_only", "contiguous"]))
