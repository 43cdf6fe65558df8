"""Numba kernels. Arrays in, arrays out: no files, no options, no printing."""
