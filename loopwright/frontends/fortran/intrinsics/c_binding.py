"""The procedures of `iso_c_binding`. A `c_ptr` or `c_funptr` is an address."""

from __future__ import annotations

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from loopwright.dialects import prog
from loopwright.frontends.fortran.intrinsics.calls import Call
from loopwright.frontends.fortran.intrinsics.inquiries import address_of, is_set
from loopwright.frontends.fortran.intrinsics.signatures import function, subroutine
from loopwright.frontends.fortran.semantics.datatypes import LOGICAL, Type
from loopwright.frontends.fortran.semantics.typed import Designator, Expression, ProcedureDesignator


def _c_type(call: Call, name: str) -> Type:
    return call.lifter.intrinsic_type("iso_c_binding", name)


def _check_address(call: Call, name: str, *kinds: str) -> None:
    if not any(call[name].type.same_as(_c_type(call, kind)) for kind in kinds):
        call.refuse(name, f"be of type {' or '.join(kinds)}, not {call[name].type}")


@function("c_loc", "x:*.")
def _c_loc(call: Call) -> Expression:
    if not any(call.first.has(each) for each in ("pointer", "target", "through_pointer")):
        call.refuse("x", "be a pointer or a target")
    return call.inquiry(_c_type(call, "c_ptr"), lambda: address_of(call, "x"))


@function("c_funloc", "x:p")
def _c_funloc(call: Call) -> Expression:
    return call.inquiry(_c_type(call, "c_funptr"), lambda: address_of(call, "x"))


@function("c_associated", "c_ptr_1:d0 c_ptr_2?:d0")
def _c_associated(call: Call) -> Expression:
    for name in call.arguments:
        _check_address(call, name, "c_ptr", "c_funptr")

    def formula(builder: prog.Builder, one: SSAValue, other: SSAValue | None = None) -> SSAValue:
        is_valid = is_set(builder, one)
        return is_valid if other is None else builder.apply("and", is_valid, builder.apply("eq", one, other))

    return call.elemental(LOGICAL, None, formula)


@subroutine("c_f_pointer", "cptr:d0 fptr:* shape?:i1 lower?:i1")
def _c_f_pointer(call: Call) -> None:
    builder, lifter, pointer = call.builder, call.lifter, call["fptr"]
    _check_address(call, "cptr", "c_ptr")
    if not pointer.has("pointer") or pointer.type.is_polymorphic:
        call.refuse("fptr", "be a pointer that is not polymorphic")
    if bool(pointer.rank) != ("shape" in call.arguments):
        call.invocation.refuse("'c_f_pointer' takes the argument 'shape' if, and only if, the pointer is an array")

    def items(name: str) -> list[SSAValue]:
        if name not in call.arguments:
            return [builder.constant(1) for _ in pointer.shape]
        if call[name].shape[0] not in (None, pointer.rank):
            call.refuse(name, f"have {pointer.rank} elements, one for each dimension")
        array = builder.convert(lifter.value(call[name]), i64)
        picks = ({"array": array, "position": builder.constant(each)} for each in range(pointer.rank))
        return [builder.value(prog.IntrinsicOp("item", operands, i64)) for operands in picks]

    bounds = []
    for lower, extent in zip(items("lower"), items("shape"), strict=True):
        bounds += [lower, builder.apply("sub", builder.apply("add", lower, extent), 1)]
    content = lifter.ir_type(pointer.type, (None,) * pointer.rank)
    if isinstance(pointer, Designator) and pointer.length:
        bounds.append(lifter.index(pointer.length))
    elif prog.size_of(prog.element_of(content)) is None:
        lifter.not_covered(pointer.node, "'c_f_pointer' to a string of deferred length")
    view = builder.value(prog.ViewOp(lifter.value(call["cptr"]), content, bounds))
    builder.add(prog.PointOp(lifter.definable(pointer).locate(), options={"target": view}))


@subroutine("c_f_procpointer", "cptr:d0 fptr:p")
def _c_f_procpointer(call: Call) -> None:
    pointer = call["fptr"]
    _check_address(call, "cptr", "c_funptr")
    if not isinstance(pointer, ProcedureDesignator) or not pointer.is_pointer or pointer.locate is None:
        call.refuse("fptr", "be a procedure pointer")
    call.builder.store(call.builder.convert(call.lifter.value(call["cptr"]), prog.PROCEDURE), pointer.locate())
