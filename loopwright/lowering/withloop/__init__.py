"""SaC's array values and WITH-loops to loops over memory."""

TRIGGERS = ("withloop.",)
PASSES = {
    "withloop-remove-dead": "dead:RemoveDeadPass",
    "withloop-fold": "folding:FoldPass",
    "withloop-forward-scalars": "forwarding:ForwardScalarsPass",
    "withloop-partition": "partitions:PartitionPass",
    "withloop-reuse": "reuse:ReusePass",
    "withloop-slice": "slicing:SlicePass",
    "withloop-hoist-checks": "checks:HoistChecksPass",
    "withloop-unroll": "unrolling:UnrollPass",
    "withloop-split-wraps": "wraps:SplitWrapsPass",
    "withloop-own-memory": "ownership:OwnMemoryPass",
    "withloop-planes": "planes:PlanesPass",
    "withloop-to-prog": "convert:ToProgPass",
}
