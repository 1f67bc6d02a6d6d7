"""The loops of WITH-loops to families of threads."""

PASSES = {
    "svp-lift-threads": "lifting:LiftThreadsPass",
    "svp-distribute-threads": "distribution:DistributeThreadsPass",
}
