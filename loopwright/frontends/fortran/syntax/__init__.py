"""Fortran text to a syntax tree: `parser` is the way in, and `nodes` what comes out."""
