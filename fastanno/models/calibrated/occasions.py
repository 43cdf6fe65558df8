"""Nearness in time, place and folder as evidence, for the words where held-out photos show that it helps.

Photos are counted in bins of a few widths. A word's local share is the part of the known photos in the bins
around a photo that carry it; narrow bins with few photos fall back on wider ones. Its log-odds o then gain
intercept + slope × o + weight × √share.
"""

from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.models.calibrated.logistic import Cells, newton_step, sample_cells
from fastanno.models.calibrated.training import positions_of
from fastanno.models.common.duplicates import connect
from fastanno.models.common.metrics import average_precision

if TYPE_CHECKING:
    from scipy.sparse import csr_array

KINDS = TIME, PLACE, FOLDER = range(3)
_HOUR, _EARTH = 3600, 6371  # seconds; its radius in km
_WIDTHS = {TIME: (48 * _HOUR, 12 * _HOUR, 2 * _HOUR), PLACE: (30, 3, 0.3), FOLDER: (1,)}
_BACKOFF = 0.5  # the wider bins' share counts as this many photos
_PAUSE = 4 * _HOUR  # a longer one ends an occasion
#: More photos than this share, or number, without a pause are an import or a wrong clock, and no occasion.
_LARGEST_SHARE, _LARGEST = 0.34, 1000
_FEWEST = 4  # photos with a word, from which its circumstances are looked at
_LEAST_GAIN = 6.0  # of log-likelihood: one useless word in a thousand gains as much by chance
_FOLDER_SHARE = 0.3  # of a folder's gain counts against that of time or place: folders later fill with other things
_SPREADS = np.array([3, 0.5, 8])  # prior standard deviations of the intercept, slope and weight
#: A word belongs to its times or places if they alone rank it this well, and this much better than looks do.
_CONFINED_PRECISION, _CONFINED_LEAD = 0.7, 0.1
_SURE = 8.0  # log-odds are clipped here before the slope multiplies them
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x27D4EB2F165667C5], np.uint64)


def group_occasions(groups: np.ndarray, circumstances: np.ndarray | None) -> np.ndarray:
    """`groups` of near-duplicates, joined where photos were taken without a long pause between them."""
    if circumstances is None or not np.isfinite(seconds := circumstances[:, 0]).any():
        return groups
    dated = np.argsort(seconds, kind="stable")[: np.isfinite(seconds).sum()]
    runs = np.cumsum(np.diff(seconds[dated], prepend=-np.inf) > _PAUSE)
    largest = min(_LARGEST_SHARE * len(groups), _LARGEST)
    joined = (runs[1:] == runs[:-1]) & (np.bincount(runs)[runs[1:]] <= largest)
    occasions = connect(groups[dated[1:][joined]], groups[dated[:-1][joined]], groups.max() + 1)[groups]
    chained = np.bincount(occasions)[occasions] > _LARGEST  # by copies with other dates
    return np.unique(np.where(chained, len(groups) + groups, occasions), return_inverse=True)[1]


def _bins(circumstances: np.ndarray, kind: int) -> tuple[np.ndarray, np.ndarray]:
    """Which photos have this kind of circumstance, and their `(widths, photos, bins around)` keys; the own first."""
    values = circumstances[:, {TIME: [0], PLACE: [1, 2], FOLDER: [3]}[kind]]
    present = np.flatnonzero(np.isfinite(values).all(axis=1))
    values = values[present]
    if kind == PLACE:
        north, east = np.radians(values.T)
        values = _EARTH * np.c_[np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
    mixers, steps = _MIXERS[: values.shape[1]], (0,) if kind == FOLDER else (0, -1, 1)
    around = np.array(list(product(steps, repeat=len(mixers))), np.int64).view(np.uint64) @ mixers
    own = np.array([np.floor(values / width).astype(np.int64).view(np.uint64) @ mixers for width in _WIDTHS[kind]])
    levels = np.arange(len(own), dtype=np.uint64)[:, None] << np.uint64(61)
    return present, (own + levels)[..., None] + around


def _indicator(keys: np.ndarray, among: np.ndarray) -> "csr_array":
    """`(photos, len(among))`: 1 where one of a photo's `keys` is that of the sorted `among`."""
    from scipy.sparse import csr_array  # slow to import

    places = np.searchsorted(among, keys).clip(max=len(among) - 1)
    photos, columns = np.nonzero(among[places] == keys)
    return csr_array((np.ones(len(photos), np.float32), (photos, places[photos, columns])), (len(keys), len(among)))


class Counts(NamedTuple):
    """A sparse table with a row for each bin. Its columns are each word's yeses, then each word's answers on
    photos that are not tagged, then the tagged photos."""

    bins: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, keys: np.ndarray, evidence: "csr_array") -> "Counts":
        """From the `_bins` of some photos, and their rows of the table."""
        bins = np.unique(keys[..., 0])
        table = (_indicator(keys[..., 0].T, bins).T @ evidence).tocsr()
        return cls(bins, table.indptr, table.indices, table.data)

    def table(self, words: int) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), (len(self.bins), 2 * words + 1))

    def around(self, keys: np.ndarray, words: int) -> np.ndarray:
        """The sum of the rows of each photo's `(photos, bins around)` keys."""
        return (_indicator(keys, self.bins) @ self.table(words)).toarray()


