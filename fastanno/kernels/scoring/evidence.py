"""The kernel of the ridge regression, and the votes of the landmarks for their keywords.

Photos lie across the vector lanes, LANES to a tile, so that the landmarks' sparse keywords cost one vector
operation each. Similarities are dot products of points on a sphere, and −∞ for a pair to leave out.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import exp, log
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.simd import load_row, store_row
from fastanno.kernels.core.transpose import load_columns
from fastanno.kernels.scoring.voters import LANES, PROFILE_FLOOR, Voters

#: A landmark's context vote weighs exp(_CONTEXT × c + _CONTEXT_VISUAL × s), and its visual vote exp(_VISUAL × s).
#: s is its similarity to the photo, and c the cosine of their profiles. Chosen by held-out mAP.
_CONTEXT, _CONTEXT_VISUAL, _VISUAL = 11.0, 17.0, 12.0
#: A share p of the votes becomes log((p + _UNSEEN × frequency) / (1 − p + _UNANIMOUS)), which stays finite.
_UNSEEN, _UNANIMOUS = 1e-3, 0.01


@strict_kernel
def fill_kernel(similarities: np.ndarray, sharpness: float, out: np.ndarray) -> None:
    """The Gaussian kernel on the unit sphere, exp(sharpness (similarity − 1)). Rows are whole vectors."""
    for at in range(0, out.size, LANES):
        simd.store(out, at, exp((simd.load(similarities, at, LANES) - 1) * sharpness))


@strict_step
def _to_lanes(rows: np.ndarray, first: int, out: np.ndarray) -> None:
    """Transpose a tile of rows. A short tile repeats its last row."""
    by_fours = len(out) // 4 * 4 if first + LANES <= len(rows) else 0
    for lane in range(0, LANES, simd.NATIVE_LANES):
        for column in range(0, by_fours, 4):
            four = load_columns(rows, (first + lane) * rows.shape[1] + column, rows.shape[1])
            for k in range(4):
                simd.store(out, (column + k) * LANES + lane, four[k])
    for column in range(by_fours, len(out)):
        for lane in range(LANES):
            out[column, lane] = rows[np.uintp(min(first + lane, len(rows) - 1)), column]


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
    similarities: np.ndarray, profile: np.ndarray, baseline: Any, voters: Voters, votes: np.ndarray
) -> tuple[Any, Any]:
    """Add each landmark's context vote and visual vote to its words, and return the totals."""
    starts, words, profile_scales, hubness = voters[:4]
    context_total = visual_total = simd.splat(np.float32(1e-35), LANES)
    for landmark in range(len(profile_scales)):
        overlap, similarity = 0 - baseline, load_row(similarities, landmark, LANES) - hubness[landmark]
        for entry in range(starts[landmark], starts[landmark + 1]):
            overlap += load_row(profile, words[np.uintp(entry)], LANES)
        context = exp(simd.fma(overlap, profile_scales[landmark] * _CONTEXT, similarity * _CONTEXT_VISUAL))
        visual = exp(similarity * _VISUAL)
        context_total, visual_total = context_total + context, visual_total + visual
        for entry in range(starts[landmark], starts[landmark + 1]):
            at = 2 * words[np.uintp(entry)]
            store_row(votes, at, load_row(votes, at, LANES) + context)
            store_row(votes, at + 1, load_row(votes, at + 1, LANES) + visual)
    return context_total, visual_total


@strict_step
def _log_odds(share: Any, frequency: float) -> Any:
    return log((share + _UNSEEN * frequency) / (simd.maximum(1 - share, 0) + _UNANIMOUS))


@strict_step
def _novelty(similarities: np.ndarray, length: Any, voters: Voters) -> Any:
    """The least distance to a landmark, in units of its radius."""
    least = simd.splat(np.float32(np.inf), LANES)
    for landmark in range(len(voters.lengths)):
        similarity, other = load_row(similarities, landmark, LANES), voters.lengths[landmark]
        square = simd.fma(simd.fma(similarity * length, -2, other), other, length * length)
        least = simd.minimum(square * (np.float32(1) / voters.radii[landmark] ** 2), least)
    return simd.sqrt(simd.maximum(least, 0))


@strict_kernel
def fill_votes(
    similarities: np.ndarray,
    scores: np.ndarray,
    lengths: np.ndarray,
    voters: Voters,
    work: np.ndarray,
    votes: np.ndarray,
    novelty: np.ndarray,
) -> None:
    """Fill `votes`, `(tiles, words, 2, LANES)` zeros, with log-odds; and `novelty`, `(tiles, LANES)`.

    Each photo has a row of `similarities` to the landmarks, of ridge `scores`, and of one of `lengths`.
    `work` is `(landmarks + 2 words + 1, LANES)`.
    """
    words = len(voters.frequencies)
    length, score, profile, similar = work[:1], work[1 : words + 1], work[words + 1 :], work[2 * words + 1 :]
    for tile in range(len(votes)):
        _to_lanes(similarities, tile * LANES, similar)
        _to_lanes(scores, tile * LANES, score)
        _to_lanes(lengths, tile * LANES, length)
        out = votes[tile]
        context, visual = _vote(similar, profile, _fill_profile(score, voters, profile), voters, out)
        store_row(novelty, tile, _novelty(similar, load_row(length, 0, LANES), voters))
        for word in range(words):
            frequency = voters.frequencies[word]
            store_row(out, 2 * word, _log_odds(load_row(out, 2 * word, LANES) / context, frequency))
            store_row(out, 2 * word + 1, _log_odds(load_row(out, 2 * word + 1, LANES) / visual, frequency))
