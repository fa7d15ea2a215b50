"""What can be put on the demo's platter, and what the camera then sees: a drawing on steel, or the user's photo."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

from hardware.cameras.source import Pixels
from kiosk.catalog.pictures import DRAWINGS
from kiosk.demo.scene import platter_with
from models.backbone.preprocess import decode_photo, read_photo_file

PRICE_LIST = Path(__file__).with_name("products.csv")


@dataclass(frozen=True, kw_only=True)
class Goods:
    """One load that can be put on the platter."""

    name: str
    code: str | None  # None for a photo of an unknown product
    pictures: tuple[Path, ...]  # a drawing, or photos
    grams: int = 600
    pieces: int = 1
    mixed_with: Path | None = None  # a drawing of other goods

    @property
    def is_drawn(self) -> bool:
        return self.pictures[0].suffix == ".svg"

    def scene(self, rng: random.Random) -> Pixels:
        """Return a picture of the platter with these goods on it."""
        picture = rng.choice(self.pictures)
        if picture.suffix == ".svg":
            return platter_with(picture, self.pieces, rng, self.mixed_with)
        return decode_photo(read_photo_file(picture))


MIXED_GOODS = Goods(
    name="Apple and carrot",
    code=None,
    pictures=(DRAWINGS / "apple.svg",),
    grams=380,
    pieces=2,
    mixed_with=DRAWINGS / "carrot.svg",
)


def drawn_goods() -> list[Goods]:
    """Return a load of each product in the demo's price list."""
    with PRICE_LIST.open(encoding="utf-8") as file:
        return [
            Goods(
                name=f"{row['name']} {row['second name']}",
                code=row["code"],
                pictures=(DRAWINGS / f"{row['drawing']}.svg",),
                grams=int(row["grams a piece"]) * int(row["pieces"]),
                pieces=int(row["pieces"]),
            )
            for row in csv.DictReader(file)
        ]
