"""From distances to word probabilities."""
