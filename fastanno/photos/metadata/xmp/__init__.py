"""XMP packets, and the keywords in them."""
