"""Multiple quantization (Guo et al. 2011): neighbours are found by looking up codes, not by a scan."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.search.bitslices import bit_planes, scan_for_shortlists
from fastanno.kernels.search.codes import PROBED_BITS
from fastanno.kernels.search.hamming import interleave, nearest_codes
from fastanno.kernels.search.nearest import empty_heaps, nearest_rows, ranked, smallest
from fastanno.kernels.search.postings import inverted_index, most_shared
from fastanno.kernels.search.shortlist import LINE, fill_shortlists, rank_candidates, rank_exactly
from fastanno.models.common.base import State
from fastanno.models.common.resolutions import FINEST, Quantizer
from fastanno.models.common.splits import withhold
from fastanno.models.common.voting import Voting
from fastanno.parallel import run_blocks

MAX_VALUES = 16_384
PAPER_LENGTHS = tuple(range(1, FINEST + 1))
#: With re-ranking, only these are indexed: odd lengths add little, and longer codes are seldom shared.
INDEXED_LENGTHS = tuple(range(2, PROBED_BITS + 1, 2))
TAG_LENGTH = 56  # its code ranks photos better than the 64 unsmoothed values do
#: With re-ranking, a query reads at most POSTINGS postings, and about CANDIDATES of their photos are ranked.
POSTINGS, CANDIDATES = 2000, 256
FEW_PHOTOS = 8000  # up to here any search is quick, so four times as many are ranked, by their exact rows
SCANNED_PHOTOS = 30_000  # from there to here, scanning every photo's tag is quicker than the look-ups, even with AVX2
_SAMPLE = 5000  # training rows that give the medians and the range of the coarse rows


def _byte_range(sample: np.ndarray) -> State:
    """Each value's own origin, and one step for all, so that L1 distances keep their proportions."""
    low, high = np.quantile(sample.astype(np.float64), [0.001, 0.999], axis=0)
    step = max(float((high - low).max() or np.ptp(sample, axis=0).max()) / 255, 1e-37)
    return {"origin": frozen((low - step / 2).astype(np.float32)), "step": step}


