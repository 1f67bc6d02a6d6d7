"""Calls: of the collective and atomic subroutines, and with arguments on other images."""

from __future__ import annotations

from loopwright.frontends.fortran.semantics.datatypes import Category
from loopwright.frontends.fortran.semantics.typed import ProcedureDesignator
from loopwright.frontends.fortran.serial import access, allocation, structures
from loopwright.frontends.fortran.serial.control import shared_variable
from loopwright.frontends.fortran.serial.inquiries import Arguments, intrinsic_name, is_coarray
from loopwright.frontends.fortran.serial.rewriter import Lines, Rewriter, guarded, indented, listed
from loopwright.frontends.fortran.syntax import nodes

_UPDATES = ("add", "and", "or", "xor")
_KEYWORDS = {
    **dict.fromkeys(("co_sum", "co_min", "co_max"), "a result_image stat errmsg"),
    "co_reduce": "a operation result_image stat errmsg",
    "co_broadcast": "a source_image stat errmsg",
    **{f"atomic_{each}": "atom value stat" for each in ("define", *_UPDATES)},
    **{f"atomic_fetch_{each}": "atom value old stat" for each in _UPDATES},
    "atomic_ref": "value atom stat",
    "atomic_cas": "atom old compare new stat",
    "event_query": "event count stat",
    "random_init": "repeatable image_distinct",
    "move_alloc": "from to stat errmsg",
}


def call(rewriter: Rewriter, node: nodes.Call) -> Lines | None:
    name = intrinsic_name(rewriter, node.procedure, node)
    if name is None or name not in _KEYWORDS:
        return _other(rewriter, node)
    given = Arguments(rewriter, node, _KEYWORDS[name])
    if name == "move_alloc":
        return allocation.move(rewriter, node, given) if is_coarray(rewriter, given["from"]) else None
    if name == "random_init":
        choices = (f"logical({rewriter.text(given[key])})" for key in _KEYWORDS[name].split())
        return [f"call caf_random_init({listed(*choices)})"]
    if name == "event_query":
        event, count = rewriter.text(given["event"]), rewriter.result(given["count"], "integer(caf_word)")
        return [
            f"call prif_event_query({listed(f'caf_pointer(caf_address({event}))', count, rewriter.reports(given))})"
        ]
    if name.startswith("atomic"):
        return _atomic(rewriter, name, given)
    return [rewriter.at(node), *_collective(rewriter, name, given)]


def _other(rewriter: Rewriter, node: nodes.Call) -> Lines | None:
    """Any argument may change, unless the interface says otherwise."""
    arguments = [each.value if isinstance(each, nodes.Keyword) else each for each in node.arguments]
    if not any(map(access.is_coindexed, [node.procedure, *arguments])):
        return None
    is_bound = access.is_coindexed(node.procedure)
    texts = [access.bound_reference(rewriter, node.procedure) if is_bound else rewriter.text(node.procedure)]
    texts += [
        rewriter.text(each) if each in rewriter.survey.arguments else access.variable(rewriter, each)
        for each in arguments
    ]
    return [rewriter.spliced(node, list(zip([node.procedure, *arguments], texts, strict=True)))]


def _atomic(rewriter: Rewriter, name: str, given: Arguments) -> Lines:
    category = "logical" if rewriter.known(given["atom"]).type.category is Category.LOGICAL else "int"
    kind = f"prif_atomic_{category}_kind"
    declaration = f"{'integer' if category == 'int' else category}({kind})"
    suffix, arguments, atom = shared_variable(rewriter, given["atom"])
    for key in (key for key in _KEYWORDS[name].split() if key not in ("atom", "stat")):
        if key == "old" or name == "atomic_ref":
            arguments += f", {rewriter.result(given[key], declaration)}"
        else:
            arguments += f", {category}({rewriter.text(given[key])}, {kind})"
    typed = f"_{category}" * (name in ("atomic_define", "atomic_ref", "atomic_cas"))
    return [
        f"call caf_check_atom(storage_size({atom}), {rewriter.line(given['atom'])})",
        f"call prif_{name}{typed}{suffix}({listed(arguments, rewriter.reports(given))})",
    ]


