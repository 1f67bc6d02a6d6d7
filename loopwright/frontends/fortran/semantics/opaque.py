"""For source output: text that is kept as it is, with what it may read, write and do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics import (
    association,
    datatypes,
    definability,
    entities,
    intrinsic_modules,
    labels,
    statement_functions,
    statements,
)
from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.scopes import Kind, Scope
from loopwright.frontends.fortran.semantics.symbols import UNSEEN, Namelist, StatementFunction, Variable, made_name
from loopwright.frontends.fortran.semantics.typed import Computed, Constant, Designator, Expression
from loopwright.frontends.fortran.syntax import nodes, spans
from loopwright.support.diagnostics import Refusal

if TYPE_CHECKING:
    from loopwright.frontends.fortran.semantics.lifter import Lifter

_CONNECTIVES = (".not.", ".and.", ".or.", ".eqv.", ".neqv.")
_REPORTS = frozenset(["iostat", "iomsg", "size", "newunit", "id"])
_KINDS = {nodes.SelectCase: "select", nodes.SelectType: "select", nodes.SelectRank: "select"}


def _effect(lifter: Lifter, kind: str, reason: str | None = None) -> None:
    lifter.builder.add(prog.EffectOp(kind, reason and prog.ascii_text(reason)))


def _understood(lifter: Lifter, node: nodes.Expression) -> Expression | None:
    """What a designator or function reference means; a variable's place is enough."""
    try:
        return lifter.expression(node)
    except Refusal as refusal:
        if not lifter.tolerates(refusal):
            raise
    outside, lifter.accepts_unknown = lifter.accepts_unknown, True
    try:
        found = lifter.expression(node)
    except Refusal:
        return None
    finally:
        lifter.accepts_unknown = outside
    return found if isinstance(found, Designator) else None


def mention(lifter: Lifter, node: nodes.Node, mode: str = "read") -> list[SSAValue]:
    """Records the accesses of an expression, and gives the places and values that it depends on."""
    if not isinstance(node, nodes.Name | nodes.Apply | nodes.Component):
        return _mention_parts(lifter, node, mode)
    found = _understood(lifter, node)
    try:
        if found is not None:
            return _accessed(lifter, found, mode)
    except Refusal as refusal:
        if not lifter.tolerates(refusal):
            raise
    if isinstance(node, nodes.Name):
        return []
    # Some part of the base is meant.
    is_read = mode in ("read", "pass")
    places = [] if _is_function(lifter, node.base) else mention(lifter, node.base, mode if is_read else "update")
    if isinstance(node, nodes.Component):
        return places
    is_section = any(isinstance(each, nodes.Range) for each in node.arguments)
    function = lifter.scope.find(node.base.name) if isinstance(node.base, nodes.Name) else None
    may_be_call = False
    if isinstance(function, StatementFunction) and not function.is_expanding:
        with statement_functions.expanding(lifter, function, {}):
            places = mention(lifter, function.body)
    elif may_be_call := is_read and not is_section and not _is_intrinsic(lifter, node.base):
        _effect(lifter, "unknown", f"'{lifter.text(node.base)}' may be a function whose definition is not known")
    arguments = [mention(lifter, each, "pass" if may_be_call else "read") for each in node.arguments]
    return [*places, *(value for values in arguments for value in values)]


def _accessed(lifter: Lifter, found: Expression, mode: str) -> list[SSAValue]:
    if isinstance(found, Computed):
        return [lifter.builder.value(prog.UnknownOp([value := lifter.value(found)], value.type))]
    if not isinstance(found, Designator):
        return []
    if mode == "pass" and not definability.may_change(lifter, found):
        mode = "read"
    place = lifter.box(found) if found.is_box and mode not in ("read", "pass") else lifter.place(found)
    for each in dict.fromkeys([place, lifter.builder.target(place)]):
        lifter.builder.add(prog.AccessOp(mode, each))
    return [place]


def _is_function(lifter: Lifter, base: nodes.Expression) -> bool:
    if not isinstance(base, nodes.Name):
        return False
    symbol = lifter.scope.find(base.name)
    if symbol is not None:
        return not isinstance(symbol, Variable)
    return _is_intrinsic(lifter, base) or not entities.may_be_unseen(lifter, base)


def _is_intrinsic(lifter: Lifter, name: nodes.Expression) -> bool:
    if not isinstance(name, nodes.Name) or lifter.scope.find(name.name) is not None:
        return False
    found = intrinsic_modules.procedure(name.name)
    return found is not None and found.is_pure


