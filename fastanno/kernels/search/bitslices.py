"""The few hundred codes nearest to a query by Hamming distance, by a bit-sliced scan.

A plane holds one bit of every photo's code, so one logical operation serves a whole register of photos. Their
distances are counted in binary, a plane for each digit, with carry-save adders (Harley and Seal's method).
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros

_WORD = 64  # photos
_BLOCK = 8  # words of a plane that lie together on every CPU, so that a saved model opens anywhere
_LANES = simd.NATIVE_LANES // 2
_DIGITS = 6  # of a distance


@strict_kernel
def _fill_planes(codes: np.ndarray, planes: np.ndarray) -> None:
    for word in range(len(codes) // _WORD):
        for bit in range(planes.shape[1]):
            is_set = simd.load_row(codes, word, _WORD) >> bit & 1 != 0
            planes[word // _BLOCK, bit, word % _BLOCK] = simd.bitmask(is_set)


def bit_planes(codes: np.ndarray, bits: int) -> np.ndarray:
    """`(n,)` uint64 codes as read-only `(blocks, bits, 8)`. `bits` is a multiple of 8, up to 56."""
    planes = aligned_zeros((-(-len(codes) // (_BLOCK * _WORD)), bits, 2 * _BLOCK)).view(np.uint64)
    _fill_planes(np.pad(codes, (0, -len(codes) % _WORD)), planes)
    return frozen(planes)


@strict_step
def _add_bits(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """A full adder: the sum's digit and its carry."""
    return a ^ b ^ c, a & b | (a ^ b) & c


@strict_step
def _add_four(planes: np.ndarray, at: int, query: np.ndarray, bit: int, ones: Any, twos: Any) -> tuple[Any, Any, Any]:
    """Count where four planes differ from the query's bits: the two lowest digits, and their carry."""
    a = simd.load(planes, at + bit * _BLOCK, _LANES) ^ query[np.uintp(bit)]
    b = simd.load(planes, at + (bit + 1) * _BLOCK, _LANES) ^ query[np.uintp(bit + 1)]
    c = simd.load(planes, at + (bit + 2) * _BLOCK, _LANES) ^ query[np.uintp(bit + 2)]
    d = simd.load(planes, at + (bit + 3) * _BLOCK, _LANES) ^ query[np.uintp(bit + 3)]
    ones, first = _add_bits(a, b, ones)
    ones, second = _add_bits(c, d, ones)
    twos, carry = _add_bits(first, second, twos)
    return ones, twos, carry


@strict_step
def _count_differences(planes: np.ndarray, query: np.ndarray, digits: np.ndarray) -> None:
    """`query` has a word for each bit, of all zeros or all ones."""
    bits, words = planes.shape[1], digits.shape[1]
    for word in range(0, words, _LANES):
        at = word // _BLOCK * bits * _BLOCK + word % _BLOCK
        ones = twos = fours = eights = sixteens = highest = simd.splat(np.uint64(0), _LANES)
        for bit in range(0, bits, 8):
            ones, twos, first = _add_four(planes, at, query, bit, ones, twos)
            ones, twos, second = _add_four(planes, at, query, bit + 4, ones, twos)
            fours, carry = _add_bits(first, second, fours)
            eights, carry = eights ^ carry, eights & carry
            sixteens, highest = sixteens ^ carry, highest | sixteens & carry
        for digit, plane in enumerate((ones, twos, fours, eights, sixteens, highest)):
            simd.store(digits, digit * words + word, plane)


@strict_step
def _select(digits: np.ndarray, wanted: int, nearer: np.ndarray, tied: np.ndarray) -> int:
    """Radix selection among the photos in `tied`. Of the `wanted` nearest, those nearer than the last are put into
    `nearer`; `tied` keeps the photos as far as the last. Returns how many of those are wanted."""
    words = digits.shape[1]
    for digit in range(_DIGITS - 1, -1, -1):
        counts = simd.splat(np.uint64(0), _LANES)
        for at in range(0, words, _LANES):
            counts += simd.popcount(simd.load(tied, at, _LANES) & (simd.load(digits, digit * words + at, _LANES) ^ -1))
        zeros = int(np.intp(simd.total(counts)))
        take_zeros = np.uint64(-np.intp(zeros < wanted))  # all of them, and go on among the ones
        wanted -= zeros * (zeros < wanted)
        for at in range(0, words, _LANES):
            among = simd.load(tied, at, _LANES)
            lower = among & (simd.load(digits, digit * words + at, _LANES) ^ -1)
            simd.store(nearer, at, simd.load(nearer, at, _LANES) | lower & take_zeros)
            simd.store(tied, at, lower ^ among & take_zeros)
    return wanted


@strict_step
def _list_photos(photos: np.ndarray, queue: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the positions of all set bits, which are used up, in no order.

    Words take turns in a queue: how many bits each has is unpredictable, and no branch depends on it.
    """
    end = np.uintp(0)
    for word in range(len(photos)):
        queue[end] = word
        end += np.uintp(photos[word] != 0)
    for turn in range(len(out)):
        queue[end] = word = queue[turn]
        bits = photos[word]
        out[turn] = word * _WORD + simd.lowest_bit(bits)
        photos[word] = bits = bits & bits - np.uint64(1)
        end += np.uintp(bits != 0)


@strict_step
def _add_earliest(tied: np.ndarray, wanted: int, photos: np.ndarray) -> None:
    for word in range(len(tied)):
        bits = later = tied[word]
        count = int(np.intp(simd.total(simd.popcount(simd.load(tied, word, 1)))))
        if count >= wanted:
            for _ in range(wanted):
                later &= later - np.uint64(1)
            photos[word] |= bits ^ later
            return
        photos[word] |= bits
        wanted -= count


@strict_kernel
def scan_for_shortlists(codes: np.ndarray, planes: np.ndarray, photos: int, candidates: np.ndarray) -> None:
    """Fill row q of `candidates`, in no order, with the photos nearest to `codes[q]`. The earlier wins a tie."""
    words, wanted = len(planes) * _BLOCK, candidates.shape[1]
    digits, query = np.empty((_DIGITS, words), np.uint64), np.empty(planes.shape[1], np.uint64)
    nearer, tied, queue = np.empty(words, np.uint64), np.empty(words, np.uint64), np.empty(wanted + 1, np.uint32)
    present = np.zeros(words, np.uint64)
    for word in range((photos + _WORD - 1) // _WORD):
        present[word] = ~np.uint64(0) >> np.uint64(max((word + 1) * _WORD - photos, 0))
    for row in range(len(codes)):
        for bit in range(len(query)):
            query[bit] = -(codes[row] >> np.uint64(bit) & np.uint64(1))
        _count_differences(planes, query, digits)
        for word in range(words):
            nearer[word], tied[word] = 0, present[word]
        _add_earliest(tied, _select(digits, wanted, nearer, tied), nearer)
        _list_photos(nearer, queue, candidates[row])
