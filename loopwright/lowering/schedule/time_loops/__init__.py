"""Clears a loop over time of what would keep it from being scheduled as one nest."""
