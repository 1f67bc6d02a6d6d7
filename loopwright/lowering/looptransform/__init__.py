"""The loop core: checks and applies `looptransform` requests."""

PASSES: dict[str, str] = {}
