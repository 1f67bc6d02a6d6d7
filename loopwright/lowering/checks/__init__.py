"""Run-time checks that the user asks for."""

PASSES: dict[str, str] = {"check-bounds": "bounds:CheckBounds"}
