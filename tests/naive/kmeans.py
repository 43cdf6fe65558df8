"""Lloyd's k-means from k-means++ seeds, with the multiples of the golden ratio as the draws."""

import numpy as np


def squared_distances(points, centres):
    return np.square(points[:, None].astype(float) - centres).sum(axis=2)


def quantisation_error(points, centres):
    return squared_distances(points, centres).min(axis=1).mean()


def kmeans(points, clusters, rounds):
    """`(clusters, 4)` rows of mass and centre, of `(n, 3)` points."""
    centres = [points[len(points) // 2]]
    for cluster in range(1, clusters):
        running = squared_distances(points, np.array(centres)).min(axis=1).cumsum()
        draw = cluster * (5**0.5 - 1) / 2 % 1
        centres.append(points[np.searchsorted(running, draw * running[-1], side="right")])
    centres = np.array(centres, float)
    for _ in range(rounds):
        labels = squared_distances(points, centres).argmin(axis=1)
        for cluster in np.unique(labels):
            centres[cluster] = points[labels == cluster].mean(axis=0)
    return np.column_stack([np.bincount(labels, minlength=clusters) / len(points), centres])
