"""Each photo's most probable words."""

import numpy as np

from fastanno.kernels.core.jit import strict_kernel


@strict_kernel
def best_words(scores: np.ndarray, floor: float, words: np.ndarray, counts: np.ndarray) -> None:
    """Fill `words`, `(photos, top)`, with the columns of each row's greatest scores that reach `floor`.

    They come best first, and the earlier column wins a tie. `counts` receives how many each row has.
    """
    top = words.shape[1]
    for photo in range(scores.shape[0]):
        row, best, count = scores[photo], words[photo], 0
        bar = floor
        for word in range(len(row)):
            score = row[word]
            if score < bar or (count == top and score == bar):
                continue
            count = min(count + 1, top)
            place = count - 1
            while place > 0 and row[best[place - 1]] < score:
                best[place] = best[place - 1]
                place -= 1
            best[place] = word
            if count == top:
                bar = row[best[top - 1]]
        counts[photo] = count
