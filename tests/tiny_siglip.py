"""A SigLIP with random weights, small enough to make in a moment, written without torch."""

import io
import json

import numpy as np
from safetensors.numpy import save_file
from sentencepiece import SentencePieceTrainer

WIDTH, PATCH, SIDE, LENGTH, PIECES = 32, 8, 32, 64, 290


def _shapes():
    layers = {"vision_model.post_layernorm": (), "text_model.final_layer_norm": (), "text_model.head": (WIDTH,)}
    layers |= {"vision_model.embeddings.patch_embedding": (3, PATCH, PATCH), "vision_model.head.layernorm": ()}
    layers |= {f"vision_model.head.{name}": (WIDTH,) for name in ("attention.out_proj", "mlp.fc1", "mlp.fc2")}
    for block in (f"{half}_model.encoder.layers.{at}" for half in ("vision", "text") for at in (0, 1)):
        layers |= {f"{block}.layer_norm{at}": () for at in (1, 2)} | {f"{block}.mlp.fc{at}": (WIDTH,) for at in (1, 2)}
        layers |= {f"{block}.self_attn.{name}_proj": (WIDTH,) for name in ("q", "k", "v", "out")}
    return (
        {f"{name}.weight": (WIDTH, *inputs) for name, inputs in layers.items()}
        | {f"{name}.bias": (WIDTH,) for name in layers}
        | {
            "vision_model.embeddings.position_embedding.weight": ((SIDE // PATCH) ** 2, WIDTH),
            "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
            "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
            "vision_model.head.probe": (1, 1, WIDTH),
            "text_model.embeddings.position_embedding.weight": (LENGTH, WIDTH),
            "text_model.embeddings.token_embedding.weight": (PIECES, WIDTH),
            "logit_scale": (1,),
            "logit_bias": (1,),
        }
    )


def write_siglip(folder, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(seed)
    tensors = {
        name: (0.2 * random.standard_normal(shape) + (name.endswith("weight") and len(shape) == 1)).astype(np.float32)
        for name, shape in _shapes().items()
    }
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    half = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = half | {"vocab_size": PIECES, "bos_token_id": 2, "eos_token_id": 1, "pad_token_id": 0}
    config = {"vision_config": half | {"image_size": SIDE, "patch_size": PATCH}, "text_config": text}
    (folder / "config.json").write_text(json.dumps({"model_type": "siglip", **config}))
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    pieces = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(["a photo of the quick brown fox that jumps over lazy dogs."]),
        model_writer=pieces,
        model_type="bpe",
        vocab_size=PIECES,
        byte_fallback=True,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        bos_id=2,
        unk_id=3,
    )
    (folder / "tokenizer.model").write_bytes(pieces.getvalue())
    return folder
