"""Parallel loops to calls of the runtime's threads."""

PASSES = {"outline-parallel": "outline:OutlineParallelPass"}
