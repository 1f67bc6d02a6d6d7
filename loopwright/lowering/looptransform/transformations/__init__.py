"""Each transformation, as a function from one schedule to another. None looks at dependences; `check` does that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from loopwright.analysis.polyhedral.schedule import Band, Schedule
from loopwright.analysis.polyhedral.sets import budget
from loopwright.dialects import looptransform
from loopwright.lowering.looptransform.transformations.distribute import distribute
from loopwright.lowering.looptransform.transformations.fuse import fuse
from loopwright.lowering.looptransform.transformations.interchange import interchange
from loopwright.lowering.looptransform.transformations.marks import name, parallelize, vectorize
from loopwright.lowering.looptransform.transformations.pack import pack
from loopwright.lowering.looptransform.transformations.renumber import reverse, shift, skew
from loopwright.lowering.looptransform.transformations.seam import seam
from loopwright.lowering.looptransform.transformations.slant import slant
from loopwright.lowering.looptransform.transformations.split import split
from loopwright.lowering.looptransform.transformations.tile import stripe, tile
from loopwright.lowering.looptransform.transformations.unroll import unroll

_TRANSFORMATIONS: dict[str, Callable[[Schedule, Any, Sequence[Band]], Schedule]] = {
    each.__name__: each
    for each in (
        distribute,
        fuse,
        interchange,
        name,
        pack,
        parallelize,
        reverse,
        seam,
        shift,
        skew,
        slant,
        split,
        stripe,
        tile,
        unroll,
        vectorize,
    )
}


def transform(schedule: Schedule, request: looptransform.RequestOp, bands: Sequence[Band] | None = None) -> Schedule:
    """Without `bands`, the request's loops are the keys of bands, and its `ids` become keys where they are free.

    Raises `Refusal` if the loops do not have the shape that the request needs, and `TooHard`.
    """
    bands = [schedule.band(key) for key in request.words_of("loops")] if bands is None else bands
    with budget():
        return replace(_TRANSFORMATIONS[request.verb](schedule, request, bands), request=request, previous=schedule)
