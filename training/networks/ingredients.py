"""After Wang et al., "Ingredient-Guided Region Discovery and Relationship Modeling for Food Category-Ingredient
Prediction", IEEE TIP 2022. Its regions are those of Huang and Li, "Interpretable and Accurate Fine-grained
Recognition via Region Grouping", CVPR 2020.

There is one dictionary for all categories, since the category is not known beforehand, with one more entry for the
background. The fused branches add to linear classifiers on the pooled grid. K ingredients, P places, D channels.
"""

from enum import IntEnum

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, dropout, leaky_relu, normalize

from training.networks.entry import CHANNELS, SIDE, Entry

BLUR_WIDTH = 0.4
TINY = 1e-5
DROPOUT = 0.3


class Parts(IntEnum):
    """The article's ablation. Each has all before it."""

    POOLED = 0
    REGIONS = 1
    ATTENTION = 2
    GRAPH = 3


class Dictionary(nn.Module):
    def __init__(self, entries: int, width: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(entries, width) * 0.5 * width**-0.5)
        self.smoothing = nn.Parameter(torch.zeros(entries))

    def forward(self, places: Tensor) -> tuple[Tensor, Tensor]:
        """N, P, D -> each entry's pooled residual (N, K, D), and the assignment maps (N, K, P)"""
        centres, places = self.centres, places.float()
        distances = (
            places.square().sum(-1)[:, None]
            - 2 * centres @ places.transpose(-1, -2)
            + centres.square().sum(-1)[:, None]
        )
        assignment = (-distances.clamp(min=0) / torch.sigmoid(self.smoothing)[:, None]).softmax(1)
        means = assignment @ places / assignment.sum(-1, keepdim=True).clamp(min=TINY)
        return normalize(means - centres, dim=-1), assignment  # normalising cancels the paper's division by sigma


def occurrence(assignment: Tensor) -> Tensor:
    """N, K, P -> N, K: the peak of each blurred map. The kernel is 3×3 and padded, as the grid is small."""
    line = torch.exp(-torch.arange(-1, 2, device=assignment.device).square() / (2 * BLUR_WIDTH**2))
    kernel = torch.outer(line, line) / line.sum() ** 2
    blurred = conv2d(assignment.reshape(-1, 1, SIDE, SIDE), kernel[None, None], padding=1)
    return blurred.reshape(assignment.shape).amax(-1)


def u_shaped_quantiles(rates: Tensor, count: int) -> Tensor:
    """count, K: mid-point quantiles of Beta(a, b), as a and b near 0 with a / (a + b) at each ingredient's rate."""
    shares = (torch.arange(count, device=rates.device) + 0.5) / count
    return (shares[:, None] > 1 - rates).float()


def shape_loss(occurrences: Tensor, quantiles: Tensor, floor: float = TINY) -> Tensor:
    """The earth mover's distance, in log space, between a batch's occurrences and the prior."""
    return (torch.log(occurrences.sort(0).values + floor) - torch.log(quantiles + floor)).abs().mean()


def word_graph(words: Tensor) -> Tensor:
    """K, K: cosines of word vectors, without the negative ones, normalised symmetrically."""
    units = normalize(words)
    edges = (units @ units.T).clamp(min=0)
    scale = edges.sum(1).rsqrt()
    return scale[:, None] * edges * scale


class Bottleneck(nn.Module):
    """A residual perceptron on each region. It starts as the identity."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width // 4, width)
        nn.init.zeros_(last.weight)
        self.layers = nn.Sequential(nn.Linear(width, width // 4), nn.LayerNorm(width // 4), nn.ReLU(), last)

    def forward(self, regions: Tensor) -> Tensor:
        changed: Tensor = regions + self.layers(regions)
        return changed


class IngredientModel(nn.Module):
    graph: Tensor

    def __init__(self, categories: int, words: Tensor, parts: Parts = Parts.GRAPH, width: int = 128) -> None:
        super().__init__()
        count, self.parts = len(words), parts
        self.register_buffer("graph", word_graph(words))
        self.entry = Entry(width)
        self.detector = nn.Linear(CHANNELS, count)  # its rows make the graph's nodes
        self.category = nn.Linear(CHANNELS, max(1, categories))
        if parts >= Parts.REGIONS:
            self.dictionary = Dictionary(count + 1, width)
            self.transform = Bottleneck(width)
            self.fused = nn.Linear(width * (1 + (parts >= Parts.GRAPH)), max(1, categories) + count)
            nn.init.zeros_(self.fused.weight)
        if parts >= Parts.ATTENTION:
            self.attention = nn.Sequential(Bottleneck(width), nn.Linear(width, 1))
        if parts >= Parts.GRAPH:
            self.convolutions = nn.ModuleList([nn.Linear(CHANNELS, width, False), nn.Linear(width, width, False)])

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        pooled = dropout(self.entry.pooled(grid), DROPOUT, self.training)  # N, 768
        outputs = {"category": self.category(pooled), "logits": self.detector(pooled)}
        if self.parts < Parts.REGIONS:
            return outputs
        places = self.entry(grid)
        regions, assignment = self.dictionary(places / places.shape[-1] ** 0.5)  # N, K + 1, D
        regions = regions * places.shape[-1] ** 0.5
        scores = self.attention(regions) if self.parts >= Parts.ATTENTION else 0 * regions[..., :1]
        weights = scores.softmax(1)  # N, K + 1, 1
        features = [(weights * self.transform(regions)).sum(1)]
        if self.parts >= Parts.GRAPH:
            nodes = normalize(self.detector.weight) * CHANNELS**0.5 * pooled[:, None]  # N, K, 768
            for convolution in self.convolutions:
                nodes = leaky_relu(self.graph @ convolution(nodes))
            features.append(nodes.mean(1))
        fused = self.fused(dropout(torch.cat(features, 1), DROPOUT, self.training))
        category, ingredients = fused.split([self.category.out_features, self.detector.out_features], 1)
        return {
            "category": outputs["category"] + category,
            "logits": outputs["logits"] + ingredients,
            "assignment": assignment[:, :-1],
            "attention": (weights * assignment).sum(1),
        }