def _mention_parts(lifter: Lifter, node: nodes.Node, mode: str) -> list[SSAValue]:
    if isinstance(node, nodes.IntegerLiteral | nodes.RealLiteral | nodes.LogicalLiteral | nodes.StringLiteral):
        return []
    if isinstance(node, nodes.Keyword):
        return mention(lifter, node.value, mode)
    if isinstance(node, nodes.ImpliedDo):
        found = [value for each in (node.first, node.last, node.step) if each for value in mention(lifter, each)]
        found += mention(lifter, node.counter, "write")
        # One element stands for many here, so the counter is as good as unknown.
        for item in node.items:
            found += mention(lifter, item, mode)
            if root := entities.root_of(item):
                found += mention(lifter, made_name(root.name, root), mode) if _is_variable(lifter, root) else []
        return found
    if isinstance(node, nodes.Unary | nodes.Binary) and node.operator[0] == "." and node.operator not in _CONNECTIVES:
        _effect(lifter, "unknown", f"the operator {node.operator} is not known")
    if isinstance(node, nodes.Coindexed):
        _effect(lifter, "unknown", "it reaches another image")
    children = [each for each in nodes.children(node) if isinstance(each, nodes.Expression | nodes.IndexRange)]
    return [value for each in children for value in mention(lifter, each)]


def _is_variable(lifter: Lifter, name: nodes.Name) -> bool:
    return isinstance(lifter.scope.find(name.name), Variable)


def unknown_value(lifter: Lifter, node: nodes.Expression, kind: Type) -> Computed:
    def build() -> SSAValue:
        return lifter.builder.value(prog.UnknownOp(mention(lifter, node), lifter.value_type(kind)))

    return Computed(node, kind, (), build)


@contextmanager
def _line(lifter: Lifter, item: nodes.Item, *flags: str) -> Iterator[None]:
    with lifter.statement(item) as op:
        op.add_flags("opaque", *flags)
        spans.mark_statement(op, item)
        yield


def lift(lifter: Lifter, item: nodes.Item) -> None:
    if isinstance(item, nodes.Construct):
        construct(lifter, item)
        return
    with _line(lifter, item):
        match item:
            case nodes.Assignment():
                target = _understood(lifter, item.target)
                if target is not None and target.type.derived:
                    _effect(lifter, "unknown", "this assignment may call a procedure")
                mention(lifter, item.value)
                mention(lifter, item.target, "may_write" if lifter.frame.masks else "write")
            case nodes.InputOutput():
                _input_output(lifter, item)
            case nodes.Stop() | nodes.ComputedGoTo() | nodes.ArithmeticIf() | nodes.AssignedGoTo() | nodes.Return():
                _mention_parts(lifter, item, "read")
                _effect(lifter, "stop" if isinstance(item, nodes.Stop) else "jump")
            case nodes.Unparsed():
                _effect(lifter, "unknown", "this statement is not Fortran as it stands")
                for name in item.names:
                    if isinstance(lifter.scope.find(name), Variable):
                        mention(lifter, made_name(name, item), "update")
            case _:
                _effect(lifter, "unknown", "what this statement does is not known")
                for each in nodes.children(item):
                    is_called = isinstance(item, nodes.Call) and each is item.procedure and isinstance(each, nodes.Name)
                    if not is_called and not isinstance(each, nodes.TypeSpec):
                        mention(lifter, each, "update")
        if isinstance(item, nodes.InputOutput | nodes.Call) and labels.targets_of(item):
            _effect(lifter, "jump")


def _input_output(lifter: Lifter, item: nodes.InputOutput) -> None:
    is_input = item.kind == "read"
    is_internal, members = False, []
    for specifier in item.specifiers:
        value = specifier.value
        group = lifter.scope.lookup(value.name) if isinstance(value, nodes.Name) else None
        if isinstance(group, Namelist):
            for member in (members := group.members):
                place = lifter.place(lifter.variable(member, made_name(member.name, value)))
                lifter.builder.add(prog.AccessOp("may_write" if is_input else "read", place))
            continue
        is_written = specifier.name in _REPORTS or (item.kind == "inquire" and specifier.name not in ("unit", "file"))
        if specifier.name == "unit" and not isinstance(value, nodes.Star):
            unit = _understood(lifter, value)
            category = unit.type.category if unit else Category.UNKNOWN
            is_internal = category is Category.CHARACTER
            is_written = item.kind == "write" and (is_internal or category is Category.UNKNOWN)
        mention(lifter, value, "may_write" if is_written else "read")
    for each in item.items:
        mention(lifter, each, "may_write" if is_input else "read")
    if any(_is_derived(lifter, each) for each in item.items) or any(each.type.derived for each in members):
        _effect(lifter, "unknown", "a procedure may define the input or output of this type")
    if not is_internal:
        _effect(lifter, "output" if item.kind in ("write", "print") else "input")


