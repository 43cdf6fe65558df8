"""Words that are known by name: lists of them, their vectors, and phrases."""
