"""The text half of SigLIP and SigLIP 2. It always runs on the processor, so a text's vector is the same anywhere."""

import string
import unicodedata
from importlib import import_module
from pathlib import Path
from threading import Lock

import numpy as np
from safetensors import safe_open
from sentencepiece import SentencePieceProcessor

from fastanno.errors import InputError
from fastanno.features.pretrained.hub import WEIGHTS
from fastanno.features.pretrained.loaded import load_once
from fastanno.features.pretrained.pooling import unit
from fastanno.features.pretrained.runtime import open_session
from fastanno.features.pretrained.towers import text_tower
from fastanno.features.pretrained.weights import digest_model, find_model, loading, tokenizer_in

_TABLE = "text_model.embeddings.token_embedding.weight"
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_loading = Lock()


class TextNetwork:
    """Any number of threads may call it at once."""

    def __init__(self, folder: Path) -> None:
        tower, tokenizer = text_tower(folder), tokenizer_in(folder)
        if not tower or not tokenizer:
            raise InputError(f'the model in {folder} knows no words: "semantic" needs a SigLIP or a SigLIP 2')
        with safe_open(folder / WEIGHTS, "numpy") as file:
            if file.get_slice(_TABLE).get_dtype() == "BF16":
                import_module("ml_dtypes")  # which comes with onnx, and teaches NumPy the type
        self._pieces = SentencePieceProcessor(model_proto=tokenizer.read_bytes())
        self._first_generation = tokenizer.name == "spiece.model"
        self._session, self._weights = open_session(tower, "text"), folder / WEIGHTS
        self._length = self._session.get_inputs()[0].shape[1]

    def tokens(self, text: str) -> list[int]:
        """As the model was trained: in lower case, cut or padded to its length. The first SigLIP saw no punctuation."""
        text = unicodedata.normalize("NFC", text.encode(errors="replace").decode()).lower()
        text = " ".join((text.translate(_NO_PUNCTUATION) if self._first_generation else text).split())
        end = self._pieces.eos_id()
        tokens = [*self._pieces.encode(text)[: self._length - 1], end]
        return tokens + [end if self._first_generation else self._pieces.pad_id()] * (self._length - len(tokens))

    def vector(self, text: str) -> np.ndarray:
        """Of unit length."""
        with safe_open(self._weights, "numpy") as file:  # the table of tokens is half the file: read only these rows
            table = file.get_slice(_TABLE)
            rows = np.vstack([table[token : token + 1] for token in self.tokens(text)]).astype(np.float32)
        return unit(self._session.run(None, {"x": rows[None]})[0].ravel())


def _load(folder: Path) -> TextNetwork:
    with loading(folder):
        return TextNetwork(folder)


def load_text_network(variant: str) -> TextNetwork:
    with _loading:
        folder = find_model(variant, text=True)
        return load_once(_load, folder, digest_model(folder))
