"""CLAW directives to plain loops, in the order of the specification."""

TRIGGERS = ("claw.",)
PASSES = {
    "claw-expand": "expand:ExpandPass",
    "claw-extract": "extract:ExtractPass",
    "claw-hoist": "hoist:HoistPass",
    "claw-fusion": "fusion:FusionPass",
    "claw-interchange": "interchange:InterchangePass",
    "claw-reshape": "reshape:ReshapePass",
    "claw-recheck": "recheck:RecheckPass",
    "claw-on-the-fly": "on_the_fly:OnTheFlyPass",
    "claw-cache": "cache:CachePass",
    "claw-if-extract": "if_extract:IfExtractPass",
    "claw-accelerate": "accelerate:AcceleratePass",
    "claw-parallelize": "columns.parallelize:ParallelizePass",
    "claw-drop-names": "names:DropNamesPass",
}
