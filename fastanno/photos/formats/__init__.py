"""File formats: containers, Pillow, RAW and colour profiles."""
