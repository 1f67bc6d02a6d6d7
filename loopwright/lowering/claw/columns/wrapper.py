"""The way that suits any routine: keep a copy of it for one column, and call that for each."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from xdsl.ir import Operation, SSAValue

from loopwright.analysis.columns import Divergence
from loopwright.analysis.columns_usage import bodies_of, nested
from loopwright.analysis.places import root_of
from loopwright.dialects import claw, prog
from loopwright.lowering.claw.columns.promotion import loses_bounds
from loopwright.lowering.claw.columns.routines import Routine, is_promotable, is_value_argument
from loopwright.lowering.claw.editing import copy_procedure, is_source, name_of, refusal, requests, spelling_of, unwrap
from loopwright.lowering.claw.texts import Texts

_MOST_OPTIONAL = 6
"""Each doubles the number of calls."""


def obstacle(routine: Routine, divergence: Divergence, texts: Texts) -> tuple[Operation, str] | None:
    """What keeps the routine's own statements from being put in loops over columns."""
    if routine.is_ordered:
        return routine.first_ordered() or routine.origin, "input and output must keep their order"
    changed = divergence.varying | routine.written
    inner = [op for procedure in prog.procedures_in(routine.procedure) for op in prog.walk(procedure)]
    captured = {operand for op in inner for operand in op.operands}
    for variable in routine.procedure.variables:
        if variable.place in changed and variable.place in captured:
            return variable, f"`{spelling_of(variable)}` is used by an internal procedure"
        if reason := _variable_obstacle(routine, variable, divergence.varying, changed):
            return variable, f"`{spelling_of(variable)}` {reason}"
    has_begun, names = False, {name_of(each) for each in divergence.varying}
    for op in nested(routine.procedure.body.block.ops):
        has_begun |= isinstance(op, prog.StatementOp | prog.LoopOp | prog.IfOp)
        if _is_free_jump(routine, op):
            return op, "it has a `go to`"
        if isinstance(op, prog.VariableOp) and op.place in divergence.varying and not _is_plain(op):
            return op, f"`{spelling_of(op)}` cannot be an element of an array"
        if array := _passed_by_sequence(op, divergence):
            return op, f"an element of `{spelling_of(array)}` may stand for the array that begins there"
        if isinstance(op, prog.DeferOp) or _is_fixed_text(op, names, texts) or (has_begun and _includes(op, texts)):
            return op, "this cannot be changed to suit several columns"
        if isinstance(op, prog.StatementOp) and op.has("opaque") and _is_sealed_off(op, divergence.varying):
            return op, "this statement cannot be changed to suit several columns"
    return None


def _variable_obstacle(
    routine: Routine, variable: prog.VariableOp, varying: set[SSAValue], changed: set[SSAValue]
) -> str | None:
    if variable.place in routine.written and is_value_argument(variable.place):
        return "is passed by value, and changed"
    if variable.place in changed and not _is_plain(variable):
        return "cannot be an element of an array"
    if variable.place in varying and loses_bounds(variable):
        return "would lose its lower bounds"
    if not routine.usages.own(variable).reads.isdisjoint(changed):
        return "has bounds that differ between columns"
    return None


def _is_plain(variable: prog.VariableOp) -> bool:
    """A local record may have default values and components to free, which belong to each call."""
    if variable.storage.data != prog.Storage.LOCAL:
        return True
    is_record = isinstance(prog.element_of(variable.content), prog.RecordType | prog.OpaqueType)
    return is_promotable(variable.place) and not is_record and not variable.has("may_overlap")


def _passed_by_sequence(statement: Operation, divergence: Divergence) -> SSAValue | None:
    """In a promoted array, the next element in memory is another column's."""
    heads = [op for region in statement.regions if region not in bodies_of(statement) for op in prog.walk(region)]
    for call in (op for op in heads if isinstance(op, prog.CallOp) and op.has("by_sequence")):
        body = divergence.usages.callees.body_of(call)
        scalars = [index for index, each in enumerate(body.arguments if body else ()) if not prog.rank_of(each.content)]
        for index, actual in enumerate(call.arguments):
            is_element = isinstance(actual.owner, prog.ElementOp | prog.SubstringOp) and index not in scalars
            if is_element and root_of(actual) in divergence.varying:
                return root_of(actual)
    return None


def _is_free_jump(routine: Routine, op: Operation) -> bool:
    is_goto = isinstance(op, prog.JumpOp) and op.kind.data == prog.Jump.GOTO
    return is_goto or any(effect.kind == "jump" for effect in routine.usages.own(op).effects)


def _is_fixed_text(op: Operation, names: Collection[str], texts: Texts) -> bool:
    """A statement function, namelist or constant that names one of the variables."""
    if not isinstance(op, prog.TextOp) or op.kind.data != "declaration":
        return False
    words = texts.words(op)
    if "entities" in op.attributes:
        return (
            "parameter" in words and not words.isdisjoint(("size", "shape", "ubound")) and not words.isdisjoint(names)
        )
    return words.isdisjoint(("use", "interface", "type", "format", "implicit")) and not words.isdisjoint(names)


