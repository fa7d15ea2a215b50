"""ConvNeXt (Liu et al., "A ConvNet for the 2020s", CVPR 2022) as an ONNX graph, without torch.

The weights carry timm's key names, and depths and widths are read off them. Activations stay
channels-last, so that every convolution but the depthwise one is a plain matrix product.
"""

from enum import StrEnum

import numpy as np
import onnx
from onnx import TensorProto, helper

from models.graph_builder import GraphBuilder, Weights
from models.images import INPUT_SIZE

PIXEL_MEAN = np.array([0.485, 0.456, 0.406]) * 255
PIXEL_STD = np.array([0.229, 0.224, 0.225]) * 255
BRANCHES_PREFIX = "branches."


class Branch(StrEnum):
    """A copy of the last stage. Each kind of evidence has its own, so that training one cannot harm the other."""

    NAMES = "names"  # gives `logits` and `grid`
    PHOTOS = "photos"  # gives `feature` and `texture`

    @property
    def prefix(self) -> str:
        """What stands before timm's key name in the name of a weight that only this branch has."""
        return f"{BRANCHES_PREFIX}{self}."

    def has_own_weights(self, weights: Weights) -> bool:
        return any(name.startswith(self.prefix) for name in weights)

    def select_weights(self, weights: Weights) -> Weights:
        """Return the weights of a network without branches that computes this one."""
        shared = {name: array for name, array in weights.items() if not name.startswith(BRANCHES_PREFIX)}
        own = {name.removeprefix(self.prefix): array for name, array in weights.items() if name.startswith(self.prefix)}
        return shared | own


def build_graph(weights: Weights) -> onnx.ModelProto:
    """Return the graph that takes `pixels` (N, 224, 224, RGB bytes) to these outputs:

    grid     N, 7, 7, C   the last stage
    logits   N, classes   the checkpoint's own classifier
    feature  N, C         the last stage, pooled and normalised
    texture  N, C         `mid_features`: the last stage's first block, pooled, which tells varieties apart better

    The last stage is run once, or once for each `Branch` if either has weights of its own.
    """
    photos_prefix = Branch.PHOTOS.prefix if any(branch.has_own_weights(weights) for branch in Branch) else ""
    photos_weights = {photos_prefix + name: array for name, array in Branch.PHOTOS.select_weights(weights).items()}
    net = _ConvNextBuilder({**Branch.NAMES.select_weights(weights), **photos_weights})

    side = INPUT_SIZE // 4
    x = net.stem("pixels", side)  # N, 56, 56, C
    x = net.blocks(x, "stages.0")
    stage = 1
    while f"stages.{stage + 1}.blocks.0.gamma" in weights:
        side //= 2
        x = net.stage(x, f"stages.{stage}", side)
        stage += 1

    side //= 2
    grid = net.stage(x, f"stages.{stage}", side)
    net.node("Identity", [grid], "grid")
    name_feature = net.pool(grid, "head")
    if photos_prefix:
        photos_grid = net.stage(x, f"{photos_prefix}stages.{stage}", side)
        net.node("Identity", [net.pool(photos_grid, f"{photos_prefix}head")], "feature")
    else:
        name_feature = net.node("Identity", [name_feature], "feature")
    net.node("ReduceMean", [f"{photos_prefix}stages.{stage}.blocks.0", net.integers(1, 2)], "texture", keepdims=0)
    class_weights, bias = net.layer("head.fc")
    net.node("Identity", [net.linear(name_feature, "head.fc", class_weights.T, bias)], "logits")

    classes, width = class_weights.shape
    outputs = {"grid": [side, side, width], "feature": [width], "texture": [width], "logits": [classes]}
    pixels = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", INPUT_SIZE, INPUT_SIZE, 3])
    return net.to_model("convnext", pixels, outputs)


class _ConvNextBuilder(GraphBuilder):
    """Adds ConvNeXt's layers."""

    def stem(self, pixels: str, side: int) -> str:
        """Add the 4×4 patch convolution, with the pixels' normalisation folded into its weights."""
        kernel, bias = self.layer("stem.0")
        kernel = kernel.transpose(2, 3, 1, 0) / PIXEL_STD[:, None]  # 4, 4, RGB, C
        bias = bias - (kernel * PIXEL_MEAN[:, None]).sum((0, 1, 2))
        x = self.patches(pixels, "stem", side, size=4, channels=3)
        x = self.node("Cast", [x], "stem.cast", to=TensorProto.FLOAT)
        return self.norm(self.linear(x, "stem.0", kernel.reshape(-1, len(bias)), bias), "stem.1")

    def stage(self, x: str, name: str, side: int) -> str:
        """Add a stage that halves its input's side to `side`."""
        return self.blocks(self.downsample(x, f"{name}.downsample", side), name)

    def blocks(self, x: str, stage_name: str) -> str:
        block = 0
        while f"{stage_name}.blocks.{block}.gamma" in self.weights:
            x = self.block(x, f"{stage_name}.blocks.{block}")
            block += 1
        return x

    def pool(self, grid: str, name: str) -> str:
        """Add the mean over a grid's positions, and its normalisation."""
        pooled = self.node("ReduceMean", [grid, self.integers(1, 2)], f"{name}.pool", keepdims=0)  # N, C
        return self.norm(pooled, f"{name}.norm")

    def downsample(self, x: str, name: str, side: int) -> str:
        kernel, bias = self.layer(f"{name}.1")
        x = self.patches(self.norm(x, f"{name}.0"), name, side, size=2, channels=kernel.shape[1])
        return self.linear(x, f"{name}.1", kernel.transpose(2, 3, 1, 0).reshape(-1, len(bias)), bias)

    def block(self, x: str, name: str) -> str:
        """Add a residual block, with its layer scale folded into the second linear layer."""
        kernel, bias = self.layer(f"{name}.conv_dw")
        y = self.node("Transpose", [x], f"{name}.channels_first", perm=[0, 3, 1, 2])
        inputs = [y, self.floats(kernel), self.floats(bias)]
        y = self.node("Conv", inputs, f"{name}.conv_dw", group=len(bias), pads=[kernel.shape[-1] // 2] * 4)
        y = self.node("Transpose", [y], f"{name}.channels_last", perm=[0, 2, 3, 1])
        y = self.norm(y, f"{name}.norm")
        widen, widen_bias = self.layer(f"{name}.mlp.fc1")
        y = self.linear(y, f"{name}.mlp.fc1", widen.T, widen_bias)  # N, H, W, 4C
        y = self.node("Gelu", [y], f"{name}.mlp.gelu")
        narrow, narrow_bias = self.layer(f"{name}.mlp.fc2")
        layer_scale = self.weights[f"{name}.gamma"]
        y = self.linear(y, f"{name}.mlp.fc2", narrow.T * layer_scale, narrow_bias * layer_scale)
        return self.node("Add", [x, y], name)
