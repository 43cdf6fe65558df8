"""People's statements: the one part of a store that cannot be made again."""
