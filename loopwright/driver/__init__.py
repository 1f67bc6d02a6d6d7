"""Pipelines, the cache, linking and launching."""
