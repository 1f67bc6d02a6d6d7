"""The text of the Fortran module `prif`. Each procedure hands its arguments, by name, to a function of the runtime."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from string import Template

from loopwright.dialects import coarray, prif
from loopwright.dialects.io.codes import Category
from loopwright.runtime.images.reports import Stat
from loopwright.runtime.prif import images

_TYPES = {
    "integer(c_int)": "stat stop_code_int image_num dim image image_index initial_team_index num_images this_image "
    "image_status result_image source_image new_index level image_set(:) failed_images(:) stopped_images(:)",
    "integer(c_int64_t)": "team_number until_count count lcobound ucobound cosubscript sub(:) cosubscripts(:) "
    "lcobounds(:) ucobounds(:) alias_lcobounds(:) alias_ucobounds(:)",
    "integer(c_size_t)": "size_in_bytes offset notify_offset element_size element_count data_pointer_offset data_size "
    "extent(:) sizes(:)",
    "integer(c_ptrdiff_t)": "remote_stride(:) current_image_stride(:)",
    "integer(c_intptr_t)": "remote_ptr notify_ptr lock_var_ptr atom_remote_ptr",
    "integer(prif_atomic_int_kind)": "value old compare new",
    "logical(c_bool)": "quiet acquired_lock",
    "character(len=*)": "stop_code_char errmsg",
    "character(len=:), allocatable": "errmsg_alloc",
    "type(c_ptr)": "allocated_memory mem current_image_buffer local_data context_data a_ptr cdata event_var_ptr "
    "notify_var_ptr",
    "type(prif_coarray_handle)": "coarray_handle notify_coarray_handle source_handle alias_handle critical_coarray "
    "coarray_handles(:)",
    "type(prif_team_type)": "team",
    "type(*), target": "a(..)",
    "procedure(prif_stop_callback_interface), pointer": "callback",
    "procedure(prif_coarray_cleanup_interface), pointer": "final_proc",
    "procedure(prif_operation_wrapper_interface), pointer": "operation_wrapper",
}
_DECLARED = {each.partition("(")[0]: (kind, each) for kind, names in _TYPES.items() for each in names.split()}
_BOUND_TO_C = ("local_data_pointer", "set_context_data", "get_context_data", "size_bytes")
_FAMILIES = {
    r"(get|put)(_strided|_indirect|_with_notify)*": "access.transfer",
    r"atomic_.*": "access.atomic",
    r"(un)?lock.*": "access.lock",
    r"event_post.*": "access.event_post",
    r".*_wait": "access.wait",
    r"(end_)?critical|event_query": "access.",
    r"deallocate_coarrays?": "storage.deallocate_coarrays",
    r".cobound.*|coshape|this_image_with.*": "storage.cobounds",
    r"(image|initial_team)_index.*": "storage.image_index",
    r"local_data_pointer|size_bytes": "storage.facts",
    r"(de)?allocate.*|alias.*|.*context_data|end_team": "storage.",
    r"co_reduce.*": "collectives.reduce",
    r"co_broadcast.*": "collectives.broadcast",
    r"co_.*": "collectives.combine",
    r"(error_)?stop": "images.stop",
    r"num_images.*": "images.num_images",
    r"sync_all": "images.sync_team",
    r".*": "images.",
}
"""The first that matches names the function, or only its module if it has the procedure's name."""


def text() -> str:
    written = Template(Path(__file__).with_name("prif.f90").read_text())
    names = [name for name in prif.PROCEDURES if f"subroutine prif_{name}(" not in written.template]
    served = [*map(_server, names), "images.init", "collectives.learn"]
    constants = {
        "version_major": prif.VERSION[0],
        "version_minor": prif.VERSION[1],
        "stat_already_init": images.ALREADY_INIT,
        "stat_out_of_memory": Stat.ALLOCATION,
        **{f"stat_{each.name.lower()}": each for each in Stat if re.search("LOCKED|(STOPPED|FAILED)_IMAGE", each.name)},
    }
    return written.substitute(
        constants=_lines(
            f"integer(c_int), parameter, public :: prif_{key} = {int(each)}" for key, each in constants.items()
        ),
        public=_lines([f"public :: {', '.join(f'prif_{name}' for name in prif.PROCEDURES)}"]),
        interfaces=_lines(line for each in dict.fromkeys(served) for line in _interface(each)),
        procedures=_lines(line for name in names for line in _procedure(name)),
        **{each.name.lower(): int(each) for each in (Category.INTEGER, Category.REAL, Category.COMPLEX)},
    )


