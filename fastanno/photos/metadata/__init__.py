"""XMP, IPTC, EXIF and sidecars."""
