"""Fortran's input and output. Compiled code calls it as `dialects/io/ops.py` lays out."""
