"""The loop core: checks and applies `looptransform` requests."""

PASSES: dict[str, str] = {"apply-loop-requests": "apply:ApplyLoopRequests"}
TRIGGERS = ("looptransform.",)
