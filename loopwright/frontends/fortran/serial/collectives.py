"""Collective subroutines."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from loopwright.frontends.fortran.semantics.datatypes import Category, Type
from loopwright.frontends.fortran.semantics.typed import Expression, ProcedureDesignator
from loopwright.frontends.fortran.serial import access, structures
from loopwright.frontends.fortran.serial.inquiries import Arguments
from loopwright.frontends.fortran.serial.places import held_text
from loopwright.frontends.fortran.serial.rewriter import Lines, Reports, Rewriter, guarded, indented, listed
from loopwright.frontends.fortran.syntax import nodes

_Step = Callable[[str], tuple[Lines, Lines]]
"""From the text of a type, the declarations and statements that combine the arrays `caf_left` and `caf_right`."""
_FORMULAS = {
    "co_sum": "caf_left + caf_right",
    "co_min": "min(caf_left, caf_right)",
    "co_max": "max(caf_left, caf_right)",
}


def call(rewriter: Rewriter, name: str, given: Arguments) -> Lines:
    found, reports = rewriter.known(given["a"]), rewriter.reports(given)
    data = _data(rewriter, given["a"], found)
    images = [f"{key}={rewriter.integer(given[key])}" for key in ("result_image", "source_image") if key in given]
    options, is_text = listed(*images, reports), found.type.category is Category.CHARACTER
    if name == "co_broadcast":
        if structures.is_deep(found.type) or not structures.is_plain(found.type):
            return _broadcast_in_parts(rewriter, given, data, reports)
        return [f"call {structures.broadcaster(found.type)}({listed(data, options)})"]
    if name == "co_reduce":
        operation = rewriter.known(given["operation"])
        assert isinstance(operation, ProcedureDesignator)
        code = f"c_funloc({rewriter.text(given['operation'])})"
        return _reduce(rewriter, found, data, partial(_calling, operation, found.type), listed(code, options))
    if found.type.kind > (1 if is_text else 8):  # PRIF combines only C's types.
        step = [f"caf_right = {_FORMULAS[name]}"]
        return _reduce(rewriter, found, data, lambda _: ([], step), listed("c_null_funptr", options))
    return [f"call prif_{name}{'_character' * is_text}({listed(data, options)})"]


def _data(rewriter: Rewriter, node: nodes.Expression, found: Expression) -> str:
    """gfortran cannot describe the real or imaginary parts of an array, so those are copied."""
    if not found.rank or not access.is_complex_part(rewriter, node):
        return rewriter.text(node)
    copy, text = access.declare_like(rewriter, found, found.type), held_text(rewriter, node)
    rewriter.block.before.append(f"{copy} = {text}")
    rewriter.block.after.append(f"{text} = {copy}")
    return copy


def _broadcast_in_parts(rewriter: Rewriter, given: Arguments, data: str, reports: Reports) -> Lines:
    found, source, whole = rewriter.known(given["a"]), rewriter.declare("source", "integer"), rewriter.fresh("data")
    lines = structures.broadcast(rewriter, whole, found.type, found.rank, source, given["a"])
    lines = [f"associate ({whole} => {data})", *indented(lines), "end associate"]
    if reports.stat:  # A barrier first finds whether all are there.
        lines = [f"call prif_sync_all({reports})", *guarded(f"{reports.stat} == 0", lines)]
    return [f"{source} = {rewriter.integer(given['source_image'])}", *lines]


def _reduce(rewriter: Rewriter, found: Expression, data: str, step: _Step, rest: str) -> Lines:
    if structures.is_deep(found.type) or (found.type.category is Category.CHARACTER and found.type.length is None):
        rewriter.not_covered(found.node, "a reduction of values whose size is not constant")
    rewriter.block.uses.append("use, intrinsic :: iso_c_binding, only: c_funloc, c_null_funptr")
    rest = listed(_define_wrapper(rewriter, found, step), rest)
    if structures.is_plain(found.type):
        return [f"call caf_co_reduce({data}, {rest})"]
    bits = rewriter.declare("bits", "integer(caf_word), allocatable", "(:)")
    count = f"size({data})" if found.rank else "1"
    result = f"reshape(transfer({bits}, {data}, {count}), shape({data}))" if found.rank else f"transfer({bits}, {data})"
    reduction = f"call caf_co_reduce({bits}, {rest}, bits=storage_size({data}), count={count})"
    return [f"{bits} = transfer({data}, [0_caf_word])", reduction, f"{data} = {result}"]


def _calling(operation: ProcedureDesignator, kind: Type, spelled: str) -> tuple[Lines, Lines]:
    """Through its address, since the wrapper may be unable to name it."""
    dummies = [
        f"{spelled.replace(f'len={kind.length}', 'len=*') if each.has('assumed_length') else spelled}, "
        f"{'value' if each.has('value') else 'intent(in)'} :: {name}"
        for name, each in zip(("caf_left", "caf_right"), operation.interface.dummies or (), strict=False)
    ]
    parts = indented(["import", *dummies, f"{spelled} :: caf_form"])
    interface = indented(["pure function caf_form(caf_left, caf_right)", *parts, "end function"])
    variables = ["procedure(caf_form), pointer :: caf_operation", "integer(c_size_t) :: caf_k"]
    return ["abstract interface", *interface, "end interface", *variables], [
        "call c_f_procpointer(transfer(caf_code, c_null_funptr), caf_operation)",
        "do caf_k = 1, caf_count",
        "  caf_right(caf_k) = caf_operation(caf_left(caf_k), caf_right(caf_k))",
        "end do",
    ]


def _define_wrapper(rewriter: Rewriter, found: Expression, step: _Step) -> str:
    """What PRIF calls. It is an internal procedure, so that it can name the type."""
    with rewriter.new_block() as block, rewriter.survey.within(rewriter.outermost_scope):
        spelled = rewriter.type_text(found.type, found.node)
    name, (declarations, statements) = rewriter.fresh("reduce"), step(spelled)
    body = [
        "use, intrinsic :: iso_c_binding, only: c_f_pointer, c_f_procpointer, c_null_funptr, c_ptr, c_size_t",
        *block.uses,
        "type(c_ptr), intent(in), value :: caf_first, caf_second, caf_code",
        "integer(c_size_t), intent(in), value :: caf_count",
        f"{spelled}, pointer :: caf_left(:), caf_right(:)",
        *declarations,
        "call c_f_pointer(caf_first, caf_left, [caf_count])",
        "call c_f_pointer(caf_second, caf_right, [caf_count])",
        *statements,
    ]
    heading = f"subroutine {name}(caf_first, caf_second, caf_count, caf_code) bind(c)"
    rewriter.siblings += [heading, *indented(body), "end subroutine"]
    return name
