"""Kernels on a GPU: the CUDA driver or its emulation, copies of arrays, and launches."""
