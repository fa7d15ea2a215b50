"""What a trained version's manifest says of its training. Shares run from 0 to 1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from statistics import fmean
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MIXED_HEAD_FILE, HASHING_HEAD_FILE, INGREDIENT_HEAD_FILE = HEAD_FILES = "mixed.onnx", "hashing.onnx", "ingredients.onnx"

PhotoId = Annotated[str, Field(pattern="^[0-9a-f]+$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class ProductLabel(_Part):
    code: str
    name: str
    kind: str | None


class Metrics(_Part):
    """Precision and recall are of the first tile, and means over the products."""

    top1: float
    top4: float
    precision: float
    recall: float


class CurvePoint(Metrics):
    iteration: int
    loss: float | None  # on the training views since the point before


class ProductScore(_Part):
    held_out: int
    precision: float
    recall: float
    top4: float
    live_recall: float
    live_top4: float


class ProductResult(_Part):
    codes: tuple[str, ...]  # one appearance
    photos: int
    score: ProductScore | None  # None where no photo could be held out


class Confusion(_Part):
    product: str
    taken_for: str
    photos: tuple[PhotoId, ...]
    other_photos: tuple[PhotoId, ...]  # a few of what it was taken for


class GateFailure(StrEnum):
    LOWER_TOP1 = "lower_top1"
    PRODUCT_FELL = "product_fell"
    RANDOM_LABELS = "random_labels"


class GateResult(_Part):
    """The live recogniser and the new one, on the same held-out photos."""

    compared_with: str
    held_out: int
    live: Metrics
    trained: Metrics
    products: tuple[ProductResult, ...]
    confusions: tuple[Confusion, ...]
    objections: dict[GateFailure, tuple[str, ...]]  # with the products or folders that each is about


class LabelGroup(_Part):
    """A kind with its varieties, or a product of no kind."""

    name: str
    codes: tuple[str, ...]


class MultiLabelHeadsRecord(_Part):
    """The mixed-platter head and the photo-search head, which share their labels."""

    labels: tuple[LabelGroup, ...]
    warns_above: float  # the second thing's probability
    mixtures: dict[PhotoId, tuple[str, ...]]  # the real photos of several products that they learned from
    mixed_figures: dict[str, float]
    search_figures: dict[str, float]


class IngredientHeadRecord(_Part):
    dishes: tuple[tuple[str, ...], ...]  # each one's products
    ingredients: tuple[str, ...]
    weight: float  # of its say in the ranking; 0 where that did not help on the held-out photos
    figures: dict[str, float]


class HeadsRecord(_Part):
    things: MultiLabelHeadsRecord | None = None
    dishes: IngredientHeadRecord | None = None

    @property
    def files(self) -> list[str]:
        return [MIXED_HEAD_FILE, HASHING_HEAD_FILE] * bool(self.things) + [INGREDIENT_HEAD_FILE] * bool(self.dishes)


class TrainingRecord(_Part):
    time: datetime
    recipe: dict[str, str | int | float]
    device: str
    fingerprint: str  # of the photos, their labels and their split
    descriptors: int  # moments.RECIPE
    labels: tuple[ProductLabel, ...]
    curve: tuple[CurvePoint, ...]
    iteration: int  # the one that was kept
    agreement: dict[str, float]  # the cosine between the features of two forms of the network
    verdict: GateResult
    heads: HeadsRecord


# JOINED from models/measures.py:
# How well a recogniser did on labelled photos.


@dataclass
class MetricCounter:
    """A class is whatever the caller names: a product, or an appearance."""

    photos: Counter[str] = field(default_factory=Counter)
    guessed: Counter[str] = field(default_factory=Counter)
    top1_hits: Counter[str] = field(default_factory=Counter)
    top4_hits: Counter[str] = field(default_factory=Counter)

    def add(self, truth: str, tiles: Sequence[str]) -> None:
        self.photos[truth] += 1
        self.guessed.update(tiles[:1])
        self.top1_hits[truth] += truth in tiles[:1]
        self.top4_hits[truth] += truth in tiles

    def precision(self, name: str) -> float:
        return self.top1_hits[name] / max(1, self.guessed[name])

    def recall(self, name: str) -> float:
        return self.top1_hits[name] / self.photos[name]

    def top4(self, name: str) -> float:
        return self.top4_hits[name] / self.photos[name]

    def metrics(self) -> Metrics:
        return Metrics(
            top1=self.top1_hits.total() / self.photos.total(),
            top4=self.top4_hits.total() / self.photos.total(),
            precision=fmean(map(self.precision, self.photos)),
            recall=fmean(map(self.recall, self.photos)),
        )
