"""The calibration features of each photo and word, and the log-probability that follows from them.

Photos lie across the vector lanes, LANES to a tile, so that the landmarks' sparse keywords cost one vector
operation each. Similarities are dot products of points on a sphere, and −∞ for a pair to leave out.
"""

from typing import Any, NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import exp, log
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.simd import load_row, store_row
from fastanno.kernels.descriptor.feature_maps import soften

LANES = 16
#: The calibration features of a photo and a word, in order. The votes and the frequency are log-odds.
FEATURES = ("context vote", "visual vote", "score", "soft score", "z-score", "frequency", "similarity")
_FEATURES = len(FEATURES)
#: A landmark's visual vote weighs exp(_VISUAL × s), and its context vote exp(_CONTEXT × c + _CONTEXT_VISUAL × s).
#: s is its similarity to the photo, and c the cosine of their profiles. Chosen by held-out mAP.
_VISUAL, _CONTEXT, _CONTEXT_VISUAL = 12.0, 11.0, 17.0
#: A share p of the votes becomes log((p + _UNSEEN × frequency) / (1 − p + _UNANIMOUS)), which stays finite.
_UNSEEN, _UNANIMOUS = 1e-3, 0.01
#: `soften` is linear below these values and a square root above, which spreads out the many small scores.
_SCORE_KNEE, _Z_KNEE = 0.05, 0.5
PROFILE_FLOOR = 1e-4  # added to a profile's squared length, which may be 0


class Voters(NamedTuple):
    """The landmarks and their keywords. A photo's profile is (keywords or scores − frequencies) × rarity."""

    starts: np.ndarray  # landmark j's words are words[starts[j] : starts[j + 1]]
    words: np.ndarray
    profile_scales: np.ndarray  # (landmarks,) 1 / the length of its profile
    hubness: np.ndarray  # (landmarks,) half its mean similarity to its neighbours, taken off its similarities
    lengths: np.ndarray  # (landmarks,) of its point, before that was scaled to 1
    radii: np.ndarray  # (landmarks,) the distance within which a photo is still familiar
    frequencies: np.ndarray  # (words,) the share of training photos that carry it
    rarity: np.ndarray  # (words,) a weight that is greater for rarer words
    other_counts: np.ndarray  # (words + 1,) training photos that are no landmarks: with each word, and in all
    landmark_counts: np.ndarray  # (words,) the landmarks that carry it
    discounts: np.ndarray  # (words,) how much a held-out landmark lowers that count: 0 to 1


@strict_kernel
def fill_kernel(similarities: np.ndarray, sharpness: float, out: np.ndarray) -> None:
    """The Gaussian kernel on the unit sphere, exp(sharpness (similarity − 1)). Rows are whole vectors."""
    for at in range(0, out.size, LANES):
        simd.store(out, at, exp((simd.load(similarities, at, LANES) - 1) * sharpness))


@strict_step
def _to_lanes(rows: np.ndarray, first: int, out: np.ndarray) -> None:
    """Transpose a tile of rows. A short tile repeats its last row."""
    for start in range(0, len(out), 256):
        for lane in range(LANES):
            row = np.uintp(min(first + lane, len(rows) - 1))
            for column in range(start, min(start + 256, len(out))):
                out[np.uintp(column), lane] = rows[row, np.uintp(column)]


@strict_step
def _fill_profile(scores: np.ndarray, voters: Voters, profile: np.ndarray) -> Any:
    """Fill `profile` with the unit profile × rarity, and return its dot product with the frequencies.

    Its cosine with a landmark's profile is then (its sum over the landmark's words − that product) / their length.
    """
    squares = baseline = simd.splat(np.float32(0), LANES)
    for word in range(len(scores)):
        value = (load_row(scores, word, LANES) - voters.frequencies[word]) * voters.rarity[word]
        squares = simd.fma(value, value, squares)
        store_row(profile, word, value * voters.rarity[word])
    scale = 1 / simd.sqrt(squares + PROFILE_FLOOR)
    for word in range(len(scores)):
        store_row(profile, word, load_row(profile, word, LANES) * scale)
        baseline = simd.fma(load_row(profile, word, LANES), voters.frequencies[word], baseline)
    return baseline


@strict_step
def _vote(
    similarities: np.ndarray, profile: np.ndarray, baseline: Any, voters: Voters, evidence: np.ndarray
) -> tuple[Any, Any, Any]:
    """Sum the context, visual and unweighted votes into three features of `evidence`; return their totals."""
    starts, words, profile_scales, hubness = voters[:4]
    context_total = visual_total = count = simd.splat(np.float32(1e-35), LANES)
    for word in range(len(voters.frequencies)):
        for feature in range(3):
            store_row(evidence, word * _FEATURES + feature, count * 0)
    for landmark in range(len(profile_scales)):
        overlap, similarity = 0 - baseline, load_row(similarities, landmark, LANES) - hubness[landmark]
        for entry in range(starts[landmark], starts[landmark + 1]):
            overlap += load_row(profile, words[np.uintp(entry)], LANES)
        context = exp(simd.fma(overlap, profile_scales[landmark] * _CONTEXT, similarity * _CONTEXT_VISUAL))
        visual = exp(similarity * _VISUAL)
        unweighted = simd.select(visual > 0, simd.splat(np.float32(1), LANES), 0)
        context_total, visual_total, count = context_total + context, visual_total + visual, count + unweighted
        for entry in range(starts[landmark], starts[landmark + 1]):
            at = words[np.uintp(entry)] * _FEATURES
            store_row(evidence, at, load_row(evidence, at, LANES) + context)
            store_row(evidence, at + 1, load_row(evidence, at + 1, LANES) + visual)
            store_row(evidence, at + 2, load_row(evidence, at + 2, LANES) + unweighted)
    return context_total, visual_total, count


