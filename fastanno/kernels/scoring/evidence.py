"""What speaks for each word on a photo, and the log-probability that follows from it.

Photos lie across the vector lanes, LANES to a tile, so that the landmarks' sparse keywords cost one vector
operation each. Similarities are dot products of points on a sphere, and −∞ for a pair to leave out.
"""

from typing import Any, NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import exp, log
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import soften

LANES = 16
#: The kinds of evidence, in order. Votes and frequency are log-odds.
SIGNS = ("theme vote", "look vote", "score", "soft score", "surprise", "frequency", "similarity")
_SIGNS = len(SIGNS)
#: A landmark's votes weigh exp(_LOOK × similarity) and exp(_THEME × agreement + _THEME_LOOK × similarity).
_LOOK, _THEME, _THEME_LOOK = 12.0, 11.0, 17.0
_UNSEEN = 1e-3  # the part of a vote that goes by frequency, so that no word gets none


class Voters(NamedTuple):
    """The landmarks' keywords. A theme is keywords or scores, less the frequencies, times the emphasis."""

    starts: np.ndarray  # landmark j's words are words[starts[j] : starts[j + 1]]
    words: np.ndarray
    theme_scales: np.ndarray  # (landmarks,) 1 / the length of its theme
    handicaps: np.ndarray  # (landmarks,) taken off its similarities; more if it is similar to many
    lengths: np.ndarray  # (landmarks,) of its point, before that was scaled to 1
    reaches: np.ndarray  # (landmarks,) how far from it a photo is still familiar
    frequencies: np.ndarray  # (words,) the share of training photos that carry it
    emphasis: np.ndarray  # (words,) greater for rarer words
    bystanders: np.ndarray  # (words + 1,) training photos that are no landmarks: with each word, and in all
    heads: np.ndarray  # (words,) the landmarks that carry it
    missed: np.ndarray  # (words,) how much of a left-out landmark is taken off its frequency: 0 to 1


@strict_kernel
def fill_kernel(similarities: np.ndarray, sharpness: float, out: np.ndarray) -> None:
    """The Gaussian kernel on the unit sphere, exp(sharpness (similarity − 1)). Rows are whole vectors."""
    for at in range(0, out.size, LANES):
        simd.store(out, at, exp((simd.load(similarities, at, LANES) - 1) * sharpness))


@strict_step
def _get(array: np.ndarray, row: int) -> Any:
    return simd.load(array, row * LANES, LANES)


@strict_step
def _put(array: np.ndarray, row: int, values: Any) -> None:
    simd.store(array, row * LANES, values)


@strict_step
def _to_lanes(rows: np.ndarray, first: int, out: np.ndarray) -> None:
    """Transpose a tile of rows. A short tile repeats its last row."""
    for start in range(0, len(out), 256):
        for lane in range(LANES):
            row = np.uintp(min(first + lane, len(rows) - 1))
            for column in range(start, min(start + 256, len(out))):
                out[np.uintp(column), lane] = rows[row, np.uintp(column)]


@strict_step
def _find_theme(scores: np.ndarray, voters: Voters, theme: np.ndarray) -> Any:
    """Fill `theme` with the unit theme times emphasis again, and return its product with the frequencies."""
    squares = common = simd.splat(np.float32(0), LANES)
    for word in range(len(scores)):
        value = (_get(scores, word) - voters.frequencies[word]) * voters.emphasis[word]
        squares = simd.fma(value, value, squares)
        _put(theme, word, value * voters.emphasis[word])
    scale = 1 / simd.sqrt(squares + 1e-4)
    for word in range(len(scores)):
        _put(theme, word, _get(theme, word) * scale)
        common = simd.fma(_get(theme, word), voters.frequencies[word], common)
    return common


@strict_step
def _vote(
    similarities: np.ndarray, theme: np.ndarray, common: Any, voters: Voters, evidence: np.ndarray
) -> tuple[Any, Any, Any]:
    """Sum the votes by theme, by look and by head into three signs of `evidence`, and return their totals."""
    starts, words, theme_scales, handicaps = voters[:4]
    themes = looks = heads = simd.splat(np.float32(1e-35), LANES)
    for word in range(len(voters.frequencies)):
        for sign in range(3):
            _put(evidence, word * _SIGNS + sign, heads * 0)
    for landmark in range(len(theme_scales)):
        agreement, similarity = 0 - common, _get(similarities, landmark) - handicaps[landmark]
        for entry in range(starts[landmark], starts[landmark + 1]):
            agreement += _get(theme, words[np.uintp(entry)])
        by_theme = exp(simd.fma(agreement, theme_scales[landmark] * _THEME, similarity * _THEME_LOOK))
        by_look = exp(similarity * _LOOK)
        by_head = simd.select(by_look > 0, simd.splat(np.float32(1), LANES), 0)
        themes, looks, heads = themes + by_theme, looks + by_look, heads + by_head
        for entry in range(starts[landmark], starts[landmark + 1]):
            at = words[np.uintp(entry)] * _SIGNS
            _put(evidence, at, _get(evidence, at) + by_theme)
            _put(evidence, at + 1, _get(evidence, at + 1) + by_look)
            _put(evidence, at + 2, _get(evidence, at + 2) + by_head)
    return themes, looks, heads


