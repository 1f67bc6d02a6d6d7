"""Loads and stores of some lanes of a vector. Before AVX-512, the machine's own are slow, or missing."""

from __future__ import annotations

from functools import partial

from xdsl.dialects.builtin import i1, i8, i32, i64
from xdsl.ir import Attribute, Operation, SSAValue

from loopwright.dialects import prog
from loopwright.lowering.standard.code import VOLATILE, Code
from loopwright.lowering.standard.forms import POINTER, Parts, lanes_in, vector_type, with_lane
from loopwright.lowering.standard.state import Lowering

_PAGE = 4096
_FEW_LANES = 4


def keep_whole(code: Code, store: Operation) -> None:
    """LLVM would make a masked store of one that leaves some lanes as they were."""
    code.mark_owner(store, VOLATILE)


class MaskedAccess:
    """At one address, or at a vector of them."""

    def __init__(self, state: Lowering, address: SSAValue, mask: SSAValue, alignment: int, owner: str | None) -> None:
        self.code, self.settings = state.code, state.unit.settings
        self.address, self.mask, self.alignment, self.owner = address, mask, alignment, owner
        self.width = lanes_in(mask.type)
        self.is_row = address.type is POINTER and self.width >= _FEW_LANES

    def load(self, kind: Attribute) -> SSAValue:
        """Without an instruction, LLVM would branch for each lane. But a page can be read if one lane in it can."""
        code, size = self.code, _lane_size(kind) * self.width
        if not self.is_row or self.settings.can_mask(_lane_size(kind)):
            return self._load_by_llvm(kind)[0]

        def whole() -> Parts:
            # Only a volatile load may run past the end of its object.
            loaded = code.load(self._address_if_wanted(size), kind, self.alignment, VOLATILE)
            return (code.select(self.mask, loaded, code.constant(0, kind)),)

        number = code.pure("llvm.ptrtoint", (self.address,), i64)
        in_page = code.pure("arith.andi", (number, code.constant(_PAGE - 1)), i64)
        crosses = code.compare("ugt", in_page, code.constant(_PAGE - size))
        return code.choose(crosses, partial(self._load_by_llvm, kind), whole, unlikely=True)[0]

    def store(self, value: SSAValue, is_leading: bool) -> None:
        """The instruction may cost as much as ten other stores, so it is worth seeing if all lanes are on, or none."""
        code = self.code

        def whole() -> None:
            code.store(value, self.address, self.alignment, self.owner)

        def in_part() -> None:
            if is_leading:
                self._store_leading(value)
            else:
                code.choose(self._of_lanes("or"), partial(self._store_by_llvm, value))

        if self.is_row and not self.settings.has_cheap_masks:
            code.choose(self._of_lanes("and"), whole, in_part)
        else:
            self._store_by_llvm(value)
        code.loaded.clear()

    def store_blended(self, value: SSAValue) -> None:
        """The lanes that are off get back what they hold."""
        code, address = self.code, self._address_if_wanted(_lane_size(value.type) * self.width)
        blended = code.select(self.mask, value, code.load(address, value.type, self.alignment, self.owner))
        keep_whole(code, code.store(blended, address, self.alignment, self.owner))

    def _store_leading(self, value: SSAValue) -> None:
        """The lanes that are on come first, and are not all. Two pieces of one size cover them, one from each end."""
        code, size = self.code, _lane_size(value.type)
        ones = code.pure("arith.extui", (self.mask,), with_lane(self.mask.type, i8))
        count = code.pure("arith.extui", code.intrinsic("vector.reduce.add", (ones,), i8).results, i64)
        code.store(value, slot := code.slot(size * self.width), size)

        def in_pieces(length: int) -> None:
            def copy() -> None:
                for start in (0, code.multiply(code.subtract(count, length), size))[: min(length, 2)]:
                    piece = code.load(code.offset(slot, start), vector_type(prog.lane_of(value.type), length), size)
                    code.store(piece, code.offset(self.address, start), size, self.owner)

            shorter = partial(in_pieces, length // 2) if length > 1 else None
            code.choose(code.compare("sge", count, code.constant(length)), copy, shorter)

        in_pieces(1 << (self.width - 1).bit_length() - 1)

    def _load_by_llvm(self, kind: Attribute) -> Parts:
        code, name = self.code, "masked.load" if self.address.type is POINTER else "masked.gather"
        operands = (self.address, code.constant(self.alignment, i32), self.mask, code.constant(0, kind))
        code.mark_owner(access := code.intrinsic(name, operands, kind), self.owner)
        return access.results

    def _store_by_llvm(self, value: SSAValue) -> None:
        code, name = self.code, "masked.store" if self.address.type is POINTER else "masked.scatter"
        operands = (value, self.address, code.constant(self.alignment, i32), self.mask)
        code.mark_owner(code.intrinsic(name, operands), self.owner)

    def _address_if_wanted(self, size: int) -> SSAValue:
        """Harmless memory takes its place if no lane is on."""
        return self.code.select(self._of_lanes("or"), self.address, self.code.slot(size))

    def _of_lanes(self, function: str) -> SSAValue:
        return self.code.intrinsic(f"vector.reduce.{function}", (self.mask,), i1).results[0]


def _lane_size(vector: Attribute) -> int:
    return prog.size_of(prog.lane_of(vector)) or prog.WORD
