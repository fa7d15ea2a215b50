"""The stages of ConvNeXt (Liu et al., "A ConvNet for the 2020s", CVPR 2022) that are trained, from timm."""

from collections.abc import Mapping
from typing import Any

import timm
import torch
from torch import Tensor, nn

from models.backbone.graph import PIXEL_MEAN, PIXEL_STD
from models.backbone.session import Floats

STAGES = 4


class LastStages(nn.Module):
    """Its parameters have timm's names. With all four stages, its input is pixels."""

    def __init__(self, weights: Mapping[str, Floats], stages: int) -> None:
        super().__init__()
        with torch.device("meta"):
            whole: Any = timm.create_model("convnext_tiny", num_classes=0)
        self.stem = whole.stem if stages == STAGES else None
        self.stages: Any = nn.ModuleDict({str(at): whole.stages[at] for at in range(STAGES - stages, STAGES)})
        self.head = whole.head
        self.load_state_dict({name: torch.tensor(weights[name]) for name in self.state_dict()}, assign=True)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """N, H, W, C -> the graph's feature and texture"""
        x = inputs.float()
        if self.stem:
            x = self.stem(((x - x.new_tensor(PIXEL_MEAN)) / x.new_tensor(PIXEL_STD)).permute(0, 3, 1, 2))
        else:
            x = x.permute(0, 3, 1, 2)
        *early, last = self.stages.values()
        for stage in early:
            x = stage.blocks(stage.downsample(x).float())  # the sum of the blocks stays in 32 bits
        first = last.blocks[0](last.downsample(x).float())  # N, 768, 7, 7
        return self.head(last.blocks[1:](first)).float(), first.mean((2, 3))