def _coarse(state: State, rows: np.ndarray, workers: int | None = 1) -> np.ndarray:
    """Rows as bytes, padded to whole cache lines."""
    values, step = rows.shape[1], state["step"]
    coarse = aligned_zeros((len(rows), -(-values // LINE) * LINE // 4)).view(np.uint8)

    def fill(at: slice) -> None:
        coarse[at, :values] = (rows[at] - state["origin"]).clip(0, 255.5 * step) / step

    run_blocks(fill, len(rows), 1024, workers)
    return frozen(coarse)


def _padded_to_lines(rows: np.ndarray) -> np.ndarray:
    padded = aligned_zeros((len(rows), -(-rows.shape[1] // LINE) * LINE))
    padded[:, : rows.shape[1]] = rows
    return frozen(padded)


def _to_rank_by(rows: np.ndarray, sample: np.ndarray, workers: int | None) -> State:
    if len(rows) <= FEW_PHOTOS:
        return {"rows": _padded_to_lines(rows)}
    scale = _byte_range(sample)
    return scale | {"coarse": _coarse(scale, rows, workers)}


def _quantizer(state: State) -> Quantizer:
    return Quantizer(*(state[name] for name in Quantizer._fields))


def _postings(state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return state["starts"], state["postings"], state["tags"]


def _search_as_printed(state: State, queries: np.ndarray, count: int) -> np.ndarray:
    """The photos that share most codes. Any that share none are replaced by the nearest finest codes."""
    codes, heaps = frozen(_quantizer(state).codes(queries).T), empty_heaps(len(queries), count)
    most_shared(codes, *_postings(state), heaps)
    found, missed = ranked(heaps, np.int32)
    short = np.flatnonzero(missed[:, -1] == FINEST)
    nearest = nearest_codes(codes[short, -1:], state["finest"], state["photos"], count)[0]
    for query, others in zip(short, nearest, strict=True):
        sharing = found[query, missed[query] < FINEST]
        found[query, len(sharing) :] = others[~np.isin(others, sharing)][: count - len(sharing)]
    return found


def _reranked(state: State, queries: np.ndarray, candidates: np.ndarray, bounds: np.ndarray, count: int) -> np.ndarray:
    heaps = empty_heaps(len(queries), count)
    if "rows" in state:
        rank_exactly(_padded_to_lines(queries), state["rows"], candidates, bounds, heaps)
    else:
        rank_candidates(_coarse(state, queries), state["coarse"], candidates, bounds, heaps)
    return ranked(heaps, np.int32)[0]


def _is_scanned(photos: int) -> bool:
    return FEW_PHOTOS < photos <= SCANNED_PHOTOS


def _scan_and_rerank(state: State, queries: np.ndarray, finest: np.ndarray, wanted: int, count: int) -> np.ndarray:
    """The nearest by L1 of the `wanted` photos whose finest codes are nearest by Hamming distance."""
    candidates = np.empty((len(queries), wanted), np.int32)
    scan_for_shortlists(finest, state["planes"], state["photos"], candidates)
    return _reranked(state, queries, candidates.ravel(), np.arange(len(queries) + 1) * wanted, count)


def _search_and_rerank(state: State, queries: np.ndarray, count: int) -> np.ndarray:
    """The nearest by L1 of the candidates from the index, or from a Hamming scan if it has too few."""
    effort = 4 if state["photos"] <= FEW_PHOTOS else 1
    budget, wanted = effort * POSTINGS, min(max(effort * CANDIDATES, count), state["photos"])
    if _is_scanned(state["photos"]):
        return _scan_and_rerank(state, queries, _quantizer(state).codes(queries)[-1], wanted, count)
    probes, finest = _quantizer(state).probes(queries)
    candidates, bounds = np.empty(len(queries) * budget, np.int32), np.empty(len(queries) + 1, np.int64)
    fill_shortlists(probes, finest, *_postings(state), budget, wanted, candidates, bounds)
    found = _reranked(state, queries, candidates, bounds, count)
    if len(short := np.flatnonzero(np.diff(bounds) < wanted)):
        found[short] = _scan_and_rerank(state, queries[short], finest[short], wanted, count)
    return found


class MultipleQuantization(Voting):
    """Photos that share codes with the query are ranked by distance, and the nearest `neighbours` vote.

    With `rerank=False` those that share most codes vote, as in the paper. None tunes their number.
    """

    def __init__(self, neighbours: int | None = None, rerank: bool = True) -> None:
        super().__init__(neighbours)
        self.rerank = rerank

    def check_settings(self) -> Self:
        if self.rerank not in (True, False):
            raise InputError(f"rerank must be true or false, not {self.rerank!r}")
        return super().check_settings()

    def _indexes(self, rows: np.ndarray, workers: int | None) -> Iterator[State]:
        if rows.shape[1] > MAX_VALUES:
            raise InputError(f"mq takes rows of at most {MAX_VALUES:,} values, not {rows.shape[1]:,}. Use knn.")
        sample = rows[withhold(len(rows), 1, _SAMPLE)]
        indexed = () if _is_scanned(len(rows)) else INDEXED_LENGTHS
        quantizer = Quantizer.learn(sample, (*indexed, TAG_LENGTH) if self.rerank else PAPER_LENGTHS)
        codes = quantizer.codes(rows, workers)
        state = quantizer._asdict() | {"rerank": bool(self.rerank)}
        if self.rerank:  # a photo in a bucket by chance is one more candidate, so buckets are many
            index = inverted_index(codes[:-1], np.broadcast_to(codes[-1], codes.shape), 2 * len(rows), workers)
            state |= _to_rank_by(rows, sample, workers) | {"planes": bit_planes(codes[-1], TAG_LENGTH)}
        else:
            index = inverted_index(codes, codes, len(rows) // 8 + 1, workers)
            state["finest"] = interleave(codes[-1, :, None])
        if len(index[0]):
            state["starts"], state["postings"], state["tags"] = index
        yield state

    def _search(self, state: State, queries: np.ndarray, count: int) -> np.ndarray:
        return (_search_and_rerank if state["rerank"] else _search_as_printed)(state, queries, count)

    def _scan(self, queries: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        if self.state()["rerank"]:
            return nearest_rows(queries, rows, count)
        quantizer = _quantizer(self.state())
        theirs = quantizer.codes(rows)
        parts = [smallest((theirs != own[:, None]).sum(axis=0)[None], count) for own in quantizer.codes(queries).T]
        positions, missed = map(np.concatenate, zip(*parts, strict=True))
        return positions, missed

    @classmethod
    def from_state(cls, state: State) -> Self:
        if state["rerank"] and "planes" not in state:  # saved by 0.1
            state = state | {"planes": bit_planes(state["finest"].ravel(), TAG_LENGTH)}
        model = super().from_state(state)
        model.rerank = bool(state["rerank"])
        return model
