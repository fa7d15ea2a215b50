"""SSGRL, the mixed-platter head, which tells which labels a picture shows and where.

Chen et al., "Learning Semantic-Specific Graph Representation for Multi-Label Image Recognition", ICCV 2019.

Each label attends to the grid, guided by its word vector. The labels' features then exchange messages along a graph
of their co-occurrence, and each label has a classifier of its own.

It is narrowed from 2,048 channels for a CPU. To make up for that, each label also has a linear detector on the grid's
full width, which biases its attention and adds to its score.

Shapes: N pictures, C labels, P positions, D channels.
"""

import numpy as np
import torch
from torch import Tensor, nn

from models.backbone import Floats
from training.arrays import Array, Arrays
from training.heads.base import CHANNELS, InputProjection, f1_scores, multi_label_loss, standardise_words
from training.sgd import Batch

PROPAGATION_STEPS = 3


def co_occurrence(labels: Tensor) -> Tensor:
    """Return the graph (C, C) of labels (N, C): the probability of the column's label, given the row's.

    The diagonal is zero, because the gate already keeps a node's own state.
    """
    counts = labels.float().T @ labels.float()
    return (counts / counts.diagonal()[:, None].clamp(min=1)).fill_diagonal_(0)


class SemanticDecoupling(nn.Module):
    """Pools one feature for each label, with attention that the label's word vector guides."""

    def __init__(self, width: int, word_width: int, hidden_width: int) -> None:
        super().__init__()
        self.picture = nn.Linear(width, hidden_width, bias=False)
        self.word = nn.Linear(word_width, hidden_width, bias=False)
        self.score = nn.Linear(hidden_width, 1, bias=False)  # the paper's two linear layers, as one

    def forward(self, positions: Tensor, words: Tensor, attention_bias: Tensor) -> tuple[Tensor, Tensor]:
        """Return each label's feature (N, C, D) and attention (N, C, P)."""
        joint = torch.tanh(self.picture(positions)[:, None] * self.word(words)[:, None])  # N, C, P, hidden
        attention = (self.score(joint)[..., 0] + attention_bias).softmax(-1)
        return attention @ positions, attention


class GatedStep(nn.Module):
    """One step of message passing between labels. `nn.GRUCell` would apply the reset gate after its product."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_message = nn.Linear(2 * width, 3 * width)
        self.of_state = nn.Linear(width, 2 * width)
        self.of_reset_state = nn.Linear(width, width)

    def forward(self, state: Tensor, graph: Tensor) -> Tensor:
        """Return the labels' next state, (N, C, D)."""
        message = torch.cat([graph @ state, graph.T @ state], -1)
        gates, proposal = self.of_message(message).split([2 * state.shape[-1], state.shape[-1]], -1)
        update, reset = torch.sigmoid(gates + self.of_state(state)).chunk(2, -1)
        next_state: Tensor = (1 - update) * state + update * torch.tanh(proposal + self.of_reset_state(reset * state))
        return next_state


class Ssgrl(nn.Module):
    """The network. It maps grids to `logits` (N, C) and `attention` (N, C, P)."""

    words: Tensor
    graph: Tensor

    def __init__(self, words: Tensor, graph: Tensor, width: int = 64, hidden_width: int = 32) -> None:
        super().__init__()
        label_count, word_width = words.shape
        self.register_buffer("words", words)
        self.register_buffer("graph", graph)
        self.entry = InputProjection(width)
        self.detectors = nn.Linear(CHANNELS, label_count, bias=False)
        nn.init.zeros_(self.detectors.weight)
        self.decoupling = SemanticDecoupling(width, word_width, hidden_width)
        self.step = GatedStep(width)
        self.output = nn.Linear(2 * width, width)
        self.classifiers = nn.Linear(width, label_count)  # each row is applied only to its own label's output

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        positions = self.entry.positions(grid)
        detections = self.detectors(positions).transpose(-1, -2).float()  # N, C, P
        features, attention = self.decoupling(self.entry.narrow(positions), self.words, detections)
        state = features
        for _ in range(PROPAGATION_STEPS):
            state = self.step(state, self.graph)
        output = torch.tanh(self.output(torch.cat([state, features], -1)))  # N, C, D
        logits = (output * self.classifiers.weight).sum(-1) + self.classifiers.bias
        logits = logits + (attention * detections).sum(-1)
        return {"logits": logits, "attention": attention}


class SsgrlHead:
    """SSGRL with its loss and metrics."""

    lr = 0.02

    def __init__(self, words: Floats, data: Batch) -> None:
        labels = data["labels"]
        self.network = Ssgrl(standardise_words(words), co_occurrence(labels))
        self.network.entry.init_from(data["inputs"])
        self.network.classifiers.bias.data = labels.float().mean(0).logit(eps=1e-3)  # each label's base rate

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        return multi_label_loss(outputs["logits"], batch["labels"])

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        logits = outputs["logits"]
        return {"map": mean_average_precision(logits, data["labels"])} | f1_scores(logits > 0, data["labels"])


def mean_average_precision(scores: Array, labels: Array) -> float:
    """Return the mean of the average precision of each label that occurs. Both arrays are (N, C)."""
    ranking = np.argsort(-scores, 0, kind="stable")
    hits = np.take_along_axis(labels, ranking, 0)[:, labels.any(0)]
    precisions = hits.cumsum(0) / np.arange(1, len(hits) + 1)[:, None]
    return float(((precisions * hits).sum(0) / hits.sum(0)).mean())
