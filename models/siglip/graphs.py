"""The two towers of SigLIP 2 (Tschannen et al., 2025) as ONNX graphs, without torch.

The weights carry the key names of Hugging Face's checkpoint. Both towers are transformers of the same shape, and both
give vectors of length 1. A picture and a text that belong together have vectors with a high cosine.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from models.graph_builder import GraphBuilder, Weights
from models.images import INPUT_SIZE
from models.siglip.files import TEXT_LENGTH, VECTOR_LENGTH
from models.siglip.regions import PATCHES_PER_SIDE, REGION_MASKS

HEADS = 12
LAYERS = 12
PATCH_SIZE = INPUT_SIZE // PATCHES_PER_SIDE
MASKED_LOGIT = -1e4
PIXEL_HALF_RANGE = 127.5  # the network takes pixels from -1 to 1
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators

MAX_INT8_WEIGHT = 63  # with 7-bit weights, CPUs without VNNI cannot saturate
MAX_INT8_EMBEDDING = 127
QUANTISED_ROWS = 16_384  # at a time, as the token table takes 786 MB


def build_image_graph(weights: Weights, int8: bool = True) -> onnx.ModelProto:
    """Return the graph that takes `pixels` (1, 224, 224, RGB bytes) to `vectors`: the picture's, then each region's."""
    whole_picture = np.ones_like(REGION_MASKS[:1])
    masks = np.concatenate([whole_picture, REGION_MASKS])
    net = _TransformerBuilder(weights, int8)
    x = net.embed_patches("pixels", "vision_model.embeddings")  # 1, 196, C
    x = net.encoder(x, "vision_model.encoder")
    x = net.norm(x, "vision_model.post_layernorm")
    x = net.attention_pool(x, masks, "vision_model.head")
    net.node("LpNormalization", [x], "vectors")
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", INPUT_SIZE, INPUT_SIZE, 3])
    return net.to_model("siglip-image", pixels, {"vectors": [len(masks), VECTOR_LENGTH]})


def build_text_graph(weights: Weights, int8: bool = True) -> onnx.ModelProto:
    """Return the graph that takes `tokens` (1, 64), padded at the end, to their `vector`."""
    net = _TransformerBuilder(weights, int8)
    x = net.embed_tokens("tokens", "text_model.embeddings")  # 1, 64, C
    x = net.encoder(x, "text_model.encoder")
    x = net.node("Gather", [x, net.integers(-1)], "last_token", axis=1)
    x = net.node("Squeeze", [x, net.integers(1)], "pooled")
    x = net.norm(x, "text_model.final_layer_norm")
    net.node("LpNormalization", [net.dense(x, "text_model.head")], "vector")
    tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["N", TEXT_LENGTH])
    return net.to_model("siglip-text", tokens, {"vector": [VECTOR_LENGTH]})


class _TransformerBuilder(GraphBuilder):
    """Adds a transformer's layers, with its large matrices in int8 or in fp32."""

    def __init__(self, weights: Weights, int8: bool) -> None:
        super().__init__(weights)
        self._int8 = int8

    def embed_patches(self, pixels: str, name: str) -> str:
        """Add the patch convolution, with the pixels' normalisation and the positions folded into its weights."""
        side = PATCHES_PER_SIDE
        kernel, bias = self.layer(f"{name}.patch_embedding")
        matrix = kernel.transpose(2, 3, 1, 0).reshape(-1, VECTOR_LENGTH)
        offsets = bias - matrix.sum(0) + self.weights[f"{name}.position_embedding.weight"]
        x = self.patches(pixels, name, side, PATCH_SIZE, channels=3)
        x = self.node("Reshape", [x, self.integers(-1, side * side, len(matrix))], f"{name}.tokens")
        x = self.node("Cast", [x], f"{name}.cast", to=TensorProto.FLOAT)
        return self.linear(x, name, matrix / PIXEL_HALF_RANGE, offsets)

    def embed_tokens(self, tokens: str, name: str) -> str:
        table = self.weights[f"{name}.token_embedding.weight"]
        if self._int8:
            quantised, scales = _quantise_rows(table, MAX_INT8_EMBEDDING)
            x = self.node("Gather", [self.constant(quantised), tokens], f"{name}.bytes")
            x = self.node("Cast", [x], f"{name}.cast", to=TensorProto.FLOAT)
            scale = self.node("Gather", [self.floats(scales[:, None]), tokens], f"{name}.scale")
            x = self.node("Mul", [x, scale], f"{name}.rows")
        else:
            x = self.node("Gather", [self.floats(table), tokens], f"{name}.rows")
        return self.node("Add", [x, self.floats(self.weights[f"{name}.position_embedding.weight"])], name)

    def encoder(self, x: str, name: str) -> str:
        for index in range(LAYERS):
            layer = f"{name}.layers.{index}"
            y = self.self_attention(self.norm(x, f"{layer}.layer_norm1"), f"{layer}.self_attn")
            x = self.node("Add", [x, y], f"{layer}.attended")
            y = self.mlp(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
            x = self.node("Add", [x, y], layer)
        return x

    def self_attention(self, x: str, name: str) -> str:
        projections = [self.dense(x, f"{name}.{part}") for part in ("q_proj", "k_proj", "v_proj")]
        x = self.node("MultiHeadAttention", projections, name, domain=CONTRIB, num_heads=HEADS)
        return self.dense(x, f"{name}.out_proj")

    def mlp(self, x: str, name: str) -> str:
        x = self.node("Gelu", [self.dense(x, f"{name}.fc1")], f"{name}.gelu", approximate="tanh")
        return self.dense(x, f"{name}.fc2")

    def attention_pool(self, x: str, masks: NDArray[np.bool_], name: str) -> str:
        """Add the head, in which one learned query attends to the patches. It gives a vector for each mask of them."""
        query_weight, key_weight, value_weight = np.split(self.weights[f"{name}.attention.in_proj_weight"], 3)
        query_bias, key_bias, value_bias = np.split(self.weights[f"{name}.attention.in_proj_bias"], 3)
        query = self.weights[f"{name}.probe"] @ query_weight.T + query_bias
        queries = self.floats(np.repeat(query, len(masks), axis=1))
        attention_bias = self.floats(np.where(masks, 0, MASKED_LOGIT)[None, None])
        keys = self.linear(x, f"{name}.keys", key_weight.T, key_bias)
        values = self.linear(x, f"{name}.values", value_weight.T, value_bias)
        inputs = [queries, keys, values, "", "", attention_bias]
        x = self.node("MultiHeadAttention", inputs, f"{name}.pool", domain=CONTRIB, num_heads=HEADS)
        x = self.dense(x, f"{name}.attention.out_proj")
        y = self.mlp(self.norm(x, f"{name}.layernorm"), f"{name}.mlp")
        return self.node("Add", [x, y], name)

    def dense(self, x: str, name: str) -> str:
        """Add a linear layer of the checkpoint.

        ONNX Runtime quantises all tokens with one range. A few tokens are many times larger than the others, which
        would then round to zero. So each token is divided by its own largest value, and multiplied by it afterwards.
        """
        weight, bias = self.layer(name)
        if not self._int8:
            return self.linear(x, name, weight.T, bias)
        quantised, scales = _quantise_rows(weight, MAX_INT8_WEIGHT)
        magnitudes = self.node("Abs", [x], f"{name}.abs")
        token_scale = self.node("ReduceMax", [magnitudes, self.integers(-1)], f"{name}.token_scale")
        x = self.node("Div", [x, token_scale], f"{name}.scaled")
        inputs = [x, self.constant(quantised.T), self.floats(scales)]
        x = self.node("DynamicQuantizeMatMul", inputs, f"{name}.product", domain=CONTRIB)
        x = self.node("Mul", [x, token_scale], f"{name}.unscaled")
        return self.node("Add", [x, self.floats(bias)], name)


def _quantise_rows(matrix: NDArray[Any], limit: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return the matrix as whole numbers from -limit to limit, and the scale that restores each row."""
    quantised = np.empty(matrix.shape, np.int8)
    scales = np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), QUANTISED_ROWS):
        rows = slice(start, start + QUANTISED_ROWS)
        scales[rows] = np.abs(matrix[rows]).max(1) / limit
        quantised[rows] = np.rint(matrix[rows] / scales[rows, None])
    return quantised, scales
