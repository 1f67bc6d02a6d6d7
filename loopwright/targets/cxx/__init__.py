"""C and C++ source: a file with its nests rewritten or replaced by calls, or whole procedures."""
