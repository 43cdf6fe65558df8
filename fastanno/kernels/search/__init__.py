"""Nearest rows, Hamming distances, codes and the inverted index."""
