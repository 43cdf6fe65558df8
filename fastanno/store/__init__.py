"""Shards, the manifest and saved models. The only code that knows HDF5."""
