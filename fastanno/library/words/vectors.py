"""The text vectors of words and phrases. The store keeps them, so the model is loaded only for new ones."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.features.pretrained.pooling import unit
from fastanno.features.table import REGIONS, SEMANTIC, Feature
from fastanno.features.text import PROMPTS, text_vector
from fastanno.keywords.words import LEVEL, word_key
from fastanno.library.methods import METHODS, TEXT_METHOD
from fastanno.library.pipeline.run import Run
from fastanno.library.words.listed import listed_words, starter_words
from fastanno.parallel import map_threads, spans
from fastanno.store.manifest import Manifest
from fastanno.store.snapshot import Snapshot
from fastanno.store.texts import load_vectors, save_vectors

_BACKGROUND_STEP = 4  # every fourth starter word serves as well as all
_SAVED_TOGETHER = 512  # texts: half a minute's work
_WORTH_A_BAR = 16


def text_features(manifest: Manifest) -> tuple[Feature, Feature]:
    """`SEMANTIC` and `REGIONS`, of the model that a store with the method `semantic` uses."""
    features = {one.name: one for one in METHODS[TEXT_METHOD].inputs(manifest.methods[TEXT_METHOD]).features}
    return features[SEMANTIC.name], features[REGIONS.name]


def text_vectors(store: Snapshot, feature: Feature, texts: Sequence[str], run: Run) -> np.ndarray:
    """`(texts, channels)` unit vectors, by the model of `feature`, which is a method's pinned `SEMANTIC`."""
    keys = {text: xxh3_64_intdigest(ascii((PROMPTS, text.lower())).encode()) for text in texts}
    vectors = load_vectors(store.folder, feature.revision, keys.values())
    new = list({key: text for text, key in keys.items() if key not in vectors}.values())
    if shown := len(new) >= _WORTH_A_BAR:
        run.progress.stage("Reading words", len(new))
    for span in spans(len(new), _SAVED_TOGETHER):
        made = {}
        for text, vector in zip(
            new[span], map_threads(partial(text_vector, feature), new[span], run.workers), strict=True
        ):
            made[keys[text]] = vector
            run.progress.advance(int(shown))
        save_vectors(store.folder, feature.revision, made)
        vectors |= made
    return np.array([vectors[keys[text]] for text in texts], np.float32)


def word_texts(word: str, description: str = "") -> tuple[str, str]:
    """A word's name, and what tells it from its namesakes: its description, or else its name with its parent's."""
    *parents, name = word.replace("_", " ").split(LEVEL)
    return name, description or (f"{name} ({parents[-1]})" if parents else name)


def word_vectors(
    store: Snapshot, feature: Feature, words: Sequence[str], run: Run, listed: Mapping[str, str] | None = None
) -> np.ndarray:
    """`(words, channels)`: the unit mean of each word's two texts. `listed` is `listed_words(store)`, if at hand."""
    descriptions = {word_key(word): text for word, text in (listed_words(store) if listed is None else listed).items()}
    texts = [text for word in words for text in word_texts(word, descriptions.get(word_key(word), ""))]
    vectors = text_vectors(store, feature, texts, run) if words else background(store, feature, run)[:0]
    return unit(vectors[::2] + vectors[1::2])


def background(store: Snapshot, feature: Feature, run: Run) -> np.ndarray:
    """The vectors of some everyday words. What a photo has in common with all of them says nothing about any one."""
    return text_vectors(store, feature, [word_texts(word)[0] for word, _ in starter_words()[::_BACKGROUND_STEP]], run)
