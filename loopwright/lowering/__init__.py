"""Rewrites. Each package is a stage, whose `PASSES` lists its passes in the order they run."""