def _is_derived(lifter: Lifter, item: nodes.Expression) -> bool:
    if isinstance(item, nodes.ImpliedDo):
        return any(_is_derived(lifter, each) for each in item.items)
    found = _understood(lifter, item)
    return found is not None and found.type.derived is not None


def construct(lifter: Lifter, node: nodes.Construct) -> None:
    """Keeps a construct's own lines, and lifts the statements between them."""
    parts = statements.parts_of(node)
    kind = _KINDS.get(type(node)) or type(node).__name__.lower()
    op = lifter.builder.add(prog.ConstructOp(kind, len(parts)))
    with statements.inside(lifter, node, op):
        for part, region in zip(parts, op.parts, strict=True):
            with lifter.builder.inside(region), lifter.within(Scope(Kind.CONSTRUCT, lifter.scope)):
                with _line(lifter, part, "own_line"):
                    _header(lifter, part)
                _introduce_names(lifter, node, part)
                _body(lifter, node, part)
                if part is parts[-1] and node.closing is not None:
                    if isinstance(node, statements.ENDS_INSIDE):
                        lifter.frame.labels.place(lifter, node.closing)
                    with _line(lifter, node.closing, "own_line"):
                        pass


def _header(lifter: Lifter, part: nodes.Construct | nodes.Branch) -> None:
    match part:
        case nodes.Associate():
            for each in part.associations:
                mention(lifter, each.selector)
        case nodes.SelectType() | nodes.SelectRank():
            mention(lifter, part.selector)
        case nodes.DoConcurrent() | nodes.Forall():
            _mention_parts(lifter, part.header, "read")
        case _:
            _mention_parts(lifter, part, "read")
    if isinstance(part, nodes.Do):
        mention(lifter, part.counter, "write")
    if isinstance(part, nodes.Critical | nodes.ChangeTeam | nodes.Block):
        _effect(lifter, "unknown", "what this construct does is not known")


def _body(lifter: Lifter, node: nodes.Construct, part: nodes.Construct | nodes.Branch) -> None:
    items = [*(node.specification if isinstance(node, nodes.Block) else ()), *part.body]
    if not isinstance(node, nodes.Where | nodes.Forall | nodes.Block):
        statements.lift_all(lifter, items)
        return
    # These statements do not mean what they would elsewhere.
    lifter.frame.masks.append(Expression(node, datatypes.LOGICAL, ()))
    for item in items:
        if statements.is_claw(item):
            lifter.refuse(item, "directive", "this directive is inside a construct that is not understood")
        if isinstance(item, nodes.Executable | nodes.Unparsed):
            lift(lifter, item)
        else:
            statements.keep(lifter, item)
    lifter.frame.masks.pop()


def _introduce_names(lifter: Lifter, node: nodes.Construct, part: nodes.Construct | nodes.Branch) -> None:
    if isinstance(node, nodes.Associate | nodes.ChangeTeam):
        pairs = [(each.name, each.selector) for each in node.associations]
    elif isinstance(node, nodes.SelectType | nodes.SelectRank) and part is not node:
        pairs = [(association.associate_name(lifter, node), node.selector)]
    else:
        return
    selectors = [_selector(lifter, written) for _, written in pairs]
    for (name, _), selector in zip(pairs, selectors, strict=True):
        if part is node:
            lifter.scope.add(association.name_for(lifter, name, selector))
            continue
        # The selector's text is on another line.
        outside, lifter.marks_spans = lifter.marks_spans, False
        variable = association.name_for(lifter, name, selector)
        lifter.marks_spans = outside
        try:
            if not isinstance(part, nodes.TypeGuard):
                lifter.not_covered(part, "`select rank`")
            variable = association.narrowed(
                lifter,
                name,
                lifter.variable(variable, made_name(name.name)),
                association.guarded_type(lifter, selector, part),
            )
        except Refusal as refusal:
            if not lifter.tolerates(refusal):
                raise
            variable.uncovered, variable.type, lifter.has_gaps = UNSEEN, datatypes.UNKNOWN, True
        lifter.scope.add(variable)


def _selector(lifter: Lifter, node: nodes.Expression) -> Expression:
    """A part of a variable that is not understood stands as all of that variable, of an unknown type."""
    found = _understood(lifter, node)
    if isinstance(found, Designator | Computed | Constant):
        return found
    root = entities.root_of(node)
    whole = root and _understood(lifter, made_name(root.name, root))
    if isinstance(whole, Designator):
        return Designator(nodes.Node(), datatypes.UNKNOWN, (), whole.locate, whole.root, frozenset(["through_pointer"]))
    lifter.has_gaps = True
    return unknown_value(lifter, node, datatypes.UNKNOWN)
