"""The automatic scheduler. It makes `looptransform` requests, which the loop core checks like any user's."""

PASSES = {
    "regularise-time-loops": "time_loops.regularise:RegulariseTimeLoopsPass",
    "gather-nests": "regions:GatherNestsPass",
    "schedule-loops": "auto:ScheduleLoopsPass",
    "split-boundaries": "boundaries:SplitBoundariesPass",
    "screen-branches": "screens:ScreenBranchesPass",
}
TRIGGERS = ("prog.loop",)
