"""Shows the user the scheduled loops. It changes nothing unless `explain` or `--profile` asks."""

PASSES = {"report-given-nests": "given:ReportGivenNestsPass", "time-nests": "timing:TimeNestsPass"}
TRIGGERS = ("prog.loop",)
