"""The photo sets that the benchmarks run on. None of them is part of the project."""

import argparse
import csv
from decimal import Decimal
from pathlib import Path

from kiosk.selling.product import Product
from kiosk.selling.units import Per

# The `bags` photos are labelled by fruit. Sales of them are keyed as these products.
BAG_PRODUCTS = {"apple": "Golden-Delicious", "banana": "Banana", "orange": "Orange"}


def data_argument(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds grocery/, and perhaps bags/ and plate/")
    return parser


def grocery_classes(data: Path) -> list[dict[str, str]]:
    """Each with its name, coarse name, and whether it is produce."""
    with (data / "grocery" / "classes.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def products_named(names: list[str]) -> list[Product]:
    """With unequal prices, from 0.99 to 6.98 a kilogram."""
    return [
        Product(str(number), name, Decimal(99 + number * 337 % 600).scaleb(-2), Per.KG)
        for number, name in enumerate(names, 1)
    ]
