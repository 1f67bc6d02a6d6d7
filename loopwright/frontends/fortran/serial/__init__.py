"""Turns coarray syntax into serial Fortran that calls the `prif` module. `docs/coarrays.md` shows the result.

This changes declarations, derived types and input and output lists, which the IR of source output only holds as text.
So it is the reader's job: the semantic analysis checks the file, and the result is a list of changes to its text.
"""
