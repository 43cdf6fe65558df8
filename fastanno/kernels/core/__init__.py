"""Compiling, explicit vectors, exp and log, and the matrix product."""
