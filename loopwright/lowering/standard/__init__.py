"""Core `prog` to the standard dialects."""

PASSES: dict[str, str] = {}
