"""Derived types to bytes: defaults, deep copies, finalisation and dispatch."""

PASSES: dict[str, str] = {"lower-objects": "convert:LowerObjects"}
