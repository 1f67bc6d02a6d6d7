"""Coarrays and images, for native code. The rest of the frontend loads this only for a program that has them."""
