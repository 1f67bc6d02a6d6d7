"""The ways to declare a coarray, for `exchanges`, and its values on every image."""

from dataclasses import dataclass

import numpy as np

TYPES = ("integer(1)", "integer(2)", "integer", "integer(8)", "real", "real(8)", "complex", "complex(8)")
DESIGNATORS = {
    **dict.fromkeys(("static", "module", "allocatable"), "{name}{within}{at}"),
    **dict.fromkeys(("component", "pointer", "strided"), "{name}{at}%v{within}"),
    "nested": "{name}(2){at}%inner(0)%v{within}",
    "inline": "{name}{at}%v{within}",
    "field": "{name}{within}{at}%v",
    "held": "{name}%v{within}{at}",
}
"""By the kind of storage."""
THROUGH_DESCRIPTORS = ("component", "pointer", "strided", "nested")


@dataclass
class Coarray:
    name: str
    type: str
    storage: str
    lowers: list
    cobounds: list
    """The lower cobound, or the first two cobounds and the last lower one."""
    values: np.ndarray
    """The first axis counts images from 0."""

    @property
    def shape(self):
        return self.values.shape[1:]

    @property
    def bounds(self):
        return ", ".join(f"{low}:{low + extent - 1}" for low, extent in zip(self.lowers, self.shape, strict=True))

    @property
    def codimensions(self):
        return "[{}:*]".format(*self.cobounds) if len(self.cobounds) == 1 else "[{}:{}, {}:*]".format(*self.cobounds)

    def cosubscripts(self, image):
        if len(self.cobounds) == 1:
            return f"[{image} + ({self.cobounds[0] - 1})]"
        low, high, last = self.cobounds
        return f"[mod({image} - 1, {high - low + 1}) + ({low}), ({image} - 1)/{high - low + 1} + ({last})]"

    def text(self, subscripts=None, image=None):
        at = self.cosubscripts(image) if image else ""
        within = f"({subscripts or ', '.join(':' * len(self.shape))})"
        return DESIGNATORS[self.storage].format(name=self.name, within=within, at=at)

    def declarations(self):
        """Those of the module, those of the main program, and the statements that allocate it."""
        name, colons = self.name, ", ".join(":" * len(self.shape))
        deferred = "[:]" if len(self.cobounds) == 1 else "[:, :]"
        plain = f"{self.type} :: {name}({self.bounds}){self.codimensions}"

        def holder(component):
            return [f"type {name}_type", "  integer(1) :: before = 1", f"  {self.type}{component}", "end type"]

        scalar = f"type({name}_type) :: {name}"
        outer = [f"type {name}_outer", f"  type({name}_type), allocatable :: inner(:)", "end type"]
        doubled, lowers = ", ".join(str(2 * each) for each in self.shape), ", ".join(f"{each}:" for each in self.lowers)
        backwards = ", ".join(f"{2 * each}:1:-2" for each in self.shape)
        return {
            "static": ([], [plain], []),
            "module": ([plain], [], []),
            "allocatable": (
                [],
                [f"{self.type}, allocatable :: {name}({colons}){deferred}"],
                [f"allocate ({name}({self.bounds}){self.codimensions})"],
            ),
            "component": (
                holder(f", allocatable :: v({colons})"),
                [scalar + self.codimensions],
                [f"allocate ({name}%v({self.bounds}))"],
            ),
            "pointer": (
                holder(f", pointer :: v({colons})"),
                [scalar + self.codimensions, f"{self.type}, target :: {name}_target({self.bounds})"],
                [f"{name}%v => {name}_target"],
            ),
            "strided": (
                holder(f", pointer :: v({colons})"),
                [scalar + self.codimensions, f"{self.type}, allocatable, target :: {name}_target({colons})"],
                [f"allocate ({name}_target({doubled}))", f"{name}%v({lowers}) => {name}_target({backwards})"],
            ),
            "nested": (
                [*holder(f", allocatable :: v({colons})"), *outer],
                [f"type({name}_outer), allocatable :: {name}(:){deferred}"],
                [
                    f"allocate ({name}(2){self.codimensions})",
                    f"allocate ({name}(2)%inner(-me:me))",
                    f"allocate ({name}(2)%inner(0)%v({self.bounds}))",
                ],
            ),
            "inline": (holder(f" :: v({self.bounds})"), [scalar + self.codimensions], []),
            "field": (holder(" :: v"), [f"{scalar}({self.bounds}){self.codimensions}"], []),
            "held": (
                holder(f", allocatable :: v({colons}){deferred}"),
                [scalar],
                [f"allocate ({name}%v({self.bounds}){self.codimensions})"],
            ),
        }[self.storage]
