"""The commands as a Python API, and all that they do between the store and the models."""
