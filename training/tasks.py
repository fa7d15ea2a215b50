"""The two ways in which SGD improves the recogniser: it trains the backbone's last stages, or the classifier alone.

Both start from the classifier that teaching fits. That one is already right on its own photos, so a sharp
cross-entropy has little to teach. `BackboneTask` therefore freezes the classifier, and the backbone's own classes too,
and moves the features until both give the targets of `distillation`. Each of the two has its own `Branch`.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import timm
import torch
from torch import Tensor, cosine_similarity, nn
from torch.nn.functional import cross_entropy, linear, normalize

from models.backbone import Floats, parallel_map
from models.classifier.classifier import FILM_ROWS, Classifier
from models.classifier.descriptors import DESCRIPTOR_SCALE, MID_FEATURE_LIMIT, VIEWS_PER_PHOTO, Descriptors
from models.classifier.scoring import BAG_THRESHOLD, EPSILON, WEIGHTS
from models.convnext import PIXEL_MEAN, PIXEL_STD, Branch
from training.arrays import Arrays, collate
from training.config import TrainConfig
from training.data.activations import FC_BIAS, FC_WEIGHT, PretrainedContext
from training.data.augment import augment
from training.data.dataset import Photo, ProductPhoto
from training.distributed import DistributedEnv
from training.sgd import Batch, Task, shuffled_row

STAGES = 4  # of the backbone
P_AUGMENT = 0.5  # the other samples are the fixed views that teaching uses, or an unlabelled photo as it is
STAGE_LR_DECAY = 0.2  # a stage's learning rate, as a share of the next stage's
# The iterations are limited, so many photos get few epochs. The photos branch makes up for that with a higher rate.
PHOTOS_PER_LR_SCALE = 700
MAX_LR_SCALE = 3

# Cosines are multiplied by these before the cross-entropy.
BACKBONE_LOGIT_SCALE = 5
CLASSIFIER_LOGIT_SCALE = 20
# The weights of the backbone's other losses.
CLASS_PULL_WEIGHT = 4  # pulls a view towards its class
NAME_WEIGHT = 0.3  # makes the backbone's own classes name its kind
ANCHOR_WEIGHT = 2  # keeps its features near the pretrained one, or untaught goods would come to look like taught ones

BranchOutputs = dict[str, tuple[Tensor, Tensor]]  # each branch's feature and mid-level features, both (N, 768)


@dataclass(frozen=True, kw_only=True)
class TrainSet:
    """The photos that SGD trains on, with all else that a worker process needs."""

    config: TrainConfig
    photos: Sequence[Photo]
    targets: Arrays  # a row for each photo; `distillation` describes them
    branches: Sequence[Branch]  # those that are trained
    descriptors: Descriptors  # labelled photo, view, descriptor; by the pretrained network
    classifier: Classifier  # fitted on those descriptors

    def draw(self, sample_index: int) -> tuple[int, np.random.Generator]:
        """Return the row of a sample's photo, and a generator for choosing its view."""
        seed = self.config.seed
        epoch, position = divmod(sample_index, len(self.photos))
        row = shuffled_row(sample_index, len(self.photos), seed)
        return row, np.random.default_rng([seed, epoch, position + 1])

    def choose_fixed_view(self, rng: np.random.Generator) -> int:
        """Return the index of a fixed view. The last one is in a bag, and is left out if the config wants no bags."""
        return int(rng.integers(VIEWS_PER_PHOTO if self.config.bag_probability else VIEWS_PER_PHOTO - 1))

    def targets_of(self, row: int) -> Arrays:
        return {name: targets[row] for name, targets in self.targets.items()}


class LastStages(nn.Module):
    """The last stages of ConvNeXt (Liu et al., "A ConvNet for the 2020s", CVPR 2022), with timm's parameter names.

    The very last is there once for each of `branches`. With all four stages it includes the stem, and its input is
    pixels.
    """

    def __init__(self, weights: Mapping[str, Floats], stages: int, branches: Collection[Branch]) -> None:
        super().__init__()
        with torch.device("meta"):
            convnext: Any = timm.create_model("convnext_tiny", num_classes=0)
        self.stem = convnext.stem if stages == STAGES else None
        shared = range(STAGES - stages, STAGES - 1)
        self.stages: Any = nn.ModuleDict({str(index): convnext.stages[index] for index in shared})
        _load_weights(self, weights)
        self.branches = nn.ModuleDict(
            {str(branch): _LastStage(convnext, branch.select_weights(weights)) for branch in branches}
        )

    def forward(self, inputs: Tensor) -> BranchOutputs:
        """Map inputs (N, H, W, C) to the outputs of each branch, as the ONNX graph does."""
        x = inputs.float()
        if self.stem:
            x = (x - x.new_tensor(PIXEL_MEAN)) / x.new_tensor(PIXEL_STD)
            x = self.stem(x.permute(0, 3, 1, 2))
        else:
            x = x.permute(0, 3, 1, 2)
        for stage in self.stages.values():
            x = stage.blocks(stage.downsample(x).float())  # the residual sum stays in 32 bits
        return {name: branch(x) for name, branch in self.branches.items()}