def _shares(sums: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """From `Counts.around` for each width: the local shares, and from 0 to 1 whether any photos are near."""
    words = sums[0].shape[1] // 2
    shares, known = np.float32(0), [(near[:, words:-1] + near[:, -1:]).clip(0) for near in sums]
    for near, total in zip(sums, known, strict=True):
        shares = (near[:, :words].clip(0) + _BACKOFF * shares) / (total + _BACKOFF)
    return np.asarray(shares), known[0] / (known[0] + _BACKOFF)


class Circumstance(NamedTuple):
    """The words that one kind of circumstance helps."""

    kind: int
    words: np.ndarray
    parameters: np.ndarray  # (words, 3)
    gains: np.ndarray  # (words,) of held-out log-likelihood, by which the kinds take precedence
    confined: np.ndarray  # (words,) whether being far from all known photos speaks against it
    counts: Counts

    def among(self, words: np.ndarray) -> "Circumstance":
        """For log-odds that have a column for each of `words` alone."""
        columns, count = positions_of(self.words, words), len(self.words)
        kept = np.flatnonzero(columns >= 0)
        table = self.counts.table(count)[:, np.r_[kept, count + kept, 2 * count]]
        counts = Counts(self.counts.bins, table.indptr, table.indices, table.data)
        return Circumstance(
            self.kind, columns[kept], self.parameters[kept], self.gains[kept], self.confined[kept], counts
        )

    def change(self, log_odds: np.ndarray, shares: np.ndarray, presence: np.ndarray) -> np.ndarray:
        intercepts, slopes, weights = self.parameters.T
        whole = intercepts + slopes * log_odds.clip(-_SURE, _SURE) + weights * np.sqrt(shares)
        return whole * np.where(self.confined, 1, presence)


def apply_circumstances(
    fitted: tuple[Circumstance, ...], log_odds: np.ndarray, circumstances: np.ndarray, own: np.ndarray | None = None
) -> np.ndarray:
    """`log_odds` with, for each photo and word, the most helpful of the circumstances that the photo has.

    `own` is what each photo itself added to the counts: `(photos, words)` of 1 for yes, −1 for no, or 0.
    """
    out, best = log_odds.copy(), np.zeros_like(log_odds)
    for one in fitted:
        present, keys = _bins(circumstances, one.kind)
        cells = np.ix_(present, one.words)
        itself = 0 if own is None else np.c_[own[cells] > 0, own[cells] != 0, np.zeros(len(present), np.float32)]
        shares, presence = _shares([one.counts.around(level, len(one.words)) - itself for level in keys])
        better = one.gains > best[cells]
        out[cells] = np.where(better, log_odds[cells] + one.change(log_odds[cells], shares, presence), out[cells])
        best[cells] = np.maximum(best[cells], one.gains)
    return out


class Known(NamedTuple):
    """Every photo that is tagged or has answers."""

    circumstances: np.ndarray
    yes: "csr_array"
    answered: "csr_array"  # yes or no, on the photos that are not tagged
    tagged: np.ndarray
    groups: np.ndarray  # of near-duplicates

    def table(self, photos: np.ndarray, words: np.ndarray) -> "csr_array":
        from scipy.sparse import csr_array, hstack

        parts = self.yes[photos][:, words], self.answered[photos][:, words], csr_array(self.tagged[photos, None])
        return hstack(parts, "csr", np.float32)


def _held_out_shares(known: Known, kind: int, scored: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`_shares` of the photos `scored`, which have this circumstance, each without its near-duplicates."""
    present, keys = _bins(known.circumstances, kind)
    # Counting again, with bins that are private to each group, gives what to take off.
    private = keys + (known.groups[present].astype(np.uint64) * _MIXERS[-1])[:, None]
    table, places = known.table(present, words), positions_of(scored, present)
    everyone, mates = Counts.of(keys, table), Counts.of(private, table)
    levels = zip(keys[:, places], private[:, places], strict=True)
    return _shares([everyone.around(near, len(words)) - mates.around(own, len(words)) for near, own in levels])


def _regress(cells: Cells, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Each word's parameters, and their penalised loss."""
    precisions = _SPREADS[: len(cells.features)] ** -2.0
    parameters = np.zeros((words, len(precisions)))
    for _ in range(10):
        parameters = newton_step(cells, parameters, precisions)[0]
    return parameters, cells.losses(parameters) + parameters**2 @ precisions / 2


def _is_confined(shares: np.ndarray, log_odds: np.ndarray, truth: np.ndarray) -> bool:
    local, visual = (average_precision(scores, np.flatnonzero(truth)) for scores in (shares, log_odds))
    return local >= max(_CONFINED_PRECISION, visual + _CONFINED_LEAD)


def fit_circumstance(
    kind: int, known: Known, scored: np.ndarray, log_odds: np.ndarray, unseen: np.ndarray, considered: np.ndarray
) -> tuple[Circumstance, np.ndarray] | None:
    """The words that `kind` helps, if any, and what it adds to their held-out `log_odds` of the photos `scored`.

    Only the words `considered` are looked at. One that is `unseen` has no other evidence, and so is confined.
    """
    present, keys = _bins(known.circumstances, kind)
    having = np.flatnonzero(np.isin(scored, present))
    photos = scored[having]
    words = np.flatnonzero(considered & (known.yes[photos].sum(axis=0) >= _FEWEST))
    if not len(words) or (keys[-1, :, 0] == keys[-1, 0, 0]).all():
        return None
    shares, presence = _held_out_shares(known, kind, photos, words)
    odds, truth = log_odds[np.ix_(having, words)], known.yes[photos][:, words].astype(bool).toarray()
    told = known.answered[photos][:, words].astype(bool).toarray() | known.tagged[photos, None]
    rows, columns, weights = sample_cells(odds, truth | (shares > 0.1), np.arange(len(odds)))
    weights *= told[rows, columns] * presence[rows, columns] / np.bincount(known.groups)[known.groups[photos[rows]]]
    features = np.array([np.ones(len(rows)), odds[rows, columns].clip(-_SURE, _SURE), np.sqrt(shares[rows, columns])])
    cells = Cells(columns, odds[rows, columns], features, truth[rows, columns], weights)
    parameters, losses = _regress(cells, len(words))
    gains = _regress(cells._replace(features=features[:2]), len(words))[1] - losses
    if not len(helped := np.flatnonzero((gains >= _LEAST_GAIN) & (parameters[:, 2] > 0))):
        return None
    # People sort photos into folders by what they show, so a new folder says nothing against a word.
    confined = unseen[words[helped]] | [
        kind != FOLDER and _is_confined(*(array[told[:, word], word] for array in (shares, odds, truth)))
        for word in helped
    ]
    counts = Counts.of(keys, known.table(present, words[helped]))
    priorities = gains[helped] * (_FOLDER_SHARE if kind == FOLDER else 1)
    fitted = Circumstance(kind, words[helped], parameters[helped].astype(np.float32), priorities, confined, counts)
    changes = np.zeros((len(scored), len(helped)), np.float32)
    changes[having] = fitted.change(odds[:, helped], shares[:, helped], presence[:, helped])
    return fitted, changes
