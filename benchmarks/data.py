"""The photo sets that the benchmarks run on. None of them is part of the project."""

import csv
from collections.abc import Iterator
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.harness import data_parser, describe_machine, median_and_p95  # noqa: F401
from kiosk.catalog.kinds.table import all_kinds
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from models.classifier.descriptors import VIEWS_PER_PHOTO, Descriptors

# The `bags` photos are labelled by fruit. Sales of them are keyed as these products.
BAG_PRODUCTS = {"apple": "Golden-Delicious", "banana": "Banana", "orange": "Orange"}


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


def many_products(count: int) -> list[Product]:
    """Each with an appearance of its own."""
    names = cycle(kind.names["en"][0] for kind in all_kinds().values())
    return products_named([f"{name} No. {number}" for number, name in zip(range(count), names, strict=False)])


def synthetic_photos(products: list[Product], count: int) -> Iterator[tuple[str, Descriptors]]:
    """Random descriptors, for timing stores with more photos than there are to be had."""
    random = np.random.default_rng(0)
    looks = random.integers(-12, 13, (len(products), 1536), np.int8)
    for number in range(count):
        which = number % len(products)
        yield products[which].code, looks[which] + random.integers(-9, 10, (VIEWS_PER_PHOTO, 1536), np.int8)