def _includes(op: Operation, texts: Texts) -> bool:
    return isinstance(op, prog.TextOp) and op.kind.data == "preprocessor" and "include" in texts.words(op)


def _is_sealed_off(statement: prog.StatementOp, varying: set[SSAValue]) -> bool:
    """Whether text that is not understood names a varying variable in a way that cannot take subscripts."""
    accesses = [op for op in statement.body.block.ops if isinstance(op, prog.AccessOp)]
    places = [each.place for each in accesses if root_of(each.place) in varying]
    if any(not isinstance(each.owner, prog.PartOp) or "span" not in each.owner.attributes for each in places):
        return True
    # The counter of an implied loop is written, and then read.
    written: set[SSAValue] = set()
    for op in statement.body.block.ops:
        if isinstance(op, prog.AccessOp) and op.mode.data == "write":
            written.add(root_of(op.place))
        elif isinstance(op, prog.LoadOp) and root_of(op.place) in written:
            return True
    return False


def wrap(routine: Routine, texts: Texts) -> prog.ProcedureOp:
    """Leaves the routine nothing but a call to its copy, which is given."""
    procedure = routine.procedure
    for forward in requests(procedure, claw.ForwardOp):
        unwrap(forward)
    written = routine.written
    copy = copy_procedure(procedure, "column")
    if not is_source(copy):
        copy.add_flags("private", "twin")
    _empty(procedure, {name_of(each) for each in routine.promoted}, texts)
    ends = [op for op in procedure.body.block.ops if isinstance(op, prog.TextOp) and op.kind.data == "unit"]
    builder = prog.Builder.before(ends[0]) if ends else prog.Builder.at_end(procedure.body)
    builder.location = routine.origin.location
    optional = [each.place for each in procedure.arguments if each.has("optional") and each.place in routine.promoted]

    def call_by_presence(open_: Sequence[SSAValue], absent: set[SSAValue]) -> None:
        """One column of an argument that is absent cannot be named."""
        if not open_:
            with builder.statement():
                _call(builder, procedure, copy, written, absent)
            return
        with builder.if_(lambda: builder.inquire(prog.Inquiry.PRESENT, open_[0])) as choice:
            call_by_presence(open_[1:], absent)
        with builder.inside(choice.otherwise):
            call_by_presence(open_[1:], {*absent, open_[0]})

    if len(optional) > _MOST_OPTIONAL:
        text = f"a routine that is called for each column can have at most {_MOST_OPTIONAL} optional promoted arguments"
        raise refusal("not-promotable", routine.origin, text)
    call_by_presence(optional, set())
    routine.forwards = {}
    routine.forget_analysis()
    return copy


def _empty(procedure: prog.ProcedureOp, promoted: set[str], texts: Texts) -> None:
    """Keeps the declarations, and the lines of a preprocessor conditional that begins among them."""
    ops = list(procedure.body.block.ops)
    declarations = [index for index, op in enumerate(ops) if "entities" in op.attributes]
    is_spanned = texts.unbalanced(ops[max(declarations, default=-1) + 1 :]) is not None
    for index, op in reversed(list(enumerate(ops))):
        if isinstance(op, prog.VariableOp):
            is_kept = op.storage.data in (prog.Storage.ARGUMENT, prog.Storage.RESULT) or "span" in op.attributes
            is_kept = is_kept or op.place.first_use is not None
        elif isinstance(op, prog.TextOp) and index <= max(declarations, default=-1):
            is_kept = not _is_fixed_text(op, promoted, texts)
        else:
            is_use = isinstance(op, prog.TextOp) and op.kind.data == "declaration"
            is_kept = (is_spanned and texts.conditional(op) is not None) or (
                is_use and "=" not in texts.of(op) and not _is_fixed_text(op, promoted, texts)
            )
        if not is_kept:
            prog.erase(op)


def _call(
    builder: prog.Builder,
    procedure: prog.ProcedureOp,
    copy: prog.ProcedureOp,
    written: set[SSAValue],
    absent: set[SSAValue],
) -> None:
    places = [each.place for each in procedure.arguments]
    values = [builder.value(prog.AbsentOp(each.type) if each in absent else prog.NameOp(each)) for each in places]
    values = [builder.load(each) if is_value_argument(root_of(each)) else each for each in values]
    passing = [prog.Passing(each.passing.data) for each in procedure.arguments if each.passing]
    result = procedure.result_variable
    call = builder.add(prog.CallOp(copy.symbol.data, values, result.content if result else None, passing))
    changed = (each.place in written and not is_value_argument(each.place) for each in procedure.arguments)
    call.set(spelling=copy.spelling, intents=prog.words("inout" if each else "in" for each in changed))
    call.set(keywords=prog.words(map(name_of, places)) if absent else None)
    call.add_flags("conforming", *(flag for flag in ("pure", "bind_c") if copy.has(flag)))
    if result is not None:
        builder.add(prog.AssignOp(call.results[0], builder.value(prog.NameOp(result.place))))
