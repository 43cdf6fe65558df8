"""Pretrained models: their weights, and running them."""
