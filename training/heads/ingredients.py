"""The ingredient head, which tells which dish a picture shows, and which ingredients lie where.

After Wang et al., "Ingredient-Guided Region Discovery and Relationship Modeling for Food Category-Ingredient
Prediction", IEEE TIP 2022. Its regions are those of Huang and Li, "Interpretable and Accurate Fine-grained
Recognition via Region Grouping", CVPR 2020.

One branch assigns the grid's positions to the entries of an ingredient dictionary, pools a region for each entry, and
weighs the regions by attention. The other runs a graph convolution over the ingredients, along the similarity of
their names. The two are fused, and add to linear classifiers of the dish (the paper's "category") and the ingredients.

Its targets say what each photo shows, and in which of the second network's regions. So the linear classifier of
ingredients is applied to each of those regions, and an ingredient's logit is its best region's.

There is one dictionary for all dishes, since the dish is not known beforehand. Its last entry is the background.

Shapes: N pictures, K ingredients, P positions, R regions of the second network, D channels.
"""

from enum import IntEnum

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy, conv2d, cross_entropy, dropout, leaky_relu, normalize, one_hot

from models.backbone import Floats
from models.classifier.lda import lda_whitening
from models.heads.grid import GRID_SIZE
from models.heads.regions import REGION_HEATMAPS
from training.arrays import Array, Arrays
from training.heads.base import CHANNELS, InputProjection, f1_scores, multi_label_loss, standardise_words
from training.sgd import Batch

BLUR_SIGMA = 0.4
EPSILON = 1e-5
DROPOUT = 0.3

INGREDIENT_LOSS_WEIGHT = 0.2
SHAPE_LOSS_WEIGHT = 0.1
PRESENCE_LOSS_WEIGHT = 10.0
REGION_LOSS_WEIGHT = 1.0
MIN_OCCURRENCE = 0.01  # in the shape loss, less than this is as good as none

LDA_SHRINKAGE = 0.6
LDA_MARGIN = 4.0  # by which the true dish's logit exceeds the mean logit, on average


class Variant(IntEnum):
    """The steps of the paper's ablation. Each includes all those before it."""

    POOLED = 0
    REGIONS = 1
    ATTENTION = 2
    GRAPH = 3


