"""Converters from public data sets, and scripts that reproduce the papers."""
