"""CLAW directives to plain loops."""

PASSES: dict[str, str] = {}
