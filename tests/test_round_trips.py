"""A slice of `round_trips.py`: the programs that show the most kinds of op and property for their time."""

from pathlib import Path

import pytest
from round_trips import through_text

from loopwright.support.limits import with_deep_stack

SLICE = {
    "llvm": "arrays/ieee_numbers.f90 arrays/elemental_intrinsics.f90 coarrays/events_until_count.f90"
    " coarrays/failed_image_survivors.f90 coarrays/team_allocation.f90 io/defined.f90 io/sequences.f90"
    " native/interop.f90 native/lists.f90 sac/empty_generators.sac sac/shared_arrays.sac sac/typedef_macros.sac",
    "fortran": "claw/array_directives.f90 claw/column_calls.f90 claw/column_control.f90 claw/loop_directives.f90"
    " claw/old_style.F90 cxx/arrays.f90 fortran_language/constructs.f90 fortran_language/objects.f90"
    " fortran_language/pointer_tree_checkpoint.f90 fortran_language/quadruple.f90 fortran_language/storage.f"
    " fortran_syntax/transformed.f90 looptransform/guards.f90 native/objects.f90 arrays/renamed_counters.f90",
    "cxx": "cxx/directives.c",
    "gpu": "looptransform/guards.f90",
    "mutc": "sac/shared_arrays.sac",
}


@pytest.mark.parametrize(("route", "name"), [(route, name) for route in SLICE for name in SLICE[route].split()])
def test_a_pipeline_can_restart_after_any_pass(route, name):
    path = Path(__file__).parent / name.replace("/", "/programs/")
    assert with_deep_stack(lambda: through_text(path, route)) > 0
