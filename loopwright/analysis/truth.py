"""Logic on conditions of which some are not known."""

from __future__ import annotations

from collections.abc import Sequence


def truth_of_function(function: str, truths: Sequence[bool | None]) -> bool | None:
    """None stands for an operand, or a result, that is not known."""
    if function in ("not", "paren") and truths[0] is not None:
        return truths[0] != (function == "not")
    if function not in ("and", "or"):
        return None
    decisive = function == "or"
    return decisive if decisive in truths else None if None in truths else not decisive
