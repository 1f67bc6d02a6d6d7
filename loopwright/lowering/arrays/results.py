"""Function results that do not fit in registers become the first argument.

One of constant size lies in the caller's memory. Any other is an allocatable of the caller's, which the function
allocates when it has worked out the bounds.
"""

from __future__ import annotations

from xdsl.ir import Attribute

from loopwright.dialects import prog


def result_argument(kind: Attribute, owner: prog.Op) -> Attribute | None:
    """The content of the argument that stands for the result of a function or call, if one does."""
    content = kind.content if isinstance(kind, prog.RefType) else kind
    if isinstance(content, prog.BoxType):
        return content
    if owner.has("bind_c") or not isinstance(content, prog.ArrayType | prog.CharacterType | prog.RecordType):
        return None
    return content if prog.size_of(content) is not None else prog.AllocatableType(content)


def pass_result_as_argument(procedure: prog.ProcedureOp) -> None:
    result = procedure.result_variable
    content = None if result is None else result_argument(result.content, procedure)
    if result is None or content is None:
        return
    for position, argument in enumerate(procedure.arguments, 1):
        argument.set(position=position)
    # The length of a `character(*)` function is its caller's to choose.
    if content != result.content and result.bound_values:
        result = _allocate_on_entry(result, content)
    result.set(storage=prog.Storage.ARGUMENT, position=0, passing=prog.Passing.REFERENCE)
    result.add_flags("result")


def _allocate_on_entry(result: prog.VariableOp, content: Attribute) -> prog.VariableOp:
    builder = prog.Builder.before(result)
    box = builder.add(prog.VariableOp(result.spelling.data, content, flags=result.words_of("flags")))
    *computed, final = result.bounds.block.ops
    bounds = list(final.operands)
    count = 2 * prog.rank_of(result.content)
    with builder.statement():
        for op in computed:
            builder.move(op)
        builder.add(prog.AllocateOp(box.place, bounds[:count], {"element_size": bounds[-1]} if bounds[count:] else {}))
    for use in list(result.place.uses):
        use.operation.operands[use.index] = prog.Builder.before(use.operation).target(box.place)
    prog.erase(result)
    return box