class _LastStage(nn.Module):
    """One branch: the last stage, and its pooling."""

    def __init__(self, convnext: Any, weights: Mapping[str, Floats]) -> None:
        super().__init__()
        self.stages: Any = nn.ModuleDict({str(STAGES - 1): deepcopy(convnext.stages[-1])})
        self.head = deepcopy(convnext.head)
        _load_weights(self, weights)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        (stage,) = self.stages.values()
        first_block = stage.blocks[0](stage.downsample(x).float())  # N, 768, 7, 7
        feature = self.head(stage.blocks[1:](first_block)).float()
        mid_features = first_block.mean((2, 3))
        return feature, mid_features


def _load_weights(module: nn.Module, weights: Mapping[str, Floats]) -> None:
    module.load_state_dict({name: torch.tensor(weights[name]) for name in module.state_dict()}, assign=True)


class CosineClassifier(nn.Module):
    """A fitted `models.classifier` as a torch module. Its one parameter, `turns`, adds to the classes' directions."""

    centre: Tensor
    whitening: Tensor
    directions: Tensor

    def __init__(self, fitted: Classifier) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(fitted.lda.centre), persistent=False)
        self.register_buffer("whitening", torch.tensor(fitted.lda.whitening), persistent=False)
        self.register_buffer("directions", torch.tensor(fitted.lda.directions), persistent=False)
        self.turns = nn.Parameter(torch.zeros_like(self.directions))

    def forward(self, descriptors: Tensor) -> Tensor:
        """Map descriptors (N, D) to their cosine with each class (N, classes)."""
        with torch.autocast(descriptors.device.type, enabled=False):  # whitening magnifies rounding
            whitened = normalize((descriptors.float() - self.centre) @ self.whitening.T)
            return whitened @ normalize(self.directions + self.turns).T


class NameClassifier(nn.Module):
    """The backbone's own classes, summed into kinds as `models.classifier.scoring` does for a store without photos."""

    weight: Tensor
    bias: Tensor
    rows: Tensor
    owners: Tensor
    claims: Tensor
    produce_rows: Tensor
    kinds: Tensor

    def __init__(self, fitted: Classifier, weights: Mapping[str, Floats]) -> None:
        super().__init__()
        self.register_buffer("weight", torch.tensor(weights[FC_WEIGHT]))
        self.register_buffer("bias", torch.tensor(weights[FC_BIAS]))
        for name in ("rows", "owners", "claims", "produce_rows", "kinds"):
            self.register_buffer(name, torch.tensor(getattr(fitted, name)))

    def forward(self, features: Tensor) -> Tensor:
        """Map features (N, 768) to the scores of each kind, and last of other things (N, kinds + 1)."""
        count = len(features)
        probabilities = linear(features, self.weight, self.bias).softmax(1)
        claimed = probabilities[:, self.rows] * self.claims
        p_appearances = claimed.new_zeros(count, len(self.kinds)).index_add(1, self.owners, claimed)
        varieties = self.kinds.bincount()
        p_kinds = claimed.new_zeros(count, len(varieties))
        p_kinds = p_kinds.scatter_reduce(1, self.kinds.expand(count, -1), p_appearances, "amax")

        p_produce = probabilities[:, self.produce_rows].sum(1, keepdim=True)
        p_film = probabilities[:, FILM_ROWS].sum(1, keepdim=True).detach()  # or SGD would learn to overlook bags
        p_other = math.exp(WEIGHTS.log_other_share) * (1 - p_produce).clamp(min=0) / (1 + p_film / BAG_THRESHOLD)

        kind_scores = WEIGHTS.class_weight_alone * (p_kinds + EPSILON).log() + WEIGHTS.count_exponent * varieties.log()
        other_score = WEIGHTS.class_weight_alone * (p_other + EPSILON).log() + WEIGHTS.other_bias
        return torch.cat([kind_scores, other_score], 1)


