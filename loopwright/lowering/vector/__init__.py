"""Loops with a width to explicit vectors."""

PASSES = {
    "prefetch-rows": "prefetch:PrefetchRowsPass",
    "vectorize": "vectorize:VectorizePass",
    "promote-to-registers": "registers:PromoteToRegistersPass",
}
