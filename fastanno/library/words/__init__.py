"""A store's vocabulary, lists of words that are known by name, and their vectors."""
