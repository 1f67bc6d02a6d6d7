"""The run-time library: typed Python that Loopwright compiles."""
