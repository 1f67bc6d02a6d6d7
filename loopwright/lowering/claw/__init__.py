"""CLAW directives to plain loops, in the order of the specification."""

TRIGGERS = ("claw.",)
PASSES = {
    "claw-parallelize": "columns.parallelize:ParallelizePass",
}
