"""Building an ONNX graph of a tower, with its matrix products in 8-bit integers.

A transformer has a few channels that are far larger than the rest, and rounding to bytes would leave nothing of the
others. So the residual stream and the attention values are kept in a rotated basis, where every channel is alike.
The rotation and the layer norms' scales are folded into the weights, and cost nothing when the graph runs.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from fastanno.features.pretrained.pooling import region_masks
from fastanno.features.pretrained.towers import Affine, Block, Tower

_RUNTIME_OPERATORS = {"DynamicQuantizeMatMul", "FastGelu", "Gelu", "MatMulIntegerToFloat", "QAttention"}
_GELU_MINIMUM = -0.17
_GELU_ZERO = 16  # the byte that stands for 0 after a GELU; the rest of the range goes to positive values

Value = str | float | list[int] | np.ndarray | np.generic  # a node's output by name, or a constant


def rotation(size: int) -> np.ndarray:
    """An orthogonal matrix that spreads each channel over all: random signs, then the Hartley transform."""
    angles = 2 * np.pi / size * np.outer(np.arange(size), np.arange(size))
    signs = np.random.RandomState(0).choice([-1, 1], (size, 1))  # this generator's stream never changes
    return (signs * (np.cos(angles) + np.sin(angles)) / np.sqrt(size)).astype(np.float32)


def quantise(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bytes, and a scale for each column.

    AVX2 adds the products of two neighbouring weights in 16 bits, and saturates. With the sum of each such pair
    within ±128 it cannot, so every CPU computes the same integers. That is about 1.5 times as fine as 7 bits.
    """
    pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
    largest = np.maximum(np.abs(weight).max(axis=0), np.abs(pairs).max(axis=0))
    scale = np.maximum(largest / 127, np.finfo(np.float32).tiny)
    return np.rint(weight / scale).astype(np.int8), scale


