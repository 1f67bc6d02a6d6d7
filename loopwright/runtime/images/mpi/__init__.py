"""Images that `mpiexec` has started. Data moves by one-sided MPI, and images keep in step by small messages."""