@strict_step
def _nearest(similarities: np.ndarray, length: Any, voters: Voters) -> tuple[Any, Any]:
    """The greatest similarity to a landmark, and the least distance to one, in units of its reach."""
    closest, least = simd.splat(np.float32(-1), LANES), simd.splat(np.float32(np.inf), LANES)
    for landmark in range(len(voters.lengths)):
        similarity, other = _get(similarities, landmark), voters.lengths[landmark]
        square = simd.fma(simd.fma(similarity * length, -2, other), other, length * length)
        closest = simd.maximum(similarity, closest)
        least = simd.minimum(square * (np.float32(1) / voters.reaches[landmark] ** 2), least)
    return closest, simd.sqrt(simd.maximum(least, 0))


@strict_step
def _log_odds(share: Any, frequency: Any) -> Any:
    return log((share + _UNSEEN * frequency) / (simd.maximum(1 - share, 0) + 0.01))


@strict_kernel
def fill_evidence(
    similarities: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
    voters: Voters,
    work: np.ndarray,
    evidence: np.ndarray,
    strangeness: np.ndarray,
) -> None:
    """Fill `evidence`, `(tiles, words, signs, LANES)`, and `strangeness`, `(tiles, LANES)`.

    Each photo has a row of `similarities` to the landmarks, of ridge `scores`, and of one of `lengths`.
    `work` is `(landmarks + 2 words + 1, LANES)`.
    """
    words = len(voters.frequencies)
    length, score, theme, similar = work[:1], work[1 : words + 1], work[words + 1 :], work[2 * words + 1 :]
    for tile in range(len(evidence)):
        _to_lanes(similarities, tile * LANES, similar)
        _to_lanes(scores, tile * LANES, score)
        _to_lanes(lengths, tile * LANES, length)
        out = evidence[tile]
        themes, looks, heads = _vote(similar, theme, _find_theme(score, voters, theme), voters, out)
        closest, strange = _nearest(similar, _get(length, 0), voters)
        _put(strangeness, tile, strange)
        for word in range(words):
            # Frequencies go by the heads that voted, or a held-out photo's missing vote would betray it.
            at, value = word * _SIGNS, _get(score, word)
            voted = simd.fma(_get(out, at + 2) - voters.heads[word], voters.missed[word], voters.heads[word])
            frequency = (voted + voters.bystanders[word] + 0.5) / (heads + voters.bystanders[words] + 1)
            by_head = _log_odds(voted / heads, frequency)
            _put(out, at, _log_odds(_get(out, at) / themes, frequency))
            _put(out, at + 1, _log_odds(_get(out, at + 1) / looks, frequency) - by_head)
            _put(out, at + 2, value)
            _put(out, at + 3, soften(value, 0.05))
            _put(out, at + 4, soften((value - frequency) / simd.sqrt(frequency), 0.5))
            _put(out, at + 5, _log_odds(frequency, frequency))
            _put(out, at + 6, closest)


class Weights(NamedTuple):
    """Log-odds are base · (1, e) + uᵀ pairs u, where u is 1 and the evidence e, clamped and standardised."""

    base: np.ndarray  # (signs + 1,)
    limits: np.ndarray  # (4, signs): the least, the greatest, the centre and 1 / the spread
    pairs: np.ndarray  # (signs + 1, signs + 1), lower triangle


@strict_kernel
def fill_log_probabilities(evidence: np.ndarray, weights: Weights, out: np.ndarray) -> None:
    """Fill `out`, `(photos, words)`, from `evidence` of `(tiles, words, signs, LANES)`."""
    base, limits, pairs = weights
    terms, words = np.ones((_SIGNS + 1, LANES), np.float32), out.shape[1]
    for tile in range(len(evidence)):
        for word in range(words):
            odds = simd.splat(base[0] + pairs[0, 0], LANES)
            for sign in range(_SIGNS):
                value = _get(evidence, (tile * words + word) * _SIGNS + sign)
                term = simd.minimum(simd.maximum(value, limits[0, sign]), limits[1, sign])
                term = (term - limits[2, sign]) * limits[3, sign]
                _put(terms, sign + 1, term)
                factor = simd.splat(np.float32(0), LANES)
                for other in range(sign + 2):
                    factor = simd.fma(_get(terms, other), pairs[sign + 1, other], factor)
                odds = simd.fma(term, factor, simd.fma(value, base[sign + 1], odds))
            logs = simd.minimum(odds, 0) - log(exp(0 - simd.absolute(odds)) + 1)
            for lane in range(min(LANES, len(out) - tile * LANES)):
                out[np.uintp(tile * LANES + lane), word] = simd.lane(logs, lane)
