"""What can be put on the demo's platter, and what the camera then sees: a drawing on steel, or the user's photo."""

import csv
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image, ImageFilter

from hardware.cameras.source import Pixels
from kiosk.catalog.appearances import DRAWINGS
from kiosk.screens.widgets.images import rgba_pixels
from models.images import load_photo

PRICE_LIST = Path(__file__).with_name("products.csv")

SCENE_WIDTH = 560
SCENE_HEIGHT = 480
# By the number of pieces: the size of a piece, and the centre of each.
_ARRANGEMENTS = {
    1: (410, [(280, 240)]),
    2: (300, [(170, 200), (390, 285)]),
    3: (235, [(165, 150), (400, 165), (275, 345)]),
}


@dataclass(frozen=True, kw_only=True)
class DemoGoods:
    """One load that can be put on the platter."""

    name: str
    code: str | None  # None for a photo of an unknown product
    pictures: tuple[Path, ...]  # a drawing, or photos
    grams: int = 600
    pieces: int = 1
    mixed_with: Path | None = None  # a drawing of other goods

    @classmethod
    def from_photo(cls, photo: Path) -> Self:
        """Return the goods in one photo, whose product is not known."""
        return cls(name=photo.name, code=None, pictures=(photo,))

    @property
    def is_drawn(self) -> bool:
        return self.pictures[0].suffix == ".svg"

    def scene(self, rng: random.Random) -> Pixels:
        """Return a picture of the platter with these goods on it."""
        picture = rng.choice(self.pictures)
        if picture.suffix == ".svg":
            return draw_platter(picture, self.pieces, rng, self.mixed_with)
        return load_photo(picture)


MIXED_GOODS = DemoGoods(
    name="Apple and carrot",
    code=None,
    pictures=(DRAWINGS / "apple.svg",),
    grams=380,
    pieces=2,
    mixed_with=DRAWINGS / "carrot.svg",
)


def load_drawn_goods() -> list[DemoGoods]:
    """Return a load of each product in the demo's price list."""
    with PRICE_LIST.open(encoding="utf-8") as file:
        return [
            DemoGoods(
                name=f"{row['name']} {row['second name']}",
                code=row["code"],
                pictures=(DRAWINGS / f"{row['drawing']}.svg",),
                grams=int(row["grams a piece"]) * int(row["pieces"]),
                pieces=int(row["pieces"]),
            )
            for row in csv.DictReader(file)
        ]


@cache
def empty_platter() -> Pixels:
    """Return a picture of brushed steel."""
    y, x = np.mgrid[:SCENE_HEIGHT, :SCENE_WIDTH]
    sheen = 188 + 26 * np.cos((x / SCENE_WIDTH - 0.35) * 3.4) - 12 * y / SCENE_HEIGHT
    brushing = np.random.default_rng(0).normal(0, 1.4, (SCENE_HEIGHT, 1))
    blue_tint = [-2, 0, 3]
    return np.asarray((sheen + brushing)[..., None] + blue_tint, np.uint8)


def draw_platter(drawing: Path, pieces: int, rng: random.Random, other: Path | None = None) -> Pixels:
    """Return the platter with one to three pieces of a drawing on it. With `other`, the last piece is that drawing."""
    scene = Image.fromarray(empty_platter())
    size, centres = _ARRANGEMENTS[pieces]
    drawings = [drawing] * pieces
    if other:
        drawings[-1] = other
    for file, (x, y) in zip(drawings, centres, strict=True):
        piece = Image.fromarray(rgba_pixels(file, round(size * rng.uniform(0.9, 1))))
        piece = piece.rotate(rng.uniform(-30, 30), Image.Resampling.BICUBIC, expand=True)
        left = x - piece.width // 2 + rng.randint(-12, 12)
        top = y - piece.height // 2 + rng.randint(-12, 12)
        shadow = Image.new("L", scene.size)
        shadow.paste(90, (left + 7, top + 10), piece)
        scene.paste((30, 30, 35), mask=shadow.filter(ImageFilter.GaussianBlur(8)))
        scene.paste(piece, (left, top), piece)
    return np.asarray(scene)