class _Graph:
    """The graph of one tower, for one photo or text at a time: no scale is ever shared between two."""

    def __init__(self, tower: Tower, tokens: int, inputs: int) -> None:
        self._tower, self._tokens = tower, tokens
        self._width, self._heads = tower.config["hidden_size"], tower.config["num_attention_heads"]
        turn = rotation(self._width)
        self._basis = turn - turn.mean(axis=0)  # centres, then rotates: a layer norm is then only a division
        self._value_basis = np.kron(np.eye(self._heads, dtype=np.float32), rotation(self._width // self._heads))
        self._constants: list[bytes] = []
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        self._model = helper.make_model(helper.make_graph([], "tower", [], []), opset_imports=opsets, ir_version=8)
        self._model.graph.input.append(helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, tokens, inputs]))

    def _name(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        array, name = np.asarray(value), f"constant{len(self._constants)}"
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        piece = onnx.ModelProto()
        piece.graph.initializer.append(numpy_helper.from_array(array, name))
        self._constants.append(piece.SerializeToString())
        return name

    def _node(self, operator: str, inputs: tuple[Value, ...], outputs: int, **attributes: Any) -> list[str]:
        names = [f"{operator}{len(self._model.graph.node)}.{at}" for at in range(outputs)]
        domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        node = helper.make_node(operator, list(map(self._name, inputs)), names, names[0], domain=domain, **attributes)
        self._model.graph.node.append(node)
        return names

    def op(self, operator: str, *inputs: Value, **attributes: Any) -> str:
        return self._node(operator, inputs, 1, **attributes)[0]

    def exact(self, x: str, layer: Affine) -> str:
        return self.op("Add", self.op("MatMul", x, layer.weight), layer.bias)

    def _rounded(self, x: str, layer: Affine) -> str:
        return self.op("DynamicQuantizeMatMul", x, *quantise(layer.weight), "", layer.bias)

    def _rounded_by_token(self, x: str, layer: Affine) -> str:
        """After a GELU, which no rotation can pass, tokens differ too much to share one scale."""
        scale = self.op("Div", self.op("ReduceMax", x, [2]), 255.0 - _GELU_ZERO)
        scale = self.op("Max", scale, -_GELU_MINIMUM / _GELU_ZERO)
        zeros = np.full(self._tokens, _GELU_ZERO, np.uint8)
        x = self.op("QuantizeLinear", x, self.op("Reshape", scale, [-1]), zeros, axis=1)
        weight, weight_scale = quantise(layer.weight)
        x = self.op("MatMulIntegerToFloat", x, weight, 1.0, weight_scale, zeros[0])
        return self.op("Add", self.op("Mul", x, scale), layer.bias)

    def _into_stream(self, layer: Affine) -> Affine:
        return Affine(layer.weight @ self._basis, layer.bias @ self._basis)

    def _out_of_stream(self, norm: Affine, layer: Affine) -> Affine:
        return Affine(self._basis.T @ (norm.weight[:, None] * layer.weight), layer.bias + norm.bias @ layer.weight)

    def _normalised(self, x: str) -> str:
        epsilon = self._tower.config["layer_norm_eps"]
        return self.op("SimplifiedLayerNormalization", x, np.ones(self._width), epsilon=epsilon, axis=-1)

    def _gelu(self, x: str) -> str:
        return self.op("Gelu" if self._tower.config["hidden_act"] == "gelu" else "FastGelu", x)

    def _attention(self, x: str, block: Block) -> str:
        value = Affine(*(part @ self._value_basis for part in block.value))
        joined = Affine(*map(np.hstack, zip(block.query, block.key, value, strict=True)))
        joined = self._out_of_stream(block.attention_norm, joined)
        weight, weight_scale = quantise(joined.weight)
        x, scale, zero = self._node("DynamicQuantizeLinear", (self._normalised(x),), 3)
        x = self.op("QAttention", x, weight, joined.bias, scale, weight_scale, "", zero, num_heads=self._heads)
        out = block.attention_out
        return self._rounded(x, self._into_stream(Affine(self._value_basis.T @ out.weight, out.bias)))

    def _mlp(self, x: str, block: Block, exact: bool) -> str:
        layer = self._out_of_stream(block.mlp_norm, block.mlp_in)
        x = (self.exact if exact else self._rounded)(self._normalised(x), layer)
        return self._rounded_by_token(self._gelu(x), self._into_stream(block.mlp_out))

    def encode(self, embedding: Affine, exact_mlps: int) -> str:
        """All tokens after the final layer norm, in the model's own basis."""
        x = self.exact("x", self._into_stream(embedding))
        for number in range(self._tower.config["num_hidden_layers"]):
            block = self._tower.block(number)
            x = self.op("Add", x, self._attention(x, block))
            x = self.op("Add", x, self._mlp(x, block, number < exact_mlps))
        norm = self._tower.final_norm()
        return self._rounded(self._normalised(x), Affine(self._basis.T * norm.weight, norm.bias))

    def pool_regions(self, tokens: str) -> str:
        """SigLIP's attention head, over each of `region_masks`.

        Its one query is a constant, so keys are never formed, and values are projected only after averaging.
        """
        tower, heads, width = self._tower, self._heads, self._width
        query, key, value = tower.tensor("head.attention.in_proj_weight").reshape(3, heads, -1, width)
        query_bias, _, value_bias = tower.tensor("head.attention.in_proj_bias").reshape(3, heads, -1)
        probe = query @ tower.tensor("head.probe")[0, 0] + query_bias
        logits = self.op("MatMul", tokens, np.einsum("hd,hdc->ch", probe, key) / np.sqrt(width // heads))
        outside = np.where(region_masks(self._tokens), 0, -1e30)
        shares = self.op("Softmax", self.op("Add", self.op("Transpose", logits, perm=[2, 0, 1]), outside), axis=-1)
        means = self.op("MatMul", self.op("Reshape", shares, [1, -1, self._tokens]), tokens)
        x = self.op("MatMul", self.op("Reshape", means, [heads, -1, width]), value.transpose(0, 2, 1))
        x = self.op("Reshape", self.op("Transpose", x, perm=[1, 0, 2]), [1, -1, width])
        x = self.exact(self.op("Add", x, value_bias.ravel()), tower.affine("head.attention.out_proj"))
        norm = tower.affine("head.layernorm")
        hidden = self.op("LayerNormalization", x, *norm, epsilon=tower.config["layer_norm_eps"])
        hidden = self._gelu(self.exact(hidden, tower.affine("head.mlp.fc1")))
        return self.op("Add", x, self.exact(hidden, tower.affine("head.mlp.fc2")))

    def serialised(self, *outputs: str) -> list[bytes]:
        """The file in pieces: protobuf merges messages that follow each other, and one large one takes much memory."""
        self._model.graph.output.extend(helper.make_tensor_value_info(o, onnx.TensorProto.FLOAT, None) for o in outputs)
        return [self._model.SerializeToString(), *self._constants]


def image_graph(tower: Tower) -> list[bytes]:
    """From `(1, tokens, bytes of a patch)` to the tokens and, if the model has SigLIP's head, the pooled regions."""
    embedding = tower.patch_embedding()
    graph = _Graph(tower, len(embedding.bias), len(embedding.weight))
    # SigLIP magnifies any rounding at the input of its first MLP: in bytes, that makes most of the whole error.
    tokens = graph.encode(embedding, exact_mlps=1 if tower.prefix else 0)
    return graph.serialised(tokens, graph.pool_regions(tokens)) if tower.has_head else graph.serialised(tokens)


def text_graph(tower: Tower) -> list[bytes]:
    """From `(1, tokens, channels)`, the rows of the table of tokens, to the text's vector."""
    positions = tower.tensor("embeddings.position_embedding.weight")
    graph = _Graph(tower, *positions.shape)
    tokens = graph.encode(Affine(np.eye(positions.shape[1], dtype=np.float32), positions), exact_mlps=1)
    return graph.serialised(graph.exact(graph.op("Gather", tokens, [-1], axis=1), tower.affine("head")))
