"""The program's own OpenMP, which native code follows under `-fopenmp`."""
