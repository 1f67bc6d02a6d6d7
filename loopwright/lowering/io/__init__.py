"""Input and output statements, and the intrinsics that ask the system, to runtime calls."""

PASSES = {"lower-io": "lower:LowerIo"}
