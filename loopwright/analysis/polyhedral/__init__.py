"""The loop core's view of a nest: its model, dependences and schedules, on isl."""
