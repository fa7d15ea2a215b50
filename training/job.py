"""What a training is given."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from models.backbone.preprocess import Pixels, decode_photo
from models.classifier.fit import Appearance
from models.classifier.moments import Descriptors
from models.recogniser import Recogniser
from models.record import Label, Thing


class NothingHeldOut(Exception):
    """No product has photos to spare, so a result could not be judged."""


@dataclass(frozen=True)
class Shot:
    id: str
    file: Path  # it stays there until the training ends

    def pixels(self) -> Pixels:
        return decode_photo(self.file.read_bytes())


@dataclass(frozen=True)
class Mixture(Shot):
    products: tuple[str, ...]


@dataclass(frozen=True)
class Photo(Shot):
    product: str
    batch: str  # shared by the photos of one teaching or weighing; empty if not known
    source: str  # the folder that it was labelled in; empty for the store's own


@dataclass(frozen=True)
class Job:
    photos: Sequence[Photo]
    appearances: Sequence[Appearance]  # all that the recogniser ranks, with photos or without
    labels: Sequence[Label]  # of the products that have photos
    produce_rows: Sequence[int]
    live_without: Callable[[Collection[str]], Recogniser]  # the live one, had these photos never been taught
    live_trained_on: Collection[str]  # photos that the live network has learned, and would know if they were held out
    known_views: Callable[[], Mapping[str, Descriptors]]  # by the pretrained network, of some of the photos
    things: Sequence[Thing] = ()
    mixtures: Sequence[Mixture] = ()
    recipes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each product's ingredients

    def ingredients_of(self, products: Sequence[str]) -> Sequence[str]:
        return next((self.recipes[code] for code in products if code in self.recipes), ())

    @cached_property
    def appearance_of(self) -> dict[str, Appearance]:
        return {code: each for each in self.appearances for code in each.products}

    def class_of(self, product: str) -> str:
        """Products that look the same are one class, which goes by the first one's code."""
        return self.appearance_of[product].products[0]


@dataclass(frozen=True)
class Split:
    trained: Sequence[Photo]
    held_out: Sequence[Photo]
    groups: Mapping[str, int]  # of each photo

    @cached_property
    def fingerprint(self) -> str:
        sides = [[(photo.id, photo.product) for photo in side] for side in (self.trained, self.held_out)]
        return hashlib.sha256(repr(sides).encode()).hexdigest()