def _collective(rewriter: Rewriter, name: str, given: Arguments) -> Lines:
    data, found = rewriter.text(given["a"]), rewriter.known(given["a"])
    image = listed(
        *(f"{key}={rewriter.integer(given[key])}" for key in ("result_image", "source_image") if key in given)
    )
    reports = rewriter.reports(given)
    options = listed(image, reports)
    if name == "co_reduce":
        return _reduce(rewriter, given, data, options)
    if not structures.is_deep(found.type) and structures.is_plain(found.type):
        suffix = "_character" * (name != "co_broadcast" and found.type.category is Category.CHARACTER)
        if suffix and found.type.kind != 1:
            rewriter.not_covered(given["a"], f"`{name}` of {found.type}")
        procedure = structures.broadcaster(found.type) if name == "co_broadcast" else f"prif_{name}{suffix}"
        return [f"call {procedure}({listed(data, options)})"]
    source, whole = rewriter.declare("source", "integer"), rewriter.fresh("data")
    lines = structures.broadcast(rewriter, whole, found.type, found.rank, source, given["a"])
    lines = [f"associate ({whole} => {data})", *indented(lines), "end associate"]
    if "stat" in given:  # A barrier first finds whether all are there.
        lines = [f"call prif_sync_all({reports})", *guarded(f"{reports.stat} == 0", lines)]
    return [f"{source} = {rewriter.integer(given['source_image'])}", *lines]


def _reduce(rewriter: Rewriter, given: Arguments, data: str, options: str) -> Lines:
    found, block = rewriter.known(given["a"]), rewriter.block
    if structures.is_deep(found.type) or (found.type.category is Category.CHARACTER and found.type.length is None):
        rewriter.not_covered(given["a"], "a reduction of values whose size is not constant")
    block.uses.append("use, intrinsic :: iso_c_binding, only: c_funloc")
    operation = f"{_define_wrapper(rewriter, given)}, c_funloc({rewriter.text(given['operation'])})"
    if structures.is_plain(found.type):
        return [f"call caf_co_reduce({listed(data, operation, options)})"]
    bits = rewriter.declare("bits", "integer(caf_word), allocatable", "(:)")
    count = f"size({data})" if found.rank else "1"
    result = f"reshape(transfer({bits}, {data}, {count}), shape({data}))" if found.rank else f"transfer({bits}, {data})"
    call = f"call caf_co_reduce_bits({listed(bits, f'storage_size({data})', count, operation, options)})"
    return [f"{bits} = transfer({data}, [0_caf_word])", call, f"{data} = {result}"]


def _define_wrapper(rewriter: Rewriter, given: Arguments) -> str:
    """PRIF calls it with arrays of values, and with the address of the operation."""
    kind, operation = rewriter.known(given["a"]).type, rewriter.known(given["operation"])
    assert isinstance(operation, ProcedureDesignator)
    with rewriter.new_block() as block, rewriter.survey.within(rewriter.outermost_scope):
        spelled = rewriter.type_text(kind, given["a"])
    dummies = [
        f"{spelled.replace(f'len={kind.length}', 'len=*') if each.has('assumed_length') else spelled}, "
        f"{'value' if each.has('value') else 'intent(in)'} :: {name}"
        for name, each in zip(("caf_left", "caf_right"), operation.interface.dummies or (), strict=True)
    ]
    name = rewriter.fresh("reduce")
    interface = [
        "pure function caf_form(caf_left, caf_right)",
        *indented(["import", *dummies, f"{spelled} :: caf_form"]),
        "end function",
    ]
    body = [
        "use, intrinsic :: iso_c_binding, only: c_f_pointer, c_f_procpointer, c_null_funptr, c_ptr, c_size_t",
        *block.uses,
        "type(c_ptr), intent(in), value :: caf_first, caf_second, caf_code",
        "integer(c_size_t), intent(in), value :: caf_count",
        *("abstract interface", *indented(interface), "end interface"),
        "procedure(caf_form), pointer :: caf_operation",
        f"{spelled}, pointer :: caf_left(:), caf_right(:)",
        "integer(c_size_t) :: caf_k",
        "call c_f_procpointer(transfer(caf_code, c_null_funptr), caf_operation)",
        "call c_f_pointer(caf_first, caf_left, [caf_count])",
        "call c_f_pointer(caf_second, caf_right, [caf_count])",
        "do caf_k = 1, caf_count",
        "  caf_right(caf_k) = caf_operation(caf_left(caf_k), caf_right(caf_k))",
        "end do",
    ]
    rewriter.siblings += [
        f"subroutine {name}(caf_first, caf_second, caf_count, caf_code) bind(c)",
        *indented(body),
        "end subroutine",
    ]
    return name
