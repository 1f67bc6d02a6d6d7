"""`parallelize`, or `sca`: a procedure for one column becomes one for all columns."""
