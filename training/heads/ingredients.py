"""The ingredient head."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, cross_entropy, one_hot

from models.backbone.session import Floats
from training.files import Arrays
from training.heads.measures import f1_scores, top_share
from training.heads.mixed import label_loss, spread_out
from training.networks.ingredients import IngredientModel, Parts, occurrence, shape_loss, u_shaped_quantiles
from training.sgd import Batch

SHAPE, TIE = 0.1, 10.0  # the weights of those losses
FLOOR = 0.01  # an occurrence below this is as good as none
SHRINKAGE, START_MARGIN = 0.6, 4.0


def discriminant(rows: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """Weights and biases by shrinkage LDA, scaled to be only fairly sure. On few photos SGD alone does worse."""
    members = one_hot(classes).float()
    means = members.T @ rows / members.sum(0)[:, None]
    within = torch.cov((rows - means[classes]).T)
    within = (1 - SHRINKAGE) * within / (within.diagonal().mean() + 1e-6) + SHRINKAGE * torch.eye(len(within))
    weights = torch.linalg.solve(within, means.T).T
    biases = -(weights * means).sum(1) / 2
    scores = rows @ weights.T + biases
    scale = START_MARGIN / ((scores * members).sum(1) - scores.mean(1)).mean().clamp(min=1e-3)
    return scale * weights, scale * biases


class IngredientHead:
    """`tasks` are the weights of the category's loss and of the ingredients'."""

    rate = 0.01

    def __init__(
        self, words: Floats, data: Batch, parts: Parts = Parts.GRAPH, tasks: tuple[float, float] = (1, 0.2)
    ) -> None:
        self._rates, self._tasks = data["labels"].float().mean(0), tasks
        self.network = network = IngredientModel(int(data["class"].max()) + 1, spread_out(words), parts)
        network.entry.start_from(data["inputs"])
        network.detector.bias.data = self._rates.logit(1e-3)
        pooled = torch.cat([network.entry.pooled(each) for each in torch.split(data["inputs"], 256)])
        network.category.weight.data, network.category.bias.data = discriminant(pooled, data["class"])
        network.category.requires_grad_(False)

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        labels = batch["labels"].float()
        loss = self._tasks[0] * cross_entropy(outputs["category"], batch["class"])
        loss = loss + self._tasks[1] * label_loss(outputs["logits"], labels)
        if "assignment" not in outputs:
            return loss
        found = occurrence(outputs["assignment"])
        prior = u_shaped_quantiles(self._rates.to(found.device), len(found))
        # Nothing else ties an entry of the dictionary to its own ingredient.
        tie = binary_cross_entropy(found.clamp(1e-6, 1 - 1e-6), labels)
        return loss + SHAPE * shape_loss(found, prior, FLOOR) + TIE * tie

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        tops = {f"top{count}": top_share(outputs["category"], data["class"], count) for count in (1, 5)}
        return tops | f1_scores(outputs["logits"] > 0, data["labels"])
