"""Loops with a width to explicit vectors."""

PASSES = {
    "vectorize": "vectorize:VectorizePass",
    "promote-to-registers": "registers:PromoteToRegistersPass",
}
