"""Fortran's intrinsic procedures: their signatures, constant values and IR. `table.lookup` finds one by name."""
