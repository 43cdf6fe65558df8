"""Ranking a store's own photos: their points, estimates from those, and exact scores."""
