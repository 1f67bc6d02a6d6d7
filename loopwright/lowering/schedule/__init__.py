"""The automatic scheduler. It makes `looptransform` requests, which the loop core checks like any user's."""

PASSES = {"gather-nests": "regions:GatherNestsPass", "schedule-loops": "auto:ScheduleLoopsPass"}
TRIGGERS = ("prog.loop",)
