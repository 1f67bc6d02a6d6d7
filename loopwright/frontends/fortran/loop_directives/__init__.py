"""`!$omp` and `!$loop` lines that ask for loops to be transformed."""
