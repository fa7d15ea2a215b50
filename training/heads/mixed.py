"""The mixed-platter head."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from models.backbone.session import Floats
from training.files import Arrays
from training.heads.measures import f1_scores, mean_average_precision
from training.networks.ssgrl import Ssgrl, co_occurrence
from training.sgd import Batch


def spread_out(words: Floats) -> Tensor:
    """Names of foods all point one way. What they share is taken off, and the rest made large."""
    return torch.nn.functional.normalize(torch.from_numpy(words - words.mean(0))) * math.sqrt(words.shape[1])


def label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Summed over labels, so that one rate suits any number of them."""
    return binary_cross_entropy_with_logits(logits, labels.float(), reduction="sum") / len(labels)


class MixedHead:
    rate = 0.02

    def __init__(self, words: Floats, data: Batch) -> None:
        labels = data["labels"]
        self.network = Ssgrl(spread_out(words), co_occurrence(labels))
        self.network.entry.start_from(data["inputs"])
        self.network.classifiers.bias.data = labels.float().mean(0).logit(1e-3)

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        return label_loss(outputs["logits"], batch["labels"])

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        logits, labels = outputs["logits"], data["labels"]
        return {"map": mean_average_precision(logits, labels)} | f1_scores(logits > 0, labels)
