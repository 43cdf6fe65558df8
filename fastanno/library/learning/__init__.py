"""From a store's keywords and decisions to a fitted model, as the store saves it."""
