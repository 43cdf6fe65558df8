"""The Earth Mover's Distance by successive shortest paths in exact fractions, and what is built on it."""

import math
from fractions import Fraction

import numpy as np


def _shares(signature):
    masses = [Fraction(float(mass)) for mass in signature[:, 0]]
    return [mass / sum(masses) for mass in masses]


def emd(a, b):
    """Send mass along the cheapest path of the residual graph until none is left."""
    supply, demand = _shares(a), _shares(b)
    cost = {(i, j): Fraction(math.dist(a[i, 1:], b[j, 1:])) for i in range(len(a)) for j in range(len(b))}
    flow = dict.fromkeys(cost, Fraction(0))
    while any(supply):
        # Bellman and Ford: the length of the best path to each node, and its arcs.
        sources, sinks = {i: (0, []) for i, mass in enumerate(supply) if mass}, {}
        changed = True
        while changed:
            changed = False
            for (i, j), length in cost.items():
                if i in sources and (j not in sinks or sources[i][0] + length < sinks[j][0]):
                    sinks[j], changed = (sources[i][0] + length, [*sources[i][1], (i, j)]), True
                if flow[i, j] and j in sinks and (i not in sources or sinks[j][0] - length < sources[i][0]):
                    sources[i], changed = (sinks[j][0] - length, [*sinks[j][1], (i, j)]), True
        path = min(sinks[j] for j, mass in enumerate(demand) if mass)[1]
        first, last = path[0][0], path[-1][1]
        amount = min(supply[first], demand[last], *(flow[arc] for arc in path[1::2]))
        supply[first] -= amount
        demand[last] -= amount
        for place, arc in enumerate(path):
            flow[arc] += -amount if place % 2 else amount
    return float(sum(flow[arc] * cost[arc] for arc in cost))


def slices(signature, count):
    """The sum of each coordinate over each of `count` equal shares of the mass, lowest first."""
    result = np.zeros((3, count))
    for axis in range(3):
        start = 0.0
        for place, mass in sorted(zip(signature[:, axis + 1], map(float, _shares(signature)), strict=True)):
            for at in range(count):
                result[axis, at] += place * max(min(start + mass, (at + 1) / count) - max(start, at / count), 0)
            start += mass
    return result


def log_probabilities(distances, labels, bandwidth):
    """Yavlinsky et al., equations 1, 4, 6 and 7, word by word."""
    joint = np.empty((len(distances), labels.shape[1]))
    for word, carried in enumerate(labels.T.astype(bool)):
        density = np.logaddexp.reduce(-distances[:, carried] / bandwidth, axis=1) - np.log(bandwidth * carried.sum())
        joint[:, word] = density + np.log(carried.sum() / labels.sum())
    return joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)
