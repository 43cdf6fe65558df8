"""Pixels to one fixed-width row, by name and version."""