def _lines(statements: Iterator[str] | list[str]) -> str:
    wrapped = (
        textwrap.wrap(f"  {each}", 116, subsequent_indent=" " * 8, break_on_hyphens=False) for each in statements
    )
    return "\n".join(" &\n".join(each) for each in wrapped).lstrip()


def _server(name: str) -> str:
    found = next(function for pattern, function in _FAMILIES.items() if re.fullmatch(pattern, name))
    return found + name * found.endswith(".")


def _parameters(server: str) -> dict[str, str]:
    module, _, name = server.partition(".")
    function: Callable[..., None] = getattr(import_module(f"loopwright.runtime.prif.{module}"), name)
    return {each.name: each.annotation for each in inspect.signature(function).parameters.values()}


def _symbol(server: str) -> str:
    return f"lw_prif_{server.replace('.', '_')}"


def _is_code(annotation: str) -> bool:
    return annotation.startswith(("Callable", "Wrapper"))


def _interface(server: str) -> Iterator[str]:
    parameters = _parameters(server)
    yield f"  subroutine {_symbol(server)}({', '.join(parameters)}) bind(c)"
    yield "    import"
    for name, annotation in parameters.items():
        if annotation == "int" or _is_code(annotation):
            yield f"    {'type(c_funptr)' if _is_code(annotation) else 'integer(c_int64_t)'}, value :: {name}"
        else:
            yield f"    type(*), optional, target :: {name}{'(..)' * annotation.startswith('Array')}"
    yield "  end subroutine"


def _declaration(procedure: str, argument: prif.Argument) -> str:
    kind, entity = _DECLARED[argument.name]
    if "_logical" in procedure and "atomic" in kind:
        kind = "logical(prif_atomic_logical_kind)"
    elif procedure.endswith("_character") and argument.name == "a":
        kind = "character(len=*, kind=c_char), target"
    elif procedure == "event_post_indirect" and argument.name == "event_var_ptr":
        kind = "integer(c_intptr_t)"
    intent = "out" if argument.is_result else "inout" if argument.name in ("a", "errmsg", "errmsg_alloc") else "in"
    is_value = argument.name == "cdata" or (procedure in _BOUND_TO_C and not argument.is_result)
    return f"{kind}, intent({intent}){', optional' * argument.is_optional}{', value' * is_value} :: {entity}"


def _choices(name: str) -> dict[str, int]:
    """What tells the procedures of a family apart."""
    words = name.split("_")
    operations = coarray.ATOMIC_ACTIONS if words[0] == "atomic" else prif.COMBINATIONS
    return {
        "is_put": words[0] == "put",
        "is_unlock": words[0] == "unlock",
        "is_error": words[0] == "error",
        "operation": next((operations.index(each) for each in words if each in operations), 0),
        "category": Category.CHARACTER if "character" in words else -1,
    }


def _procedure(name: str) -> Iterator[str]:
    arguments, server = prif.PROCEDURES[name], _server(name)
    own, passed, before = [each.name for each in arguments], [], []
    heading = f"subroutine prif_{name}({', '.join(own)}){' bind(c)' * (name in _BOUND_TO_C)}"
    yield ""
    yield "impure elemental " * (name == "image_status") + heading
    yield from (f"  {_declaration(name, each)}" for each in arguments)
    for parameter, annotation in _parameters(server).items():
        if annotation == "int":
            passed.append(f"{parameter}={int(_choices(name)[parameter])}_c_int64_t")
        elif _is_code(annotation):
            # Before version 16, gfortran's c_funloc of a dummy pointer gives the address of the pointer.
            yield f"  {_DECLARED[parameter][0]} :: code"
            yield "  type(c_funptr) :: address"
            before += [
                f"code => {parameter}",
                "address = c_null_funptr",
                "if (associated(code)) address = c_funloc(code)",
            ]
            passed.append(f"{parameter}=address")
        elif parameter in own:
            passed.append(f"{parameter}={parameter}")
    if name.endswith("stop"):
        before.append(f"call run_callbacks(logical(.{name == 'error_stop'}., c_bool), {', '.join(own)})".lower())
    call = f"call {_symbol(server)}({', '.join(passed)})"
    if "errmsg_alloc" not in own:
        yield from (f"  {each}" for each in (*before, call))
    else:
        yield "  character(len=longest_message) :: message"
        yield from (f"  {each}" for each in before)
        yield from ("  if (present(errmsg_alloc)) then", "    message = ''")
        yield f"    {call.replace('errmsg=errmsg', 'errmsg=message')}"
        yield from ("    if (message /= '') errmsg_alloc = trim(message)", "  else", f"    {call}", "  end if")
    yield "end subroutine"
