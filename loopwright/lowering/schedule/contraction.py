from loopwright.analysis.polyhedral.schedule import Schedule


def tile_contractions(schedule: Schedule) -> Schedule:
    return schedule
