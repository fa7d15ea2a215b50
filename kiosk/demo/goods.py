"""What can be put on the demo's platter: its drawings, or the user's photos."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

from hardware.cameras.source import Pixels
from kiosk.catalog.pictures import DRAWINGS
from kiosk.demo.scene import platter_with
from models.backbone.preprocess import decode_photo, read_photo_file

PRICE_LIST = Path(__file__).with_name("products.csv")


@dataclass(frozen=True)
class Goods:
    name: str
    code: str | None  # None for a photo of who knows what
    pictures: tuple[Path, ...]  # a drawing, or photos
    grams: int = 600
    pieces: int = 1
    beside: Path | None = None  # a drawing of other goods

    def scene(self, chance: random.Random) -> Pixels:
        picture = chance.choice(self.pictures)
        if picture.suffix == ".svg":
            return platter_with(picture, self.pieces, chance, self.beside)
        return decode_photo(read_photo_file(picture))


MIXED_GOODS = Goods("Apple and carrot", None, (DRAWINGS / "apple.svg",), 380, 2, DRAWINGS / "carrot.svg")


def drawn_goods() -> list[Goods]:
    with PRICE_LIST.open(encoding="utf-8") as file:
        return [
            Goods(
                f"{row['name']} {row['second name']}",
                row["code"],
                (DRAWINGS / f"{row['drawing']}.svg",),
                int(row["grams a piece"]) * int(row["pieces"]),
                int(row["pieces"]),
            )
            for row in csv.DictReader(file)
        ]