class IngredientDictionary(nn.Module):
    """Softly assigns positions to learned centres, and pools one region for each centre."""

    def __init__(self, entries: int, width: int) -> None:
        super().__init__()
        self.centres = nn.Parameter(torch.randn(entries, width) * 0.5 * width**-0.5)
        self.smoothing = nn.Parameter(torch.zeros(entries))

    def forward(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Map positions (N, P, D) to each entry's pooled residual (N, entries, D) and assignment (N, entries, P)."""
        positions = positions.float()
        squared_distances = (
            positions.square().sum(-1)[:, None]
            - 2 * self.centres @ positions.transpose(-1, -2)
            + self.centres.square().sum(-1)[:, None]
        )
        assignment = (-squared_distances.clamp(min=0) / torch.sigmoid(self.smoothing)[:, None]).softmax(1)
        means = assignment @ positions / assignment.sum(-1, keepdim=True).clamp(min=EPSILON)
        residuals = normalize(means - self.centres, dim=-1)  # normalising cancels the paper's division by sigma
        return residuals, assignment


class Bottleneck(nn.Module):
    """A residual perceptron that is applied to each region. Its last weights start at zero."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width // 4, width)
        nn.init.zeros_(last.weight)
        self.layers = nn.Sequential(nn.Linear(width, width // 4), nn.LayerNorm(width // 4), nn.ReLU(), last)

    def forward(self, regions: Tensor) -> Tensor:
        transformed: Tensor = regions + self.layers(regions)
        return transformed


def word_graph(words: Tensor) -> Tensor:
    """Return the graph (K, K) of the word vectors' cosines, without the negative ones, normalised symmetrically."""
    units = normalize(words)
    edges = (units @ units.T).clamp(min=0)
    scale = edges.sum(1).rsqrt()
    return scale[:, None] * edges * scale


class IngredientModel(nn.Module):
    """The network. It maps grids to the dishes' logits, `category`, and the ingredients' `logits` (N, K).

    It also gives the `region_logits` (N, R, K), and passes on the ingredients' `text_vectors`, so that a kiosk finds
    them in the head's file. With the dictionary, it gives each ingredient's `assignment` map (N, K, P), and one
    `attention` map (N, P).
    """

    graph: Tensor
    text_vectors: Tensor
    region_weights: Tensor

    def __init__(self, dish_count: int, words: Floats, variant: Variant = Variant.GRAPH, width: int = 128) -> None:
        super().__init__()
        ingredient_count = len(words)
        self.variant = variant
        self.register_buffer("graph", word_graph(standardise_words(words)))
        self.register_buffer("text_vectors", torch.from_numpy(words))
        self.register_buffer("region_weights", normalize(torch.from_numpy(REGION_HEATMAPS), p=1))  # R, P
        self.entry = InputProjection(width)
        self.detector = nn.Linear(CHANNELS, ingredient_count)  # its rows also make the graph's nodes
        nn.init.normal_(self.detector.weight, std=1e-3)
        self.category = nn.Linear(CHANNELS, dish_count)
        if variant >= Variant.REGIONS:
            self.dictionary = IngredientDictionary(ingredient_count + 1, width)
            self.transform = Bottleneck(width)
            branches = 2 if variant >= Variant.GRAPH else 1
            self.fused = nn.Linear(branches * width, dish_count + ingredient_count)
            nn.init.zeros_(self.fused.weight)
        if variant >= Variant.ATTENTION:
            self.attention = nn.Sequential(Bottleneck(width), nn.Linear(width, 1))
        if variant >= Variant.GRAPH:
            self.convolutions = nn.ModuleList(
                [nn.Linear(CHANNELS, width, bias=False), nn.Linear(width, width, bias=False)]
            )

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        pooled = dropout(self.entry.pooled(grid), DROPOUT, self.training)  # N, 768
        dish_logits = self.category(pooled)
        region_features = dropout(self.region_weights @ self.entry.positions(grid), DROPOUT, self.training)
        region_logits = self.detector(region_features)  # N, R, K
        ingredient_logits = region_logits.amax(1)
        outputs = {"region_logits": region_logits, "text_vectors": self.text_vectors.expand(len(grid), -1, -1)}
        if self.variant is Variant.POOLED:
            return outputs | {"category": dish_logits, "logits": ingredient_logits}

        positions = self.entry(grid)
        regions, assignment = self.dictionary(positions / positions.shape[-1] ** 0.5)
        regions = regions * positions.shape[-1] ** 0.5  # N, K + 1, D
        scores = self.attention(regions) if self.variant >= Variant.ATTENTION else torch.zeros_like(regions[..., :1])
        entry_weights = scores.softmax(1)  # N, K + 1, 1
        branches = [(entry_weights * self.transform(regions)).sum(1)]
        if self.variant >= Variant.GRAPH:
            branches.append(self._graph_branch(pooled))

        fused = self.fused(dropout(torch.cat(branches, 1), DROPOUT, self.training))
        for_dishes, for_ingredients = fused.split([self.category.out_features, self.detector.out_features], 1)
        return outputs | {
            "category": dish_logits + for_dishes,
            "logits": ingredient_logits + for_ingredients,
            "assignment": assignment[:, :-1],  # without the background
            "attention": (entry_weights * assignment).sum(1),
        }

    def _graph_branch(self, pooled: Tensor) -> Tensor:
        nodes = normalize(self.detector.weight) * CHANNELS**0.5 * pooled[:, None]  # N, K, 768
        for convolution in self.convolutions:
            nodes = leaky_relu(self.graph @ convolution(nodes))
        feature: Tensor = nodes.mean(1)
        return feature


class IngredientHead:
    """The ingredient model with its losses and metrics."""

    lr = 0.01

    def __init__(self, words: Floats, data: Batch, variant: Variant = Variant.GRAPH) -> None:
        self._base_rates = data["labels"].float().mean(0)

        dish_count = int(data["class"].max()) + 1
        self.network = IngredientModel(dish_count, words, variant)
        self.network.entry.init_from(data["inputs"])
        self.network.detector.bias.data = data["region_labels"].mean((0, 1)).logit(eps=1e-3)

        # The linear classifier of dishes is a frozen LDA, since on few photos SGD does worse.
        pooled = torch.cat([self.network.entry.pooled(grids) for grids in torch.split(data["inputs"], 256)])
        weights, biases = fit_linear_classifier(pooled, data["class"])
        self.network.category.weight.data = weights
        self.network.category.bias.data = biases
        self.network.category.requires_grad_(False)

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        labels = batch["labels"].float()
        loss = cross_entropy(outputs["category"], batch["class"])
        loss = loss + INGREDIENT_LOSS_WEIGHT * multi_label_loss(outputs["logits"], labels)
        region_loss = multi_label_loss(outputs["region_logits"].flatten(0, 1), batch["region_labels"].flatten(0, 1))
        loss = loss + REGION_LOSS_WEIGHT * region_loss
        if "assignment" not in outputs:
            return loss
        occurrences = occurrence(outputs["assignment"])
        prior = u_shaped_quantiles(self._base_rates.to(occurrences.device), len(occurrences))
        # Nothing else ties an entry of the dictionary to its own ingredient.
        presence_loss = binary_cross_entropy(occurrences.clamp(1e-6, 1 - 1e-6), labels)
        loss = loss + SHAPE_LOSS_WEIGHT * shape_loss(occurrences, prior, MIN_OCCURRENCE)
        return loss + PRESENCE_LOSS_WEIGHT * presence_loss

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        return {
            "top1": top_k_accuracy(outputs["category"], data["class"], 1),
            "top5": top_k_accuracy(outputs["category"], data["class"], 5),
            **f1_scores(outputs["logits"] > 0, data["labels"] > 0.5),
        }


def fit_linear_classifier(rows: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Return weights and biases by shrinkage LDA, scaled so that the classifier is only fairly sure."""
    members = one_hot(classes).float()
    means = members.T @ rows / members.sum(0)[:, None]
    residuals = rows - means[classes]
    whitening = torch.from_numpy(lda_whitening((residuals.T @ residuals).numpy(), LDA_SHRINKAGE))
    weights = means @ whitening.T @ whitening
    biases = -(weights * means).sum(1) / 2
    scores = rows @ weights.T + biases
    margin = ((scores * members).sum(1) - scores.mean(1)).mean()
    scale = LDA_MARGIN / margin.clamp(min=1e-3)
    return scale * weights, scale * biases


def occurrence(assignment: Tensor) -> Tensor:
    """Return how clearly each ingredient occurs (N, K): the peak of its blurred assignment map (N, K, P).

    The blur's kernel is only 3×3, and padded, because the grid is small.
    """
    gaussian = torch.exp(-torch.arange(-1, 2, device=assignment.device).square() / (2 * BLUR_SIGMA**2))
    kernel = torch.outer(gaussian, gaussian) / gaussian.sum() ** 2
    blurred = conv2d(assignment.reshape(-1, 1, GRID_SIZE, GRID_SIZE), kernel[None, None], padding=1)
    return blurred.reshape(assignment.shape).amax(-1)


def u_shaped_quantiles(base_rates: Tensor, count: int) -> Tensor:
    """Return the mid-point quantiles (count, K) of the prior that an ingredient is clearly present or clearly absent.

    The prior is Beta(a, b) as a and b near 0, with a / (a + b) at each ingredient's base rate.
    """
    mid_points = (torch.arange(count, device=base_rates.device) + 0.5) / count
    return (mid_points[:, None] > 1 - base_rates).float()


def shape_loss(occurrences: Tensor, quantiles: Tensor, epsilon: float = EPSILON) -> Tensor:
    """Return the earth mover's distance, in log space, between a batch's occurrences and the prior."""
    return (torch.log(occurrences.sort(0).values + epsilon) - torch.log(quantiles + epsilon)).abs().mean()


def top_k_accuracy(scores: Array, classes: Array, k: int) -> float:
    """Return the share of rows whose true class is among their k best scores."""
    best = np.argsort(-scores, 1)[:, :k]
    return float((best == classes[:, None]).any(1).mean())
