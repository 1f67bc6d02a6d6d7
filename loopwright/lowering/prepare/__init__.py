"""Makes core IR easy to schedule."""

PASSES: dict[str, str] = {}
