"""Turns the statements of one nest into IR.

The lifter is one class in layers, each of which adds some constructs to those below. From the bottom: `memory`,
`bundles`, `expressions`, `complex_numbers`, `containers`, `closures`, `calls`, `construction`, `declarations`,
`statements`, `loops`, `range_loops`, `walking`, `algorithms` and `expansion`; `cxx/lifter.py` is the top. What an
expression may stand for is in `objects`. A layer that meets what it cannot lift raises `Unliftable`, perhaps after
adding to the `Lessons` for another attempt.
"""
