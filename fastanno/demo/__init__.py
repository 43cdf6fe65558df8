"""Synthetic scenes, for trying fastanno without any photos."""
