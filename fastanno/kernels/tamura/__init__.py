"""Tamura's texture maps, and their moments."""
