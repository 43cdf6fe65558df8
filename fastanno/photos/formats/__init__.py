"""File formats: containers, JPEG, JPEG XL, Pillow, RAW and colour profiles."""
