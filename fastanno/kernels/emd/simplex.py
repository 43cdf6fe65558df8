"""The network simplex for small transport problems in whole numbers, one problem in each vector lane.

Nodes are the `n` sources, then the `m` sinks. Each of the `n + m - 1` arcs of the basis tree owns one bit,
and a node holds the bits of the arcs between it and the root. The cycle that an entering arc closes is then
the exclusive or of two such paths, and a pivot is the same few operations on every node and arc, with no
walk through the tree. So all lanes pivot together; one that has reached its optimum stands still.

Nothing is rounded, so the end (no negative reduced cost, no negative flow) proves optimality. Callers perturb
the masses so that no basis is degenerate: each pivot then lowers the cost, and the simplex cannot cycle.

Arrays are `(..., LANES)`, all int32 (up to 32 nodes) or all int64 (up to 64).
"""

from typing import Any, NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_step

LANES = simd.NATIVE_LANES


class Tableau(NamedTuple):
    """LANES problems and their bases. With `radix` a power of two, `n` and `m` are at most `radix`."""

    costs: np.ndarray  # (n, m): cost × radix + the sink's number, so that a minimum is also an argmin
    ends: np.ndarray  # (n + m,): the running total of the supplies, then that of the demands
    potentials: np.ndarray  # (n + m,): on a basic arc, the source's is the sink's plus the cost
    paths: np.ndarray  # (n + m,): the arcs from the root, which is source 0
    flows: np.ndarray  # (n + m,): from 1 on, of the arc with bit 0, bit 1, ...


@strict_step
def _start_at_north_west_corner(tableau: Tableau, radix: int) -> Any:
    """The north-west corner rule. With supplies and demands as intervals along one line, a node's parent is the
    node of the other kind in whose interval it starts.

    Returns `upward`, the bits of the arcs that point towards the root: those from a source to its parent.
    """
    costs, ends, potentials, paths, flows = tableau
    n, m = costs.shape[0], costs.shape[1]
    zero = simd.load_row(ends, 0, LANES) & 0
    start = zero
    for source in range(n):
        end, sink_start = simd.load_row(ends, source, LANES), zero
        path, potential, flow = zero, zero, zero
        own_bit, sink_bit = (zero + 1) << source >> 1, (zero + 1) << (n - 1)
        for sink in range(n, n + m):
            sink_end = simd.load_row(ends, sink, LANES)
            cost = simd.load_row(costs, source * m + sink - n, LANES) & -radix
            shared_end = simd.minimum(end, sink_end)
            is_child = sink_start < start  # the last sink for which this holds is the parent
            sink_path, sink_potential = simd.load_row(paths, sink, LANES), simd.load_row(potentials, sink, LANES)
            sink_flow = simd.load_row(flows, sink, LANES)
            path = simd.select(is_child, sink_path | own_bit, path)
            potential = simd.select(is_child, sink_potential + cost, potential)
            flow = simd.select(is_child, shared_end - start, flow)
            # A store between the loads and their stores keeps LLVM from masking those, which is very slow on Zen 3.
            simd.store_row(flows, source, flow)
            simd.store_row(paths, sink, simd.select(is_child, sink_path, path | sink_bit))
            simd.store_row(potentials, sink, simd.select(is_child, sink_potential, potential - cost))
            simd.store_row(flows, sink, simd.select(is_child, sink_flow, shared_end - sink_start))
            sink_start, sink_bit = sink_end, sink_bit << 1
        simd.store_row(paths, source, path)
        simd.store_row(potentials, source, potential)
        start = end
    return ((zero + 1) << (n - 1)) - 1


@strict_step
def _keep_lower(tableau: Tableau, source: int, cheapest: Any, lowest: Any, path: Any) -> tuple[Any, Any]:
    reduced = cheapest - simd.load_row(tableau.potentials, source, LANES)
    return simd.minimum(reduced, lowest), simd.select(
        reduced < lowest, simd.load_row(tableau.paths, source, LANES), path
    )


@strict_step
def _most_violated_arc(tableau: Tableau) -> tuple[Any, Any]:
    """Dantzig's rule: the lowest reduced cost, tagged with its sink, or 0; and the path of its source."""
    costs, potentials = tableau.costs, tableau.potentials
    n, m = costs.shape[0], costs.shape[1]
    lowest = path = simd.load_row(potentials, 0, LANES) & 0
    for i in range(0, n, 4):  # four sources share each load of a sink's potential
        j, k, last = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a, b = simd.load_row(potentials, i, LANES), simd.load_row(potentials, j, LANES)
        c, d = simd.load_row(potentials, k, LANES), simd.load_row(potentials, last, LANES)
        for sink in range(m):
            potential = simd.load_row(potentials, n + sink, LANES)
            a = simd.minimum(a, simd.load_row(costs, i * m + sink, LANES) + potential)
            b = simd.minimum(b, simd.load_row(costs, j * m + sink, LANES) + potential)
            c = simd.minimum(c, simd.load_row(costs, k * m + sink, LANES) + potential)
            d = simd.minimum(d, simd.load_row(costs, last * m + sink, LANES) + potential)
        lowest, path = _keep_lower(tableau, i, a, lowest, path)
        lowest, path = _keep_lower(tableau, j, b, lowest, path)
        lowest, path = _keep_lower(tableau, k, c, lowest, path)
        lowest, path = _keep_lower(tableau, last, d, lowest, path)
    return lowest, path


