"""Lab, resampling, histograms and k-means."""
