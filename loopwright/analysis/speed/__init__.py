"""The cost model of the automatic scheduler."""
