"""SaC's array values and WITH-loops to loops over memory."""

TRIGGERS = ("withloop.",)
PASSES = {
    "withloop-inline": "inlining:InlinePass",
    "withloop-remove-dead": "dead:RemoveDeadPass",
    "withloop-simplify": "simplification:SimplifyPass",
    "withloop-fold": "folding:FoldPass",
    "withloop-drop-overwritten": "overwritten:DropOverwrittenPass",
    "withloop-partition": "partitions:PartitionPass",
    "withloop-scalarise": "scalarisation:ScalarisePass",
    "withloop-unroll": "unrolling:UnrollPass",
    "withloop-fold-cells": "folding:FoldCellsPass",
    "withloop-forward-scalars": "forwarding:ForwardScalarsPass",
    "withloop-reuse": "reuse:ReusePass",
    "withloop-fuse": "fusion:FusePass",
    "withloop-flatten": "flattening:FlattenPass",
    "withloop-slice": "slicing:SlicePass",
    "withloop-eliminate-index-vectors": "index_vectors:EliminateIndexVectorsPass",
    "withloop-hoist-checks": "checks:HoistChecksPass",
    "withloop-hoist-invariants": "invariants:HoistInvariantsPass",
    "withloop-split-wraps": "wraps:SplitWrapsPass",
    "withloop-coalesce-scalars": "carried:CoalesceScalarsPass",
    "withloop-own-memory": "ownership:OwnMemoryPass",
    "withloop-planes": "planes:PlanesPass",
    "withloop-count-references": "references:CountReferencesPass",
    "withloop-to-prog": "convert:ToProgPass",
    "withloop-return-scalars": "results:ReturnScalarsPass",
}
