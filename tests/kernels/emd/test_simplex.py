import numpy as np
import pytest

from fastanno.kernels.core.jit import strict_kernel
from fastanno.kernels.emd.simplex import LANES, Tableau, run_simplex

run = strict_kernel(run_simplex.py_func)
TAGS = 16


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 16), (16, 1), (3, 7), (13, 5), (16, 16)])
@pytest.mark.parametrize("greatest_cost", [0, 2, 2**23 - 8])
def test_ends_with_no_duality_gap(n, m, greatest_cost):
    random = np.random.default_rng(n * m)
    costs = random.integers(0, greatest_cost + 1, (n, m, LANES))
    supplies = TAGS * random.multinomial(m + 20, np.ones(n) / n, LANES).T + 1
    demands = TAGS * (random.multinomial(20, np.ones(m) / m, LANES).T + 1)
    demands[-1] += n
    tagged = TAGS * costs + np.arange(m)[:, None]
    ends = np.concatenate([supplies.cumsum(axis=0), demands.cumsum(axis=0)])
    tableau = Tableau(
        *(np.ascontiguousarray(given, np.int32) for given in (tagged, ends)), *np.zeros((3, n + m, LANES), np.int32)
    )

    run(tableau, TAGS)

    sources, sinks = np.split(tableau.potentials.astype(np.int64) // TAGS, [n])
    assert (costs >= sources[:, None] - sinks).all()
    # Two nodes are joined by an arc of the tree when their paths differ in its bit alone.
    between = tableau.paths[:n, None] ^ tableau.paths[n:]
    plan = sum((between == 1 << bit) * tableau.flows[bit + 1].astype(np.int64) for bit in range(n + m - 1))
    assert (tableau.flows[1:] > 0).all()
    assert (plan.sum(axis=1) == supplies).all() and (plan.sum(axis=0) == demands).all()
    dual = (supplies * sources).sum(axis=0) - (demands * sinks).sum(axis=0)
    assert ((plan * costs).sum(axis=(0, 1)) == dual).all()
