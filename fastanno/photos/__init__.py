"""The outside world: finding and decoding photos, reading keywords, writing sidecars."""
