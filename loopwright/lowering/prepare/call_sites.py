"""Puts a procedure's body in the place of one call."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.analysis.effects import Callees, effects_of, effects_of_value, expression_ops
from loopwright.analysis.places import has_flag, is_pointed_at, root_of
from loopwright.dialects import prog
from loopwright.lowering.prepare.presence import answer_presence, if_present, is_absent, stand_in
from loopwright.lowering.prepare.small_arguments import Copy, is_better_copied
from loopwright.lowering.pruning.branches import drop_settled_branches


def inline_call(call: prog.CallOp, label: str, callees: Callees) -> prog.BlockOp | None:
    """Gives the block, with this label, that now does the call's work. None if the call had to stay."""
    callee, statement = callees.body_of(call), call.parent_op()
    if callee is None or statement is None or not _can_run_first(call, callee, statement, callees):
        return None
    builder = prog.Builder.before(statement)
    mapping: dict[SSAValue, SSAValue] = {}
    if (result := callee.result_variable) is not None:
        mapping[result.place] = builder.variable(result.spelling.data, result.content)
    given = dict(zip(callee.arguments, call.arguments, strict=True))
    mapping |= {dummy.place: stand_in(builder, dummy) for dummy, actual in given.items() if is_absent(actual)}
    actuals = {dummy: if_present(actual) for dummy, actual in given.items() if not is_absent(actual)}
    copies = {
        dummy.place: Copy(builder, dummy, each) for dummy, each in actuals.items() if is_better_copied(dummy, each)
    }
    mapping |= {dummy: copy.place for dummy, copy in copies.items()}
    with builder.scope(label) as scope:
        for dummy, actual in actuals.items():
            if not prog.rank_of(dummy.content):
                mapping[dummy.place] = _bind_scalar(builder, dummy, actual)
        for op in callee.body.block.ops:
            if isinstance(op, prog.VariableOp) and op in actuals and op.place not in mapping:
                mapping[op.place] = _bind_array(builder, op, actuals[op], mapping)
            elif not (op.results and op.results[0] in mapping):
                builder.move(op.clone(mapping))
    _rename_constructs(scope, label)
    for dummy, actual in actuals.items():
        if is_pointed_at(dummy.place) and isinstance(variable := root_of(actual).owner, prog.VariableOp):
            variable.add_flags("target")
    questions = [
        (use.operation, given[dummy]) for dummy in given for use in dummy.place.uses if _asks_presence(use.operation)
    ]
    for question, actual in questions:
        answer_presence(mapping[question.results[0]], actual)
    if questions:
        drop_settled_branches(scope)
    for copy in copies.values():
        copy.write_back()
    returns = [op for op in prog.walk(scope) if isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.RETURN]
    for jump in returns:
        if jump is scope.body.block.last_op:
            prog.erase(jump)
        else:
            jump.set(kind=prog.Jump.EXIT, target=label)
    if result is not None and call.result is not None:
        call.result.replace_all_uses_with(prog.Builder.before(call).load(mapping[result.place]))
    prog.erase(call)
    for choice in {actual.owner: None for actual in given.values() if if_present(actual) is not actual}:
        if isinstance(choice, prog.ConditionalOp) and choice.result.first_use is None:
            prog.erase(choice)
    prog.erase_unused(statement)
    if isinstance(statement, prog.StatementOp) and statement.body.block.is_empty:
        prog.erase(statement)
    return scope


def _rename_constructs(scope: prog.BlockOp, prefix: str) -> None:
    """The caller may have constructs of the same names around the call."""
    for op in prog.walk(scope):
        key = "target" if isinstance(op, prog.JumpOp) else "label"
        if isinstance(op, prog.Op) and isinstance(name := op.properties.get(key), StringAttr):
            op.set(**{key: f"{prefix}.{name.data}"})


def _can_run_first(call: prog.CallOp, callee: prog.ProcedureOp, statement: Operation, callees: Callees) -> bool:
    """Whether the call may move to before its statement, with its arguments computed again at each use."""
    is_plain = isinstance(statement, prog.StatementOp | prog.IfOp) and call.parent is statement.regions[0].block
    dummies = callee.arguments
    if not is_plain or len(dummies) != len(call.arguments) or not all(map(_fits, dummies, call.arguments)):
        return False
    result = callee.result_variable
    if (result.content if result else None) != (call.result.type if call.result else None):
        return False
    if not _sees_only_what_the_call_sees(callee, statement):
        return False
    earlier: list[Operation] = []
    while (op := (earlier[-1] if earlier else call).prev_op) is not None:
        earlier.append(op)
    before, own = effects_of(earlier, callees), effects_of(call, callees)
    values = [each for each in call.arguments if not isinstance(each.type, prog.RefType)]
    by_value = {op for each in values for op in expression_ops(each) if each.has_one_use()}
    kept = effects_of([op for op in earlier if op not in by_value], callees)
    places = [effects_of_value(each) for each in call.arguments if each not in values]
    return before.is_pure and not any(own.may_change(each) for each in [kept, *places])


