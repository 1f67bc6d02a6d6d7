"""Loops with a width to explicit vectors."""

PASSES: dict[str, str] = {}
