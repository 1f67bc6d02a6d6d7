"""Character operations to moves of bytes and runtime calls."""

PASSES: dict[str, str] = {"lower-strings": "convert:LowerStrings"}
