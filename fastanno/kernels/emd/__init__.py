"""The Earth Mover's Distance."""
