"""Words and phrases as vectors, in the space of the feature `semantic`."""

import numpy as np

from fastanno.features.pretrained.pooling import unit
from fastanno.features.table import Feature

#: Chosen on training photos. The second suits things that are small in the photo. Both serve any language.
PROMPTS = "{}", "a photo with {} in it."


def text_vector(feature: Feature, text: str) -> np.ndarray:
    """The unit mean of a text's prompts, by the model that makes `feature`."""
    from fastanno.features.pretrained.text import load_text_network

    feature.require_revision()
    network = load_text_network(feature.variant)
    return unit(np.sum([network.vector(prompt.format(text)) for prompt in PROMPTS], axis=0))
