"""The host's side of a GPU: launches, and what the host is about to do to memory that may have a copy on the device.

A kernel is a `prog.procedure` with the flag `kernel`. It asks for its place in the grid with the ops of MLIR's `gpu`
dialect. Its last op is a block that each thread runs; what comes before only names the arguments. A local array with
the flag `shared` exists once for each block of threads. The attribute `threads` is the most that a block has, and
`resident` how many blocks must fit on one multiprocessor.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar

from xdsl.dialects.builtin import IntAttr, StringAttr, i64
from xdsl.ir import SSAValue
from xdsl.irdl import irdl_op_definition, opt_operand_def, opt_prop_def, prop_def, result_def, var_operand_def
from xdsl.utils.exceptions import VerifyException

from loopwright.dialects.base import Op, WordsAttr, dialect_of, words
from loopwright.dialects.prog.types import RefType
from loopwright.dialects.prog.values import LIBRARY_MATHS

AXES = 3
WARP = 32
TILE_THREADS = 16
WIDEST_ROW = 512
TRIPLE = "nvptx64-nvidia-cuda"
PTX = "gpu.ptx"
"""The constant in which the target puts the text of the module's kernels."""
SHARED_MEMORY = "gpu.shared_memory"
"""A function that gives the address of a block's shared memory."""
MOST_PARTIAL_RESULTS = 4096
MOST_ARGUMENTS = 4000
"""A kernel's parameters may take 32,764 bytes."""
DEVICE_MATHS = {
    **dict.fromkeys([*sorted(LIBRARY_MATHS), "exp10", "rint", "nearbyint", "logb", "j0", "j1", "y0", "y1"], 1),
    **dict.fromkeys(["pow", "fmod", "atan2", "hypot", "fdim", "fmin", "fmax", "remainder", "nextafter"], 2),
}
"""The C library's functions that a kernel may call, also with the suffix `f`, and how many reals each takes."""


class Role(StrEnum):
    """What an argument of a launch is. The kernel gets a word for each."""

    WORD = "word"
    """An `i64` or `f64`."""
    OFFSET = "offset"
    """An axis, which the threads are to cover. That may take several grids, and the kernel gets this one's start."""
    READ = "read"
    WRITE = "write"
    """Arrays, which stay on the device. The kernel gets the address of their first element there."""
    LOOSE_READ = "loose_read"
    LOOSE_WRITE = "loose_write"
    """The same for a section that holds all that the kernel touches, but may reach beyond its array."""
    COPY_IN = "copy_in"
    COPY = "copy"
    """Scalars, which are copied for this launch alone: to the device, or both ways."""
    PARTIALS = "partials"
    """An array that receives one element from each block."""
    WORKSPACE = "workspace"
    """A number of bytes, of which the kernel gets that many for each thread."""


class Shape(StrEnum):
    """How a launch arranges a block's threads. Their number is always a power of two."""

    POINTS = "points"
    """In whatever way suits the extents."""
    TILES = "tiles"
    """In a square of `TILE_THREADS`."""
    ROWS = "rows"
    """Along x, where there is only one block. It has fewer threads for a short row."""


@irdl_op_definition
class LaunchOp(Op):
    """Runs a kernel on a grid that covers `extents` threads along x, y and z, or on a smaller one.

    A block has `threads` threads, arranged by `shape`. `work` estimates the statements that will run.
    The result is the number of blocks, or zero if the host must do the work itself.
    """

    name = "offload.launch"
    HEADLINE: ClassVar = "kernel"
    kernel = prop_def(StringAttr)
    threads = prop_def(IntAttr)
    shape = prop_def(StringAttr)
    roles = opt_prop_def(WordsAttr)
    values = var_operand_def()
    result = result_def()

    def __init__(
        self,
        kernel: str,
        work: SSAValue,
        extents: Sequence[SSAValue],
        arguments: Sequence[tuple[Role, SSAValue]],
        threads: int,
        shape: Shape,
    ) -> None:
        operands, roles = (work, *extents, *(value for _, value in arguments)), words(role for role, _ in arguments)
        self.build_from(operands, i64, kernel=kernel, threads=threads, shape=shape, roles=roles)

    @property
    def work(self) -> SSAValue:
        return self.values[0]

    @property
    def extents(self) -> Sequence[SSAValue]:
        return self.values[1 : 1 + AXES]

    @property
    def arguments(self) -> list[tuple[Role, SSAValue]]:
        return list(zip(map(Role, self.words_of("roles")), self.values[1 + AXES :], strict=True))

    def verify_(self) -> None:
        if len(self.values) != 1 + AXES + len(self.words_of("roles")):
            raise VerifyException("expected the work, three extents, and a role for each argument")


class Intent(StrEnum):
    READ = "read"
    WRITE = "write"
    """It may change any of the place, and read it too."""
    FRESH = "fresh"
    """The place has just been allocated, so that nothing in it need be copied."""
    FREE = "free"
    ALL = "all"
    """It may do anything to any memory."""
    WAIT = "wait"
    """It reads a clock or ends, so all kernels must have finished."""


@irdl_op_definition
class HostOp(Op):
    """Declares the host's `intent`. All but `all` and `wait` have a place, which may be absent or unallocated."""

    name = "offload.host"
    HEADLINE: ClassVar = "intent"
    intent = prop_def(StringAttr)
    place = opt_operand_def(RefType)

    def __init__(self, intent: Intent, place: SSAValue | None = None) -> None:
        self.build_from([place] if place else [], intent=intent)

    def verify_(self) -> None:
        if (self.intent.data in (Intent.ALL, Intent.WAIT)) != (self.place is None):
            raise VerifyException("every intent but `all` and `wait` has a place")


DIALECT = dialect_of("offload", globals())
