"""Sizes and alignments in memory, as the 64-bit C ABIs have them.

A descriptor is a row of 8-byte words: the address of the first element, the size of an element, the address of its
type's table, the rank, and then the lower bound, extent and byte stride of each dimension. All zero means unallocated.
An allocatable or pointer whose target is a scalar of known size and type has only the first word.

A type's table is a row of words too: `TABLE_HEAD`, and then the code of each binding.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod

from xdsl.dialects.builtin import AnyFloat, ComplexType, IntegerType, VectorType
from xdsl.ir import Attribute

from loopwright.dialects.prog import types

WORD = 8
HIGHEST_RANK = 15
DESCRIPTOR_HEAD = ("address", "element_size", "type", "rank")
DESCRIPTOR_DIMENSION = ("lower", "extent", "stride")
TABLE_HEAD = ("size", "depth", "ancestors", "initial", "duplicate", "destroy", "finalize")
"""`ancestors` lists the tables of the `depth` types that this one extends, oldest first. `initial` is the default
value. `duplicate(address)` gives a copied value its own components, and `destroy(address, rank)` finalises and frees
them. `finalize(descriptor)` calls the final subroutines of a whole array. Each is null if there is nothing to do."""


def is_thin(target: Attribute) -> bool:
    """Whether an address alone describes such a target."""
    return not isinstance(target, types.ArrayType) and size_of(target) is not None


def table_symbol(kind: Attribute) -> str:
    if isinstance(kind, types.RecordType | types.ClassType):
        return f"lw.type.{kind.symbol.data}"
    if isinstance(kind, types.CharacterType):
        return "lw.intrinsic.character"
    return "lw.intrinsic." + "".join(filter(str.isalnum, str(kind)))


def descriptor_size(described: Attribute) -> int:
    rank = HIGHEST_RANK if isinstance(described, types.AssumedRankType) else types.rank_of(described)
    return WORD * (len(DESCRIPTOR_HEAD) + rank * len(DESCRIPTOR_DIMENSION))


def descriptor_offset(field: str, dimension: int = 0) -> int:
    if field in DESCRIPTOR_HEAD:
        return WORD * DESCRIPTOR_HEAD.index(field)
    return WORD * (len(DESCRIPTOR_HEAD) + dimension * len(DESCRIPTOR_DIMENSION) + DESCRIPTOR_DIMENSION.index(field))


@lru_cache(maxsize=4096)
def size_of(kind: Attribute) -> int | None:
    """In bytes; None where only the running program knows."""
    match kind:
        case IntegerType():
            return int(kind.bitwidth + 7) // 8
        case ComplexType():
            return int(kind.element_type.bitwidth) // 4
        case types.LogicalType() | types.RecordType():
            return kind.size.data
        case types.CharacterType():
            return kind.length
        case types.AddressType():
            return WORD
        case types.ProcedureType():
            return 2 * WORD
        case types.AllocatableType() | types.PointerType():
            return WORD if is_thin(kind.target) else descriptor_size(kind.target)
        case VectorType():
            return kind.element_count() * (size_of(kind.element_type) or 0)
        case types.ArrayType():
            factors = [size_of(kind.element), *kind.shape]
            return None if None in factors else prod(factor or 0 for factor in factors)
    return kind.bitwidth // 8 if isinstance(kind, AnyFloat) else None


def alignment_of(kind: Attribute) -> int:
    match kind:
        case types.ArrayType():
            return alignment_of(kind.element)
        case ComplexType() | VectorType():
            return alignment_of(kind.element_type)
        case types.RecordType():
            return kind.alignment.data
        case types.CharacterType():
            return 1
    return 2 * WORD if types.is_wide(kind) else min(size_of(kind) or WORD, WORD)


def aligned(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment
