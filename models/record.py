"""What a trained version's manifest says of its training. Shares run from 0 to 1."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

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


class Record(_Part):
    time: datetime
    recipe: dict[str, str | int | float]
    device: str
    fingerprint: str  # of the photos, their labels and their split
    descriptors: int  # moments.RECIPE
    labels: tuple[Label, ...]
    curve: tuple[Point, ...]
    iteration: int  # the one that was kept
    agreement: dict[str, float]  # the least cosine between the features of two forms of the network
    verdict: Verdict
