"""Loopwright: a checked loop optimiser for Fortran, C and C++, on xDSL."""
