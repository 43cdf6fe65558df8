"""The commands as a Python API."""
