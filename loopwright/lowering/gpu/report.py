"""Tells `explain` about a kernel."""

from __future__ import annotations

from loopwright.dialects.offload import LaunchOp, Role
from loopwright.lowering.gpu.plans import Plan
from loopwright.lowering.gpu.uses import name_of

_LISTS = {
    "reads, copied to the device if the host has changed them": (Role.READ, Role.LOOSE_READ),
    "writes, kept on the device until the host needs them": (Role.WRITE, Role.LOOSE_WRITE),
    "copied to the device at each launch": (Role.COPY_IN,),
    "copied both ways at each launch": (Role.COPY,),
    "reduces, with a partial result copied back for each block": (Role.PARTIALS,),
}


def describe_kernel(plan: Plan, launch: LaunchOp) -> str:
    lines = [f"kernel {plan.draft.name}: {plan.layout.describe()}"]
    for heading, roles in _LISTS.items():
        if names := sorted({name_of(value) for role, value in launch.arguments if role in roles}):
            lines.append(f"{heading}: {', '.join(names)}")
    if plan.work_arrays:
        lines.append(f"work arrays, on the device only: {', '.join(each.spelling.data for each in plan.work_arrays)}")
    return "\n    ".join(lines)