def _fits(dummy: prog.VariableOp, actual: SSAValue) -> bool:
    wanted, given = dummy.content, prog.content_of(actual)
    if has_flag(dummy.place, "volatile") or (dummy.has("optional") and not _may_be_optional(dummy, actual)):
        return False
    if is_absent(actual):
        return dummy.has("optional")
    if isinstance(wanted, prog.ClassType):
        return isinstance(actual.type, prog.RefType) and not prog.rank_of(given) and _ignores_dynamic_type(dummy)
    element = prog.element_of(wanted)
    if isinstance(element, prog.CharacterType | prog.ClassType) or element != prog.element_of(given):
        return False
    if isinstance(wanted, prog.ArrayType):
        is_described = dummy.passing is not None and dummy.passing.data == prog.Passing.DESCRIPTOR
        is_alike = isinstance(actual.type, prog.RefType) and wanted.rank == prog.rank_of(given)
        return is_better_copied(dummy, actual) or (is_alike and (is_described or _lies_over(dummy, given)))
    return wanted == given


def _may_be_optional(dummy: prog.VariableOp, actual: SSAValue) -> bool:
    """Whether it holds numbers, and nothing is read to bind it."""
    is_number = isinstance(prog.element_of(dummy.content), IntegerType | AnyFloat | ComplexType | prog.LogicalType)
    is_by_value = dummy.passing is not None and dummy.passing.data == prog.Passing.VALUE
    return (
        is_number
        and not is_by_value
        and not isinstance(if_present(actual).owner, prog.ConditionalOp | prog.CastOp | prog.NameOp)
    )


def _asks_presence(op: Operation) -> bool:
    return isinstance(op, prog.InquireOp) and op.what.data == prog.Inquiry.PRESENT


def _ignores_dynamic_type(dummy: prog.VariableOp) -> bool:
    users = (use.operation for use in dummy.place.uses)
    return all(isinstance(op, prog.CastOp) and isinstance(prog.content_of(op.place), prog.RecordType) for op in users)


def _lies_over(dummy: prog.VariableOp, given: Attribute) -> bool:
    """Whether a dummy of explicit shape numbers the elements as its argument does, and its length does not matter."""
    assert isinstance(dummy.content, prog.ArrayType) and isinstance(given, prog.ArrayType)
    rows = dummy.content.shape[:-1]
    is_referred_to = dummy.passing is not None and dummy.passing.data == prog.Passing.REFERENCE
    has_same_rows = is_referred_to and None not in rows and rows == given.shape[:-1]
    is_the_same = None not in given.shape and dummy.content.shape == given.shape
    return has_same_rows and (is_the_same or all(isinstance(use.operation, prog.ElementOp) for use in dummy.place.uses))


def _sees_only_what_the_call_sees(callee: prog.ProcedureOp, statement: Operation) -> bool:
    """A nested procedure uses its host's variables, which must be declared before the call."""
    outside = {each.owner for op in prog.walk(callee) for each in op.operands if not callee.is_ancestor(each.owner)}
    for declaration in outside:
        assert isinstance(declaration, Operation) and declaration.parent is not None
        here = declaration.parent.find_ancestor_op_in_block(statement)
        if here is None or not declaration.is_before_in_block(here):
            return False
    return True


def _bind_scalar(builder: prog.Builder, dummy: prog.VariableOp, actual: SSAValue) -> SSAValue:
    spelling, by_value = dummy.spelling.data, dummy.passing is not None and dummy.passing.data == prog.Passing.VALUE
    if not isinstance(actual.type, prog.RefType):
        return builder.temporary(spelling, partial(builder.copy, actual))
    if by_value:
        return builder.temporary(spelling, lambda: builder.load(builder.copy(actual)))
    return (
        actual
        if isinstance(actual.owner, prog.Declaration)
        else builder.associate(spelling, partial(builder.copy, actual))
    )


def _bind_array(
    builder: prog.Builder, dummy: prog.VariableOp, actual: SSAValue, mapping: dict[SSAValue, SSAValue]
) -> SSAValue:
    place = builder.associate(dummy.spelling.data, partial(builder.copy, actual))
    assert isinstance(place.owner, prog.AssociateOp)
    if dummy.bound_values:
        place.owner.lowers.block.add_ops([op.clone(mapping) for op in dummy.bounds.ops])
        if dummy.passing is None or dummy.passing.data != prog.Passing.DESCRIPTOR:
            ends = place.owner.lowers.block.last_op
            assert ends is not None
            ends.operands = ends.operands[::2]
    else:
        builder.fill(place.owner.lowers, lambda: [1] * prog.rank_of(dummy.content))
    return place
