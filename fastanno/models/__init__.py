"""Rows and keywords to word probabilities; tuning; metrics. Knows no paths."""
