"""Pairs of words that look like one word, spelled in two ways."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from fastanno.keywords.words import LEVEL, leaf, word_key

_SHORTEST = 4  # letters; shorter words differ by a slip too easily
_LONGEST, _MOST_ALIKE = 40, 8  # letters, and words of one last level: they keep the time linear
_RARE = 5  # a word with a letter more or less is a slip only if the other is this many times as common


def _singulars(name: str) -> Iterator[str]:
    for ending, singular in ("s", ""), ("es", ""), ("ies", "y"):
        if name.endswith(ending) and len(name) > len(ending) + 2:
            yield name[: -len(ending)] + singular


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name))


def confusable(counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """`(word, the word that it may be)`, commonest first, from the number of photos that each word has.

    Their last levels are equal but for spaces, a plural or one slip of the fingers, and at most one of the two
    has parents, or both have the same.
    """
    by_name = defaultdict[str, list[str]](list)
    for word in counts:
        by_name[_letters(leaf(word_key(word)))].append(word)

    def parent(word: str) -> str:
        return word_key(word).rpartition(LEVEL)[0]

    pairs = set()
    for name, words in by_name.items():
        alike, shorter = {name, *_singulars(name)}, set()  # then also with two letters swapped; and one left out
        if _SHORTEST <= len(name) <= _LONGEST and name.isalpha():
            alike.update(name[:at] + name[at + 1] + name[at] + name[at + 2 :] for at in range(1, len(name) - 1))
            shorter = {name[:at] + name[at + 1 :] for at in range(1, len(name))} if len(name) > _SHORTEST else set()
        for other_name in (alike | shorter) & by_name.keys() - {""}:
            for word, other in (
                (word, other) for word in words[:_MOST_ALIKE] for other in by_name[other_name][:_MOST_ALIKE]
            ):
                lesser, greater = sorted((word, other), key=lambda one: (LEVEL in one, counts[one], one))
                few, many = sorted((counts[word], counts[other]))
                related = parent(lesser) in ("", parent(greater)) and word_key(lesser) != parent(greater)
                if word != other and related and (other_name in alike or (few <= 2 and many >= _RARE * few)):
                    pairs.add((lesser, greater))
    return sorted(pairs, key=lambda pair: (-counts[pair[0]] - counts[pair[1]], pair))
