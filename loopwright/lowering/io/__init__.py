"""Input and output statements to runtime calls."""

PASSES: dict[str, str] = {}
