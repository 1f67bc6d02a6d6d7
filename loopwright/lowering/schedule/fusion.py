from loopwright.analysis.polyhedral.schedule import Schedule


def fuse_loops(schedule: Schedule) -> Schedule:
    return schedule
