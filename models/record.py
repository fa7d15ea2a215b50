"""What a trained version's manifest says of its training. Shares run from 0 to 1."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MIXED, HASHING, INGREDIENTS = HEAD_FILES = "mixed.onnx", "hashing.onnx", "ingredients.onnx"

PhotoId = Annotated[str, Field(pattern="^[0-9a-f]+$")]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Label(_Part):
    code: str
    name: str
    kind: str | None


class Figures(_Part):
    """Precision and recall are of the first tile, and means over the products."""

    top1: float
    top4: float
    precision: float
    recall: float


class Point(Figures):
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


class Objection(StrEnum):
    LOWER_TOP1 = "lower_top1"
    PRODUCT_FELL = "product_fell"
    RANDOM_LABELS = "random_labels"


class Verdict(_Part):
    """The live recogniser and the new one, on the same held-out photos."""

    compared_with: str
    held_out: int
    live: Figures
    trained: Figures
    products: tuple[ProductResult, ...]
    confusions: tuple[Confusion, ...]
    objections: dict[Objection, tuple[str, ...]]  # with the products or folders that each is about


class Thing(_Part):
    """A kind with its varieties, or a product of no kind."""

    name: str
    codes: tuple[str, ...]


class ThingHeads(_Part):
    """The mixed-platter head and the photo-search head, which share their labels."""

    labels: tuple[Thing, ...]
    warns_above: float  # the second thing's probability
    mixtures: dict[PhotoId, tuple[str, ...]]  # the real photos of several products that they learned from
    mixed_figures: dict[str, float]
    search_figures: dict[str, float]


class DishHead(_Part):
    dishes: tuple[tuple[str, ...], ...]  # each one's products
    ingredients: tuple[str, ...]
    weight: float  # of its say in the ranking; 0 where that did not help on the held-out photos
    figures: dict[str, float]


class Heads(_Part):
    things: ThingHeads | None = None
    dishes: DishHead | None = None

    @property
    def files(self) -> list[str]:
        return [MIXED, HASHING] * bool(self.things) + [INGREDIENTS] * bool(self.dishes)


class Record(_Part):
    time: datetime
    recipe: dict[str, str | int | float]
    device: str
    fingerprint: str  # of the photos, their labels and their split
    descriptors: int  # moments.RECIPE
    labels: tuple[Label, ...]
    curve: tuple[Point, ...]
    iteration: int  # the one that was kept
    agreement: dict[str, float]  # the cosine between the features of two forms of the network
    verdict: Verdict
    heads: Heads
