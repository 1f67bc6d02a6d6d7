"""The static memory that a file defines, and its initial bytes."""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects.builtin import LocationAttr

from loopwright.dialects import prog
from loopwright.frontends.fortran.semantics.symbols import Static
from loopwright.support.cache import digest


@dataclass
class _Image:
    location: LocationAttr
    flags: tuple[str, ...]
    size: int = 0
    content: bytearray = field(default_factory=bytearray)
    addresses: dict[int, str] = field(default_factory=dict)
    is_initialised: bool = False


class Statics:
    def __init__(self) -> None:
        self._images: dict[str, _Image] = {}

    def __contains__(self, symbol: str) -> bool:
        return symbol in self._images

    def is_private(self, symbol: str) -> bool:
        return symbol in self and "private" in self._images[symbol].flags

    def reserve(self, at: Static, size: int, location: LocationAttr, flags: tuple[str, ...] = ()) -> None:
        image = self._images.setdefault(at.symbol, _Image(location, flags))
        image.size = max(image.size, at.offset + size)

    def write(self, at: Static, element: bytes, addresses: dict[int, str], count: int = 1) -> None:
        image = self._images[at.symbol]
        image.is_initialised = True
        for offset, symbol in addresses.items():
            image.addresses.update({at.offset + index * len(element) + offset: symbol for index in range(count)})
        if element.count(0) == len(element):  # Zeros at the end need not be spelled out.
            content = bytes(max(0, min(len(element) * count, len(image.content) - at.offset)))
        else:
            content = element * count
            image.content += bytes(max(0, at.offset - len(image.content)))
        image.content[at.offset : at.offset + len(content)] = content

    def constant(self, content: bytes, addresses: dict[int, str], location: LocationAttr) -> Static:
        """Named after its bytes, so that equal constants are one."""
        at = Static(f"constant.{digest(content, repr(addresses))}")
        if at.symbol not in self:
            self.reserve(at, len(content), location, ("constant", "private"))
            self.write(at, content, addresses)
        return at

    def ops(self) -> list[prog.GlobalOp]:
        built = []
        for symbol, image in self._images.items():
            # The one object that gives a common block its values must win over those that only name it.
            flags = [flag for flag in image.flags if flag != "merged" or not image.is_initialised]
            op = prog.GlobalOp(symbol, image.size, bytes(image.content).rstrip(b"\0") or None, flags)
            op.set(targets=prog.words(image.addresses.values()), target_offsets=prog.numbers(image.addresses))
            op.location = image.location
            built.append(op)
        return built
