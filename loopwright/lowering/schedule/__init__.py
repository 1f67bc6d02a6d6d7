"""The automatic scheduler."""

PASSES: dict[str, str] = {}