@strict_step
def _nearest(similarities: np.ndarray, length: Any, voters: Voters) -> tuple[Any, Any]:
    """The greatest similarity to a landmark, and the least distance to one, in units of its radius."""
    closest, least = simd.splat(np.float32(-1), LANES), simd.splat(np.float32(np.inf), LANES)
    for landmark in range(len(voters.lengths)):
        similarity, other = load_row(similarities, landmark, LANES), voters.lengths[landmark]
        square = simd.fma(simd.fma(similarity * length, -2, other), other, length * length)
        closest = simd.maximum(similarity, closest)
        least = simd.minimum(square * (np.float32(1) / voters.radii[landmark] ** 2), least)
    return closest, simd.sqrt(simd.maximum(least, 0))


@strict_step
def _log_odds(share: Any, frequency: Any) -> Any:
    return log((share + _UNSEEN * frequency) / (simd.maximum(1 - share, 0) + _UNANIMOUS))


@strict_kernel
def fill_evidence(
    similarities: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
    voters: Voters,
    work: np.ndarray,
    evidence: np.ndarray,
    novelty: np.ndarray,
) -> None:
    """Fill `evidence`, `(tiles, words, features, LANES)`, and `novelty`, `(tiles, LANES)`.

    Each photo has a row of `similarities` to the landmarks, of ridge `scores`, and of one of `lengths`.
    `work` is `(landmarks + 2 words + 1, LANES)`.
    """
    words = len(voters.frequencies)
    length, score, profile, similar = work[:1], work[1 : words + 1], work[words + 1 :], work[2 * words + 1 :]
    for tile in range(len(evidence)):
        _to_lanes(similarities, tile * LANES, similar)
        _to_lanes(scores, tile * LANES, score)
        _to_lanes(lengths, tile * LANES, length)
        out = evidence[tile]
        context_total, visual_total, count = _vote(similar, profile, _fill_profile(score, voters, profile), voters, out)
        closest, distance = _nearest(similar, load_row(length, 0, LANES), voters)
        store_row(novelty, tile, distance)
        for word in range(words):
            # Count only the landmarks that voted: a held-out photo's missing vote would leak its keywords.
            at, value = word * _FEATURES, load_row(score, word, LANES)
            voted = simd.fma(
                load_row(out, at + 2, LANES) - voters.landmark_counts[word],
                voters.discounts[word],
                voters.landmark_counts[word],
            )
            frequency = (voted + voters.other_counts[word] + 0.5) / (count + voters.other_counts[words] + 1)
            unweighted = _log_odds(voted / count, frequency)
            store_row(out, at, _log_odds(load_row(out, at, LANES) / context_total, frequency))
            store_row(out, at + 1, _log_odds(load_row(out, at + 1, LANES) / visual_total, frequency) - unweighted)
            store_row(out, at + 2, value)
            store_row(out, at + 3, soften(value, _SCORE_KNEE))
            store_row(out, at + 4, soften((value - frequency) / simd.sqrt(frequency), _Z_KNEE))
            store_row(out, at + 5, _log_odds(frequency, frequency))
            store_row(out, at + 6, closest)


class Weights(NamedTuple):
    """Log-odds are base · (1, e) + uᵀ pairs u, where u is 1 and the evidence e, clamped and standardised."""

    base: np.ndarray  # (features + 1,)
    limits: np.ndarray  # (4, features): the least, the greatest, the centre and 1 / the spread
    pairs: np.ndarray  # (features + 1, features + 1), lower triangle


@strict_kernel
def fill_log_probabilities(evidence: np.ndarray, weights: Weights, out: np.ndarray) -> None:
    """Fill `out`, `(photos, words)`, from `evidence` of `(tiles, words, features, LANES)`."""
    base, limits, pairs = weights
    terms, words = np.ones((_FEATURES + 1, LANES), np.float32), out.shape[1]
    for tile in range(len(evidence)):
        for word in range(words):
            odds = simd.splat(base[0] + pairs[0, 0], LANES)
            for feature in range(_FEATURES):
                value = load_row(evidence, (tile * words + word) * _FEATURES + feature, LANES)
                term = simd.minimum(simd.maximum(value, limits[0, feature]), limits[1, feature])
                term = (term - limits[2, feature]) * limits[3, feature]
                store_row(terms, feature + 1, term)
                factor = simd.splat(np.float32(0), LANES)
                for other in range(feature + 2):
                    factor = simd.fma(load_row(terms, other, LANES), pairs[feature + 1, other], factor)
                odds = simd.fma(term, factor, simd.fma(value, base[feature + 1], odds))
            logs = simd.minimum(odds, 0) - log(exp(0 - simd.absolute(odds)) + 1)
            for lane in range(min(LANES, len(out) - tile * LANES)):
                out[np.uintp(tile * LANES + lane), word] = simd.lane(logs, lane)
