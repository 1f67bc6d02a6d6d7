"""`loopwright.load`: compiled procedures as Python functions on NumPy arrays."""
