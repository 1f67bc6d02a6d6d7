"""`loopwright` and `xopt`: argument handling only."""
