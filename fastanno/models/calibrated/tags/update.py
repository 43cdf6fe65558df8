"""Following a few changed keywords without fitting afresh.

The ridge regression and the votes change as a fresh fit would change them. The calibration, the names' lines
and the held-out scores stay, as so few keywords hardly move them.
"""

import numpy as np

from fastanno.kernels.core.product import pack_unit, product, unpack
from fastanno.models.calibrated.names import Names
from fastanno.models.calibrated.space import Space
from fastanno.models.calibrated.tags.calibration import count_discounts
from fastanno.models.calibrated.tags.fit import Basis, Memory, summed_circumstances, targets_of
from fastanno.models.calibrated.tags.predict import Learned, Tags
from fastanno.models.calibrated.tags.ridge import Ridge, add_photos, change_targets
from fastanno.models.calibrated.tags.sampling import choose_landmarks
from fastanno.models.calibrated.tags.voters import Neighbourhoods, fit_voters, survey
from fastanno.models.calibrated.training import Examples, positions_of
from fastanno.models.common.base import as_rows

_QUICK = 1000  # a fresh fit of fewer photos takes no time worth saving
#: A fit is renewed once more photos have changed than this share of them, or than this number.
_MOST_CHANGED_SHARE, _MOST_CHANGED = 0.005, 500
#: Also once a word has more changes than this number and this share of its count: its held-out scores are stale.
_FEW, _WORD_SHARE = 2, 0.25


def _padded(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values[..., places]`, with 0 where a place is -1."""
    out = values.take(places, axis=-1)
    out[..., places < 0] = 0
    return out


def update_tags(
    space: Space,
    names: Names | None,
    tagged: Examples,
    previous: tuple[Tags, Memory, Basis],
    word_places: np.ndarray,
    most_landmarks: int,
    workers: int | None,
) -> tuple[Tags, Memory] | None:
    """The fit for `tagged`, or None if too much has changed. `word_places` are the words' previous numbers."""
    from scipy.sparse import csr_array  # slow to import

    tags, memory, basis = previous
    before, words = memory.learned, np.unique(tagged.labels.indices)
    columns, kept = positions_of(word_places[words], tags.words), positions_of(before.keys, tagged.keys)
    if (kept < 0).any() or (names and (columns < 0).any()):
        return None
    order = np.r_[kept, np.flatnonzero(np.bincount(kept, minlength=len(tagged.keys)) == 0)]
    labels, earlier = tagged.labels[order][:, words], before.labels(len(tags.words) + 1)[:, columns]
    added = np.arange(len(kept), len(order))
    starts = np.pad(earlier.indptr, (0, len(added)), "edge")
    differences = labels - csr_array((earlier.data, earlier.indices, starts), labels.shape)
    photos, counts = np.flatnonzero(np.diff(differences.indptr)), labels.sum(axis=0)
    changes = _padded(memory.changes, columns) + np.bincount(differences.indices, minlength=len(words))
    changed = memory.changed + len(photos) + len(before.words) - earlier.nnz  # with those of words that are gone
    circumstances = summed_circumstances(tagged)[order]
    changed += int(np.count_nonzero(circumstances[: len(kept)] != memory.circumstances))
    if changed == memory.changed and np.array_equal(columns, np.arange(len(tags.words))):
        return tags._replace(words=words), memory
    if (
        len(order) < _QUICK
        or changed > min(_MOST_CHANGED_SHARE * len(order), _MOST_CHANGED)
        or (changes > np.maximum(_FEW, _WORD_SHARE * counts)).any()
    ):
        return None

    ridge, inverse, similarities = tags.ridge, memory.inverse(basis), None
    groups, steps = np.r_[before.groups, tags.group_count + np.arange(len(added))], differences[photos].toarray()
    packed, landmarks, around = ridge.landmarks, before.landmarks, memory.around
    if len(added) or (len(photos) and not inverse.exact):  # or else no row is read, and no kernel loaded
        rows, new = as_rows(tagged.rows[order[photos]]), photos >= len(kept)
        similarities = product((embedded := space.embed(rows)).points, packed)
        if len(added):
            expected = _padded(ridge.scores(similarities[new]), columns)
            steps[new] = targets_of(labels[added], words, names, rows[new]).toarray() - expected
            inverse = add_photos(inverse, embedded.points[new], similarities[new], workers)
        chosen = photos if inverse.exact else choose_landmarks(labels, groups, tagged.keys[order], most_landmarks)
        if (joining := np.isin(photos, chosen) & ~np.isin(photos, landmarks)).any():
            some = embedded.take(joining)
            packed = pack_unit(np.c_[unpack(packed)[: some.points.shape[1], : len(landmarks)], some.points.T])
            landmarks = np.r_[landmarks, photos[joining]]
            more = survey(some, packed, np.r_[around.lengths, some.lengths[:, 0]], groups[landmarks], workers)
            around = Neighbourhoods(*map(np.concatenate, zip(around, more, strict=True)))
    coefficients = np.zeros((len(landmarks), len(words)), np.float32)
    coefficients[: len(before.landmarks)] = _padded(unpack(ridge.coefficients)[: len(before.landmarks)], columns)
    intercepts = _padded(ridge.intercepts, columns)
    if len(photos):
        step, shift = change_targets(inverse, photos, similarities, steps, workers)
        coefficients[: len(step)] += step
        intercepts += shift
    group_count = tags.group_count + len(added)
    learned = Learned(
        tagged.keys[order], groups, labels.indptr, labels.indices, landmarks, count_discounts(labels, groups)
    )
    voters = fit_voters(labels, landmarks, around, group_count)
    memory = Memory(learned, around, inverse.border, changes, changed, circumstances)
    return Tags(words, Ridge.of(packed, coefficients, intercepts), voters, tags.weights, group_count), memory
