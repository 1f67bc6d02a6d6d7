"""Writes a schedule as `prog` loops, in the place of its nest."""
