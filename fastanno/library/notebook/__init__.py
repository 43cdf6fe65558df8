"""Results as data frames, matrices and thumbnails."""
