"""The taught classifier of models.classifier, in torch, so that SGD can start from it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from models.classifier.classifier import Classifier
from models.classifier.moments import SCALE, TEXTURE_LIMIT


def describe(feature: Tensor, texture: Tensor) -> Tensor:
    """As moments.describe, without its rounding."""
    return SCALE * torch.cat([normalize(feature), normalize(texture.clamp(-TEXTURE_LIMIT, TEXTURE_LIMIT))], 1)


class Discriminant(nn.Module):
    centre: Tensor
    whitening: Tensor
    directions: Tensor

    def __init__(self, taught: Classifier) -> None:
        super().__init__()
        for name in "centre", "whitening", "directions":
            self.register_buffer(name, torch.tensor(getattr(taught, name)), persistent=False)
        self.turns = nn.Parameter(torch.zeros_like(self.directions))

    def forward(self, descriptors: Tensor) -> Tensor:
        """N, D -> N, classes: the cosine with each class"""
        with torch.autocast(descriptors.device.type, enabled=False):  # whitening magnifies rounding
            places = normalize((descriptors.float() - self.centre) @ self.whitening.T)
            return places @ normalize(self.directions + self.turns).T
