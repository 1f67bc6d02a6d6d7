"""What the rest of a file shows about the arguments of a function."""
