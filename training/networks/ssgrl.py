"""SSGRL: Chen et al., "Learning Semantic-Specific Graph Representation for Multi-Label Image Recognition", ICCV 2019.

Narrowed from 2,048 channels for a CPU. To make up for that, each label also has a linear detector on the grid's
full width, which leads its attention and adds to its score. C labels, P places, D channels.
"""

import torch
from torch import Tensor, nn

from training.networks.entry import CHANNELS, Entry

STEPS = 3


def co_occurrence(labels: Tensor) -> Tensor:
    """N, C of 0 and 1 -> C, C: the probability of the column's label, given the row's. The gate keeps a node's own."""
    together = labels.float().T @ labels.float()
    return (together / together.diagonal()[:, None].clamp(min=1)).fill_diagonal_(0)


class SemanticDecoupling(nn.Module):
    def __init__(self, width: int, word_width: int, inner: int) -> None:
        super().__init__()
        self.picture = nn.Linear(width, inner, bias=False)
        self.word = nn.Linear(word_width, inner, bias=False)
        self.score = nn.Linear(inner, 1, bias=False)  # the paper's two linear layers, as one

    def forward(self, places: Tensor, words: Tensor, lead: Tensor) -> tuple[Tensor, Tensor]:
        joint = torch.tanh(self.picture(places)[:, None] * self.word(words)[:, None])  # N, C, P, inner
        attention = (self.score(joint)[..., 0] + lead).softmax(-1)  # N, C, P
        return attention @ places, attention


class GatedStep(nn.Module):
    """Not nn.GRUCell, which applies the reset gate after its product."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_message = nn.Linear(2 * width, 3 * width)
        self.of_state = nn.Linear(width, 2 * width)
        self.of_reset_state = nn.Linear(width, width)

    def forward(self, state: Tensor, graph: Tensor) -> Tensor:
        """N, C, D -> the same"""
        message = torch.cat([graph @ state, graph.T @ state], -1)
        gates, new = self.of_message(message).split([2 * state.shape[-1], state.shape[-1]], -1)
        update, reset = torch.sigmoid(gates + self.of_state(state)).chunk(2, -1)
        mixed: Tensor = (1 - update) * state + update * torch.tanh(new + self.of_reset_state(reset * state))
        return mixed


class Ssgrl(nn.Module):
    words: Tensor
    graph: Tensor

    def __init__(self, words: Tensor, graph: Tensor, width: int = 64, inner: int = 32) -> None:
        super().__init__()
        self.register_buffer("words", words)
        self.register_buffer("graph", graph)
        self.entry = Entry(width)
        self.detectors = nn.Linear(CHANNELS, len(words), bias=False)
        nn.init.zeros_(self.detectors.weight)
        self.decoupling = SemanticDecoupling(width, words.shape[1], inner)
        self.step = GatedStep(width)
        self.output = nn.Linear(2 * width, width)
        self.classifiers = nn.Linear(width, len(words))  # a row a label

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        places = self.entry.places(grid)
        found = self.detectors(places).transpose(-1, -2).float()  # N, C, P
        first, attention = self.decoupling(self.entry.narrow(places), self.words, found)  # N, C, D and N, C, P
        state = first
        for _ in range(STEPS):
            state = self.step(state, self.graph)
        output = torch.tanh(self.output(torch.cat([state, first], -1)))
        logits = (output * self.classifiers.weight).sum(-1) + self.classifiers.bias + (attention * found).sum(-1)
        return {"logits": logits, "attention": attention}
