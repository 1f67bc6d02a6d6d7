"""Parallel loops to calls of the runtime's threads."""

PASSES: dict[str, str] = {}
