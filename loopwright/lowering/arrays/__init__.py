"""Array expressions, intrinsics and Fortran's calling rules to loops around scalar statements."""

PASSES: dict[str, str] = {}