@strict_step
def _path_of_sink(tableau: Tableau, sink: Any) -> Any:
    n, m = tableau.costs.shape[0], tableau.costs.shape[1]
    path = number = sink & 0
    for node in range(n, n + m):
        path = simd.select(sink == number, simd.load_row(tableau.paths, node, LANES), path)
        number = number + 1
    return path


@strict_step
def _last_arc_first(flows: np.ndarray, arcs: Any) -> Any:
    """A set of arcs with the last one's bit as the sign, which is the cheapest bit to test. Doubling gives the next."""
    return arcs << np.iinfo(flows.dtype).bits + 1 - len(flows)


@strict_step
def _leaving_arc(flows: np.ndarray, losing: Any) -> tuple[Any, Any]:
    """The ratio test: the bit of the losing arc with the least flow, or 0, and that flow."""
    leaving, losing = losing & 0, _last_arc_first(flows, losing)
    least = unlimited = leaving + np.iinfo(flows.dtype).max
    bit = (leaving + 1) << len(flows) - 2
    for arc in range(len(flows) - 1, 0, -1):
        limit = simd.select(losing < 0, simd.load_row(flows, arc, LANES), unlimited)
        leaving, least = simd.select(limit < least, bit, leaving), simd.minimum(limit, least)
        losing, bit = losing << 1, bit >> 1
    return leaving, least


@strict_step
def _push_flow(flows: np.ndarray, amount: Any, changing: Any, losing: Any) -> None:
    changing, losing = _last_arc_first(flows, changing), _last_arc_first(flows, losing)
    for arc in range(len(flows) - 1, 0, -1):
        change = simd.select(losing < 0, 0 - amount, amount) & changing >> np.iinfo(flows.dtype).bits - 1
        simd.store_row(flows, arc, simd.load_row(flows, arc, LANES) + change)
        changing, losing = changing << 1, losing << 1


@strict_step
def _move_subtree(tableau: Tableau, leaving: Any, detour: Any, shift: Any) -> Any:
    """Move the subtree below the leaving arc to the entering one. Returns the old path of its top node."""
    paths, potentials = tableau.paths, tableau.potentials
    top = leaving | -1
    for node in range(1, len(paths)):
        path, potential = simd.load_row(paths, node, LANES), simd.load_row(potentials, node, LANES)
        below = (path & leaving) != 0
        top &= simd.select(below, path, -1)  # the others have its bits, and more
        simd.store_row(paths, node, path ^ simd.select(below, detour, 0))
        simd.store_row(potentials, node, potential + simd.select(below, shift, 0))
    return top


@strict_step
def _pivot(tableau: Tableau, upward: Any, reduced: Any, source_path: Any, sink_path: Any) -> Any:
    """Bring an arc into the basis where its reduced cost is negative. Returns the new `upward`."""
    cycle = simd.select(reduced < 0, source_path ^ sink_path, 0)
    losing = cycle & (sink_path ^ upward)  # upward arcs on the source's side, downward ones on the sink's
    leaving, amount = _leaving_arc(tableau.flows, losing)
    # The entering arc takes over the leaving one's bit, and the flow that is there is exactly its own.
    _push_flow(tableau.flows, amount, cycle ^ leaving, losing)
    source_moves = (source_path & leaving) != 0
    top = _move_subtree(tableau, leaving, cycle ^ leaving, simd.select(source_moves, reduced, 0 - reduced))
    # The arcs from the subtree's old top down to its new one are reversed. The entering arc points
    # the same way as the leaving one did, so that bit stays.
    return upward ^ (simd.select(source_moves, source_path, sink_path) & (top ^ -1))


@strict_step
def run_simplex(tableau: Tableau, radix: int) -> None:
    """From `costs` and `ends`, find optimal `potentials`.

    The two totals must be equal, and no other set of supplies may add up to a set of demands. Costs times
    `radix` must fit the number type, since a path has up to `radix` arcs each way.
    """
    upward = _start_at_north_west_corner(tableau, radix)
    while True:
        lowest, source_path = _most_violated_arc(tableau)
        if not simd.bitmask(lowest < 0):
            return
        sink_path = _path_of_sink(tableau, lowest & (radix - 1))
        upward = _pivot(tableau, upward, lowest & -radix, source_path, sink_path)
