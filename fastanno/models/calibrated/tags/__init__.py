"""What the calibrated model learns from tagged photos: a ridge regression and votes, calibrated."""
