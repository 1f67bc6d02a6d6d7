"""Array expressions, intrinsics and Fortran's calling rules to loops around scalar statements.

A statement is read into `terms` (scalars) and `elements` (arrays, as functions from an index to a term) by the
`evaluator`, and written out again by the `writer`. An array is stored only where `overlap`, or a call, demands it.
"""

PASSES: dict[str, str] = {
    "describe-rows": "rows:DescribeRowsPass",
    "lower-arrays": "statements:LowerArrays",
}
