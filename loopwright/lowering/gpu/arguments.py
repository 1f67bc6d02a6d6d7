"""The arguments of one launch: what the host computes for each, and what the kernel makes of it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from xdsl.dialects.builtin import AnyFloat, ComplexType, f32, f64, i8, i32, i64
from xdsl.ir import Attribute, SSAValue

from loopwright.analysis.extents import is_dense
from loopwright.dialects import prog
from loopwright.dialects.offload import Role

Reader = Callable[[], SSAValue]
"""Builds a value in the kernel."""
_BYTES = prog.array([None], i8)


class Arguments:
    """`host` writes into the statement of the launch, and `device` at the start of the kernel."""

    def __init__(self, host: prog.Builder, device: prog.Builder) -> None:
        self.host, self.device = host, device
        self.listed: list[tuple[Role, SSAValue]] = []

    def _parameter(self, name: str, role: Role, value: SSAValue, flags: tuple[str, ...] = ()) -> SSAValue:
        self.listed.append((role, value))
        how = {"storage": prog.Storage.ARGUMENT, "position": len(self.listed) - 1}
        if role in (Role.WORD, Role.OFFSET):
            return self.device.variable(name, value.type, passing=prog.Passing.VALUE, **how)  # type: ignore[arg-type]
        flags = ("assumed_size", *flags)
        return self.device.variable(name, _BYTES, lambda: [0], flags=flags, passing=prog.Passing.REFERENCE, **how)  # type: ignore[arg-type]

    def number(self, name: str, value: SSAValue) -> Reader:
        host, device, kind = self.host, self.device, value.type
        if isinstance(value.owner, prog.ConstantOp):
            return partial(device.copy, value)
        if isinstance(kind, ComplexType):
            parts = [self.number(name, host.apply(part, value, kind=kind.element_type)) for part in ("real", "imag")]
            return lambda: device.apply("complex", *(each() for each in parts), kind=kind)
        if kind == f32:
            bits = self.number(name, host.apply("bitcast", value, kind=i32))
            return lambda: device.apply("bitcast", bits(), kind=f32)
        word = self._parameter(name, Role.WORD, host.convert(value, f64 if isinstance(kind, AnyFloat) else i64))
        return lambda: device.convert(device.load(word), kind)

    def variable(self, name: str, value: SSAValue) -> SSAValue:
        return self.device.temporary(name, self.number(name, value))

    def offset(self, axis: int) -> SSAValue:
        return self._parameter("offset", Role.OFFSET, self.host.constant(axis))

    def memory(
        self, name: str, role: Role, value: SSAValue, may_overlap: bool = False
    ) -> Callable[[prog.Builder], SSAValue]:
        """Gives what builds its address on the device."""
        parameter = self._parameter(name, role, value, ("may_overlap",) * may_overlap)
        return lambda builder: builder.inquire(prog.Inquiry.ADDRESS, parameter)

    def whole(self, name: str, role: Role, place: SSAValue) -> SSAValue:
        """A scalar, or an array of constant size that counts from zero."""
        address, content, device = self.memory(name, role, place), prog.content_of(place), self.device
        ends = (
            [end for each in content.shape for end in (0, (each or 0) - 1)]
            if isinstance(content, prog.ArrayType)
            else []
        )
        return device.associate(
            name, lambda: device.value(prog.ViewOp(address(device), content, [*map(device.constant, ends)]))
        )

    def array(
        self, name: str, role: Role, array: SSAValue, part: SSAValue, may_overlap: bool, has_extents: bool
    ) -> SSAValue:
        """`part` is the array itself, or the section of it that is to be on the device."""
        host, device, content = self.host, self.device, prog.content_of(array)
        assert isinstance(content, prog.ArrayType)
        address = self.memory(name, role, part, may_overlap)
        lowers = [
            _constant_lower(host, array, each) or host.inquire(prog.Inquiry.LOWER, array, each)
            for each in range(content.rank)
        ]
        if part is not array and isinstance(part.owner, prog.SectionOp):
            lowers[-1] = part.owner.values[0]
        bounds: list[Reader] = []
        for dimension, (lower, stride) in enumerate(zip(lowers, _constant_strides(array), strict=True)):
            extent = content.shape[dimension] if has_extents else 0
            bounds += [
                self.number(f"{name}_lower", lower),
                self._inquiry(f"{name}_extent", prog.Inquiry.EXTENT, array, dimension, extent),
                self._inquiry(f"{name}_stride", prog.Inquiry.STRIDE, array, dimension, stride),
            ]
        return device.associate(name, lambda: strided(device, address(device), content, [each() for each in bounds]))

    def _inquiry(self, name: str, what: prog.Inquiry, array: SSAValue, dimension: int, known: int | None) -> Reader:
        return self.number(
            name, self.host.inquire(what, array, dimension) if known is None else self.host.constant(known)
        )


def strided(builder: prog.Builder, address: SSAValue, content: Attribute, bounds: list[SSAValue]) -> SSAValue:
    return builder.value(prog.ViewOp(address, content, bounds, ["strided"]))


def _constant_lower(builder: prog.Builder, array: SSAValue, dimension: int) -> SSAValue | None:
    op = array.owner
    if not isinstance(op, prog.VariableOp) or not op.bound_values:
        return None
    is_described = op.passing is not None and op.passing.data == prog.Passing.DESCRIPTOR
    number = prog.integer_value(op.bound_values[dimension * (1 if is_described else 2)])
    return None if number is None else builder.constant(number)


def _constant_strides(array: SSAValue) -> list[int | None]:
    content, op = prog.content_of(array), array.owner
    assert isinstance(content, prog.ArrayType)
    if isinstance(op, prog.VariableOp):
        is_packed = op.passing is None or op.passing.data != prog.Passing.DESCRIPTOR
    else:
        is_packed = isinstance(op, prog.DerefOp) and isinstance(prog.content_of(op.base), prog.AllocatableType)
    strides = [prog.size_of(content.element) if is_dense(array) else None]
    for extent in content.shape[:-1]:
        strides.append(strides[-1] * extent if is_packed and strides[-1] and extent else None)
    return strides
