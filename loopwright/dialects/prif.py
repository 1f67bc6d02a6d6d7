"""Calls of the Parallel Runtime Interface for Fortran, version 0.8.

`PROCEDURES` is the one list of its procedures: the verifier and the Fortran module `prif` are both made from it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import product
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, opt_prop_def, opt_result_def, prop_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import Op, WordsAttr, dialect_of, words

VERSION = 0, 8
COMBINATIONS = ("sum", "min", "max")
ATOMIC_UPDATES = ("add", "and", "or", "xor")


class Argument(NamedTuple):
    name: str
    is_result: bool
    is_optional: bool


_REPORTS = "stat!? errmsg? errmsg_alloc?"
_TEAM_FORMS = {"": "", "_with_team": "team", "_with_team_number": "team_number"}


def _places(pointer: str) -> tuple[tuple[str, str], ...]:
    """A place on another image is an offset in a coarray, or an address."""
    return ("", "image_num coarray_handle offset"), ("_indirect", f"image_num {pointer}")


def _families() -> Iterator[tuple[str, str]]:
    layouts = {
        "": "current_image_buffer size_in_bytes",
        "_strided": "remote_stride current_image_buffer current_image_stride element_size extent",
    }
    notices = {"": "", "_with_notify": "notify_coarray_handle notify_offset", "_with_notify_indirect": "notify_ptr"}
    for (layout, shape), (suffix, place) in product(layouts.items(), _places("remote_ptr")):
        yield f"get{layout}{suffix}", f"{place} {shape} {_REPORTS}"
        for notice, variable in notices.items():
            yield f"put{layout}{suffix}{notice}", f"{place} {shape} {variable} {_REPORTS}"
    atomics = dict.fromkeys(ATOMIC_UPDATES, "value") | {f"fetch_{name}": "value old!" for name in ATOMIC_UPDATES}
    for kind in ("int", "logical"):
        atomics |= {f"cas_{kind}": "old! compare new", f"define_{kind}": "value", f"ref_{kind}": "value!"}
    for (name, operands), (suffix, place) in product(atomics.items(), _places("atom_remote_ptr")):
        yield f"atomic_{name}{suffix}", f"{place} {operands} stat!?"
    for suffix, place in _places("lock_var_ptr"):
        yield f"lock{suffix}", f"{place} acquired_lock!? {_REPORTS}"
        yield f"unlock{suffix}", f"{place} {_REPORTS}"
    for suffix, place in _places("event_var_ptr"):
        yield f"event_post{suffix}", f"{place} {_REPORTS}"
    for suffix, team in _TEAM_FORMS.items():
        yield f"num_images{suffix}", f"{team} num_images!"
        yield f"image_index{suffix}", f"coarray_handle sub {team} image_index!"
        yield f"initial_team_index{suffix}", f"coarray_handle sub {team} initial_team_index! stat!?"
    for name in ("sum", "min", "max", "min_character", "max_character"):
        yield f"co_{name}", f"a result_image? {_REPORTS}"
    for suffix, data in (("", "a"), ("_cptr", "a_ptr element_size element_count")):
        yield f"co_reduce{suffix}", f"{data} operation_wrapper cdata result_image? {_REPORTS}"
    for end in "lu":
        yield f"{end}cobound_with_dim", f"coarray_handle dim {end}cobound!"
        yield f"{end}cobound_no_dim", f"coarray_handle {end}cobounds!"


_SIGNATURES = {
    "init": "stat!",
    "register_stop_callback": "callback",
    **dict.fromkeys(("stop", "error_stop"), "quiet stop_code_int? stop_code_char?"),
    "fail_image": "",
    "allocate_coarray": f"lcobounds ucobounds size_in_bytes final_proc coarray_handle! allocated_memory! {_REPORTS}",
    "allocate": f"size_in_bytes allocated_memory! {_REPORTS}",
    "deallocate_coarray": f"coarray_handle {_REPORTS}",
    "deallocate_coarrays": f"coarray_handles {_REPORTS}",
    "deallocate": f"mem {_REPORTS}",
    "alias_create": "source_handle alias_lcobounds alias_ucobounds data_pointer_offset alias_handle!",
    "alias_destroy": "alias_handle",
    "coshape": "coarray_handle sizes!",
    "this_image_no_coarray": "team? this_image!",
    "this_image_with_coarray": "coarray_handle team? cosubscripts!",
    "this_image_with_dim": "coarray_handle dim team? cosubscript!",
    "failed_images": "team? failed_images!",
    "stopped_images": "team? stopped_images!",
    "image_status": "image team? image_status!",
    "local_data_pointer": "coarray_handle local_data!",
    "set_context_data": "coarray_handle context_data",
    "get_context_data": "coarray_handle context_data!",
    "size_bytes": "coarray_handle data_size!",
    "co_broadcast": f"a source_image {_REPORTS}",
    "co_broadcast_cptr": f"a_ptr size_in_bytes source_image {_REPORTS}",
    "form_team": f"team_number team! new_index? {_REPORTS}",
    **dict.fromkeys(("change_team", "sync_team"), f"team {_REPORTS}"),
    **dict.fromkeys(("end_team", "sync_all", "sync_memory"), _REPORTS),
    "get_team": "level? team!",
    "team_number": "team? team_number!",
    "sync_images": f"image_set? {_REPORTS}",
    "critical": f"critical_coarray {_REPORTS}",
    "end_critical": "critical_coarray",
    "event_wait": f"event_var_ptr until_count? {_REPORTS}",
    "notify_wait": f"notify_var_ptr until_count? {_REPORTS}",
    "event_query": "event_var_ptr count! stat!?",
    **dict(_families()),
}
PROCEDURES = {
    name: tuple(Argument(each.rstrip("!?"), "!" in each, "?" in each) for each in signature.split())
    for name, signature in _SIGNATURES.items()
}
"""Without the prefix `prif_`. In a signature, `!` marks a result and `?` an optional argument."""


_IMPLIED = ("image_num", "lcobounds", "ucobounds", "final_proc", "allocated_memory", "cdata")


@irdl_op_definition
class CallOp(Op):
    """One of `PROCEDURES`, with operands that `keywords` names. A result that is no operand is the op's result.

    As in the specification, arguments may have any type and rank. So that they need no marshalling here:

    - Numbers, teams and addresses are values, and all else is a place.
    - A coarray's handle is the address of its memory, which begins with its cobounds. `critical_coarray` is a word.
    - A place knows its image, so `image_num` is only given where that image must be woken. It is a window,
      and so is the `image` of `image_status`.
    - A `final_proc` is given the context data, as an ordinary allocatable, and runs only at `end_team`.
    - An `operation_wrapper` brings its own context, and leaves its result in its first argument.
    """

    name = "prif.call"
    HEADLINE: ClassVar = "procedure"
    procedure = prop_def(StringAttr)
    keywords = opt_prop_def(WordsAttr)
    values = var_operand_def()
    result = opt_result_def()

    def __init__(self, procedure: str, named: Mapping[str, SSAValue], result: Attribute | None = None) -> None:
        self.build_from(list(named.values()), result, procedure=procedure, keywords=words(named))

    @property
    def named(self) -> dict[str, SSAValue]:
        return dict(zip(self.words_of("keywords"), self.values, strict=True))

    def verify_(self) -> None:
        if (arguments := PROCEDURES.get(self.procedure.data)) is None:
            raise VerifyException(f"PRIF has no procedure prif_{self.procedure.data}")
        if unknown := self.named.keys() - {each.name for each in arguments}:
            raise VerifyException(f"prif_{self.procedure.data} has no argument {min(unknown)}")
        missing = [each for each in arguments if each.name not in self.named and not each.is_optional]
        missing = [each for each in missing if each.name not in _IMPLIED]
        if len(missing) != len(self.results) or not all(each.is_result for each in missing):
            raise VerifyException(f"prif_{self.procedure.data} needs each argument as an operand, or one as the result")


DIALECT = dialect_of("prif", globals())
