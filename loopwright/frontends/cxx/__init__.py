"""C and C++: lifts loop nests, and leaves the rest of the file to the system's compiler."""
