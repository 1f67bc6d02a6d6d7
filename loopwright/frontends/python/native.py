# mypy: disable-error-code="empty-body"
"""The vocabulary of the runtime's Python. What has no body here is built by the compiler at each use.

`int` has 64 bits and `float` is a double. `str` is a C string. `bytes` is an address and a length: a view that owns
nothing, and two arguments of a call. A tuple is a group of values. A `Callable` is the address of some code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, TypeAlias, TypeVar, cast, overload

T = TypeVar("T")
Other = TypeVar("Other")
Parameters = ParamSpec("Parameters")
Ordering = Literal["monotonic", "acquire", "release", "acq_rel", "seq_cst"]

# Narrow types say how a number is stored or passed; arithmetic widens them. Only `U64` is unsigned there, and wraps.
if TYPE_CHECKING:
    I8: TypeAlias = int
    I16: TypeAlias = int
    I32: TypeAlias = int
    U8: TypeAlias = int
    U16: TypeAlias = int
    U32: TypeAlias = int
    U64: TypeAlias = int
    F32: TypeAlias = float
    F128: TypeAlias = float
else:
    I8, I16, I32, U8, U16, U32, U64 = (type(name, (int,), {}) for name in "I8 I16 I32 U8 U16 U32 U64".split())  # noqa: SIM905
    F32, F128 = (type(name, (float,), {}) for name in ("F32", "F128"))


class Pointer(Generic[T]):
    """The address of some elements, false if it is null. `int(pointer)` is its number."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...
    def __add__(self, elements: int) -> Pointer[T]: ...
    def __sub__(self, elements: int) -> Pointer[T]: ...
    def __lt__(self, other: Pointer[T]) -> bool: ...
    def __le__(self, other: Pointer[T]) -> bool: ...
    def __int__(self) -> int: ...

    @overload
    def cast(self, kind: type[Other]) -> Pointer[Other]: ...
    @overload
    def cast(self, kind: UnionType) -> Address: ...
    def cast(self, kind: object) -> Address:
        """The same address as a pointer to something else. `pointer.cast(SomeRecord)[0]` is the record there."""

    def view(self, length: int) -> bytes:
        """The `length` bytes here."""


Address: TypeAlias = Pointer[Any]
"""C's `void *`. It converts to and from any pointer, and arithmetic on it counts bytes."""
NULL: Address = Pointer()


class Record:
    """A C struct of the annotated fields. As ever in Python, names, arguments and fields hold references to it.

    `SomeRecord()` is zeroed storage where it is written: in a function's frame, in the module, or inside another record
    as the value of a field. `Pointer[SomeRecord]` points at the records themselves.
    """


class Closure(Generic[Parameters, T]):
    """A `!prog.procedure`: some code, with the frame of its host."""

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> T: ...


@dataclass(frozen=True, eq=False)
class Buffer:
    element: object
    count: int
    values: tuple[object, ...] | None = None


@dataclass(frozen=True)
class ThreadLocal:
    initial: object


@overload
def buffer(element: type[T], count: int) -> Pointer[T]: ...
@overload
def buffer(element: UnionType, count: int) -> Address: ...
def buffer(element: object, count: int) -> Address:
    """Storage for a constant number of elements, where it is written. In a function's frame it starts undefined."""
    return cast("Address", Buffer(element, count))


def table(element: type[T], values: Iterable[T]) -> Pointer[T]:
    """Constant numbers, which any Python may compute while the module is compiled."""
    listed = tuple(values)
    return cast("Pointer[T]", Buffer(element, len(listed), listed))


def thread_local(initial: T) -> T:
    """Gives each thread its own copy of a module's variable."""
    return cast("T", ThreadLocal(initial))


def external(function: T) -> T:
    """Declares the C function of this name; `*values: object` stands for its `...`."""
    vars(function)["is_external"] = True
    return function


def inline(function: T) -> T:
    """Has a function compiled into each of its callers, in other modules too."""
    vars(function)["is_inline"] = True
    return function


def startup(function: T) -> T:
    """Has a function run when its object is loaded, before `main`."""
    vars(function)["is_startup"] = True
    return function


def external_variable(name: str, kind: type[T]) -> Pointer[T]:
    """The address of a variable of C's."""


def address_of(place: T) -> Pointer[T]:
    """Where a variable, field or element is; or for a reference to a record, where the record is."""


def start_of(text: bytes | str) -> Pointer[U8]:
    """A literal is followed by a zero byte."""


def c_string(start: Pointer[U8]) -> str:
    """The text up to a zero byte. Its `encode()` is the same as `bytes`."""


def pointer_at(number: int) -> Address: ...
def code_at(address: Address, signature: object) -> Any: ...
def address_of_code(function: Callable[..., object]) -> Address: ...
def size_of(kind: type[object]) -> int: ...


def reinterpret(value: float, kind: type[T]) -> T:
    """The same bits as an integer or a real of the same size: `reinterpret(F32(x), U32)`."""


def multiply_high(left: U64, right: U64) -> U64:
    """The upper half of the 128-bit product."""


def leading_zeros(value: int) -> int: ...
def trailing_zeros(value: int) -> int: ...


# Each atomic update gives the value that was there before.
def atomic_load(place: Pointer[T], ordering: Ordering = "seq_cst") -> T: ...
def atomic_store(place: Pointer[T], value: T, ordering: Ordering = "seq_cst") -> None: ...
def atomic_exchange(place: Pointer[T], value: T, ordering: Ordering = "seq_cst") -> T: ...
def atomic_compare_exchange(place: Pointer[T], expected: T, value: T, ordering: Ordering = "seq_cst") -> T: ...
def atomic_add(place: Pointer[int], value: int, ordering: Ordering = "seq_cst") -> int: ...
def atomic_and(place: Pointer[int], value: int, ordering: Ordering = "seq_cst") -> int: ...
def atomic_or(place: Pointer[int], value: int, ordering: Ordering = "seq_cst") -> int: ...
def atomic_xor(place: Pointer[int], value: int, ordering: Ordering = "seq_cst") -> int: ...
def atomic_fence(ordering: Ordering = "seq_cst") -> None: ...
