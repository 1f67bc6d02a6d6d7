"""`!$omp` and `!$loop` lines: requests to transform loops, and the loops that OpenMP shares among threads."""
