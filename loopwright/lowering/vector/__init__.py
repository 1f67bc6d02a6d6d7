"""Loops with a width to explicit vectors."""

PASSES = {
    "prefetch-rows": "prefetch:PrefetchRowsPass",
    "flatten-rows": "flattening:FlattenRowsPass",
    "shorten-chains": "chains:ShortenChainsPass",
    "unroll-scattered": "unrolling:UnrollScatteredPass",
    "vectorize": "vectorize:VectorizePass",
    "promote-to-registers": "registers:PromoteToRegistersPass",
}
