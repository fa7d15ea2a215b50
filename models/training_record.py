"""What a trained version's manifest says of its training, and the counting of the metrics in it.

The fields' names are the manifest's keys, so they must not change. Metrics are shares from 0 to 1.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MIXED_HEAD_FILE = "mixed.onnx"
HASHING_HEAD_FILE = "hashing.onnx"
INGREDIENT_HEAD_FILE = "ingredients.onnx"
HEAD_FILES = (MIXED_HEAD_FILE, HASHING_HEAD_FILE, INGREDIENT_HEAD_FILE)

PhotoId = Annotated[str, Field(pattern="^[0-9a-f]+$")]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Metrics(_Frozen):
    """Accuracy on labelled photos. Precision and recall are of the first tile, and are means over the classes."""

    top1: float
    top4: float
    precision: float
    recall: float


@dataclass
class MetricCounter:
    """Counts a recogniser's results on labelled photos. A class is whatever the caller names, such as a product."""

    photos: Counter[str] = field(default_factory=Counter)  # that show each class
    predicted: Counter[str] = field(default_factory=Counter)  # how often each class came first, rightly or not
    top1_hits: Counter[str] = field(default_factory=Counter)
    top4_hits: Counter[str] = field(default_factory=Counter)

    def add(self, truth: str, tiles: Sequence[str]) -> None:
        """Count a photo of the class `truth`, for which the classes in `tiles` were offered."""
        self.photos[truth] += 1
        if tiles:
            self.predicted[tiles[0]] += 1
            if tiles[0] == truth:
                self.top1_hits[truth] += 1
        if truth in tiles:
            self.top4_hits[truth] += 1

    def precision(self, name: str) -> float:
        return self.top1_hits[name] / max(1, self.predicted[name])

    def recall(self, name: str) -> float:
        return self.top1_hits[name] / self.photos[name]

    def top4(self, name: str) -> float:
        return self.top4_hits[name] / self.photos[name]

    def metrics(self) -> Metrics:
        return Metrics(
            top1=self.top1_hits.total() / self.photos.total(),
            top4=self.top4_hits.total() / self.photos.total(),
            precision=fmean(self.precision(name) for name in self.photos),
            recall=fmean(self.recall(name) for name in self.photos),
        )


class GateCheck(StrEnum):
    """A further set of test pictures. Its figure is how often the first suggestion is of the right kind."""

    BAGGED = "bagged"  # the held-out photos, drawn into a bag
    WITHOUT_PHOTOS = "without_photos"  # photos of kinds that SGD did not see, known by their names alone
    UNLABELLED = "unlabelled"  # held-out photos of sales, for which both networks together say what is right


class CurvePoint(Metrics):
    """The metrics on the held-out photos after some iterations of SGD."""

    iteration: int
    loss: float | None  # on the training views since the point before
    checks: dict[GateCheck, float] = {}


class ProductLabel(_Frozen):
    """A product as it was at the training. Its name and kind show whether another store's code means the same."""

    code: str
    name: str
    kind: str | None


# The gate, which decides whether a trained version may go live


class ProductScore(_Frozen):
    """How the new version and the live one did on the held-out photos of one appearance."""

    held_out: int
    precision: float
    recall: float
    top4: float
    live_recall: float
    live_top4: float


class ProductResult(_Frozen):
    """One appearance's products, number of photos and score."""

    codes: tuple[str, ...]
    photos: int
    score: ProductScore | None  # None if no photo could be held out


class Confusion(_Frozen):
    """Held-out photos of one product that the new version took for another."""

    product: str
    taken_for: str
    photos: tuple[PhotoId, ...]
    other_photos: tuple[PhotoId, ...]  # a few photos of the product that it was taken for


class GateFailure(StrEnum):
    """A reason why a trained version does not go live by itself."""

    LOWER_TOP1 = "lower_top1"
    PRODUCT_FELL = "product_fell"
    RANDOM_LABELS = "random_labels"
    WORSE_IN_BAGS = "worse_in_bags"
    WORSE_WITHOUT_PHOTOS = "worse_without_photos"
    WORSE_ON_UNLABELLED = "worse_on_unlabelled"


class Comparison(_Frozen):
    """A share of some test pictures, before and after the training."""

    photos: int
    before: float
    after: float


class GateResult(_Frozen):
    """The comparison of the live recogniser with the new one, on the same held-out photos."""

    compared_with: str  # the name of the version that was live
    held_out: int
    live: Metrics
    trained: Metrics
    products: tuple[ProductResult, ...]
    confusions: tuple[Confusion, ...]
    objections: dict[GateFailure, tuple[str, ...]]  # each with its products or folders; empty if the version passed
    checks: dict[GateCheck, Comparison] = {}
    answered_alone: Comparison | None = None  # the share of the held-out photos that need no second network

    @property
    def has_labels(self) -> bool:
        """Whether the held-out photos are labelled. If not, the metrics are of kinds, as both networks see them."""
        return any(product.score for product in self.products)

    @property
    def passed(self) -> bool:
        """Whether the version may go live without being forced."""
        return not self.objections


# The heads


class LabelGroup(_Frozen):
    """One label of the multi-label heads: a kind with its varieties, or a product of no kind."""

    name: str
    codes: tuple[str, ...]


class MultiLabelHeadsRecord(_Frozen):
    """The training of the mixed-platter head and the photo-search head, which share their labels."""

    labels: tuple[LabelGroup, ...]
    warns_above: float  # the probability of a second label at which a platter counts as mixed
    mixtures: dict[PhotoId, tuple[str, ...]]  # the real photos of several products that the heads learned from
    mixed_figures: dict[str, float]
    search_figures: dict[str, float]


class IngredientHeadRecord(_Frozen):
    """The training of the ingredient head."""

    dishes: tuple[tuple[str, ...], ...]  # the product codes of each dish
    ingredients: tuple[str, ...]
    weight: float  # of the head's logits in the ranking; 0 if they did not help on the held-out photos
    figures: dict[str, float]
    visible: tuple[tuple[str, ...], ...] = ()  # for each dish, the ingredients that most of its photos show


class HeadsRecord(_Frozen):
    """The heads that a version has."""

    things: MultiLabelHeadsRecord | None = None  # the mixed-platter head and the photo-search head
    dishes: IngredientHeadRecord | None = None  # the ingredient head

    @property
    def files(self) -> list[str]:
        """The names of the heads' graphs."""
        files = []
        if self.things:
            files += [MIXED_HEAD_FILE, HASHING_HEAD_FILE]
        if self.dishes:
            files.append(INGREDIENT_HEAD_FILE)
        return files


class TrainingRecord(_Frozen):
    """Everything that a version's manifest keeps about its training."""

    time: datetime
    recipe: dict[str, str | int | float]  # the training's configuration
    device: str
    fingerprint: str  # of the photos, their labels and their split
    descriptors: int  # the FEATURE_VERSION of the stored descriptors
    labels: tuple[ProductLabel, ...]
    curve: tuple[CurvePoint, ...]
    iteration: int  # of the checkpoint that was kept
    similarity_offset: float = 0  # for its `Classifier`
    agreement: dict[str, float]  # the cosine between the features of two forms of the network, such as fp32 and int8
    verdict: GateResult
    heads: HeadsRecord
