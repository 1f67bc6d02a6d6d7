"""Character operations to runtime calls."""

PASSES: dict[str, str] = {}