class BackboneTask:
    """Trains the backbone's last stages against the frozen classifier, which is fitted again afterwards."""

    def __init__(self, train_set: TrainSet, pretrained: PretrainedContext, env: DistributedEnv) -> None:
        self.network = LastStages(pretrained.weights, train_set.config.layers.stages, train_set.branches)
        self._by_photos = CosineClassifier(train_set.classifier).requires_grad_(False).to(env.device)
        self._by_names = NameClassifier(train_set.classifier, pretrained.weights).to(env.device)
        kind_counts = torch.tensor(train_set.targets["kinds"].sum(0), device=env.device)
        self._kind_prior = normalize(kind_counts, p=1, dim=0) + 1 / len(kind_counts)
        self._train_set = train_set
        self._pretrained = pretrained

    def load_batch(self, sample_indices: Sequence[int]) -> Arrays:
        return collate(parallel_map(self._load_sample, sample_indices))

    def loss(self, outputs: BranchOutputs, batch: Batch) -> Tensor:
        losses = []
        for branch in self._train_set.branches:
            feature, mid_features = outputs[branch]
            drift = 1 - cosine_similarity(feature, batch["feature"]).mean()
            losses.append(ANCHOR_WEIGHT * drift)
            if branch is Branch.NAMES:
                losses.append(NAME_WEIGHT * self._name_loss(feature, batch["kinds"]))
            elif self._train_set.classifier.taught_products:
                losses.append(self._class_loss(_descriptor(feature, mid_features), batch["classes"]))
        return torch.stack(losses).sum()

    def _class_loss(self, descriptors: Tensor, targets: Tensor) -> Tensor:
        """Return the cross-entropy of the taught classes, plus the distance to them."""
        cosines: Tensor = self._by_photos(descriptors)
        distances = (targets * (1 - cosines)).sum(1)
        return cross_entropy(BACKBONE_LOGIT_SCALE * cosines, targets) + CLASS_PULL_WEIGHT * distances.mean()

    def _name_loss(self, feature: Tensor, targets: Tensor) -> Tensor:
        """Return the cross-entropy of the kinds, with both sides weighted by how often each kind is photographed.

        Without that, SGD learns to name only the kinds that it sees. This is logit adjustment (Menon et al.,
        "Long-tail learning via logit adjustment", ICLR 2021).
        """
        scores = self._by_names(feature) + self._kind_prior.log()
        return cross_entropy(scores, normalize(targets * self._kind_prior, p=1))

    def lr_scale(self, parameter_name: str) -> float:
        return backbone_lr_scale(parameter_name, labelled_photos=len(self._train_set.descriptors))

    def _load_sample(self, sample_index: int) -> Arrays:
        train_set = self._train_set
        row, rng = train_set.draw(sample_index)
        photo = train_set.photos[row]
        if rng.random() < P_AUGMENT:
            view = augment(photo.load(), rng, train_set.config.bag_probability)
            activations = self._pretrained.graph.activations(view)
        elif isinstance(photo, ProductPhoto):
            activations = self._pretrained.cache.one_view(photo, train_set.choose_fixed_view(rng))
        else:
            activations = self._pretrained.cache.one_view(photo)
        return activations | train_set.targets_of(row)


class ClassifierTask:
    """Trains only the classes' directions, on the descriptors of the fixed views."""

    def __init__(self, train_set: TrainSet) -> None:
        self.network = CosineClassifier(train_set.classifier)
        self._train_set = train_set

    def load_batch(self, sample_indices: Sequence[int]) -> Arrays:
        return collate(map(self._load_sample, sample_indices))

    def loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(CLASSIFIER_LOGIT_SCALE * outputs, batch["classes"])

    def lr_scale(self, parameter_name: str) -> float:
        return 1

    def mean_shifts(self) -> Floats:
        """Return how far each class's mean must move for a fitted classifier to have the trained directions."""
        train_set = self._train_set
        lda = train_set.classifier.lda
        turns = self.network.turns.detach().cpu().numpy()
        classes = train_set.targets["classes"].argmax(1)
        means = np.stack([train_set.descriptors[classes == row].mean((0, 1)) for row in range(len(turns))])
        lengths = np.linalg.norm((means - lda.centre) @ lda.whitening.T, axis=1, keepdims=True)
        return np.linalg.solve(lda.whitening, (turns * lengths).T).T.astype(np.float32)

    def _load_sample(self, sample_index: int) -> Arrays:
        train_set = self._train_set
        row, rng = train_set.draw(sample_index)
        return {"inputs": train_set.descriptors[row, train_set.choose_fixed_view(rng)]} | train_set.targets_of(row)


def backbone_lr_scale(parameter_name: str, labelled_photos: int) -> float:
    """Return the factor by which the learning rate of a parameter of `LastStages` differs from the config's."""
    part, index, _ = parameter_name.split(".", 2)
    if part == "stem":
        return STAGE_LR_DECAY**STAGES
    if part == "stages":
        return STAGE_LR_DECAY ** (STAGES - 1 - int(index))
    if index == Branch.PHOTOS:
        return min(max(1, labelled_photos / PHOTOS_PER_LR_SCALE), MAX_LR_SCALE)
    return 1


def create_task(train_set: TrainSet, pretrained: PretrainedContext, env: DistributedEnv) -> Task:
    """Return the task that trains the layers which the config names."""
    if train_set.config.layers.stages:
        return BackboneTask(train_set, pretrained, env)
    return ClassifierTask(train_set)


def _descriptor(feature: Tensor, mid_features: Tensor) -> Tensor:
    """Compute the descriptor of `models.classifier` without rounding it, so that it has a gradient."""
    clamped = mid_features.clamp(-MID_FEATURE_LIMIT, MID_FEATURE_LIMIT)
    return DESCRIPTOR_SCALE * torch.cat([normalize(feature), normalize(clamped)], 1)
