from loopwright.analysis.polyhedral.schedule import Schedule


def tile_in_time(schedule: Schedule) -> Schedule:
    return schedule
