"""Makes core IR easy to schedule."""

PASSES = {
    "fuse-multiply-add": "multiply_add:FuseMultiplyAddPass",
}
