"""Products and photos for the benchmarks: made up, or read from the photo sets, which are not part of the project."""

import csv
from collections.abc import Iterator
from decimal import Decimal
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from kiosk.catalog.kinds.table import all_kinds
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from models.classifier.descriptors import DESCRIPTOR_LENGTH, VIEWS_PER_PHOTO, Descriptors

# The `bags` photos are labelled by fruit. Sales of them are keyed as these products.
BAG_PRODUCTS = {"apple": "Golden-Delicious", "banana": "Banana", "orange": "Orange"}


def grocery_classes(data: Path) -> list[dict[str, str]]:
    """Return each class of the `grocery` set, with its `name`, its `coarse` name, and whether it is `produce`."""
    with (data / "grocery" / "classes.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def plu_names(data: Path) -> list[str]:
    """Return the names in the IFPS list of PLU codes, which lies beside the photo sets."""
    with (data.parent / "catalogs/ifps-plu-names.csv").open(encoding="utf-8") as file:
        return [row["Name"] for row in csv.DictReader(file) if "Retailer" not in row["Name"]]


def products_named(names: list[str]) -> list[Product]:
    """Return products with codes from 1, and with scattered prices from 0.99 to 6.98 a kilogram."""
    products = []
    for number, name in enumerate(names, 1):
        cents = 99 + number * 337 % 600
        products.append(Product(str(number), name, Decimal(cents).scaleb(-2), Per.KG))
    return products


def many_products(count: int) -> list[Product]:
    """Return products of all kinds, each with an appearance of its own."""
    kind_names = cycle(kind.names["en"][0] for kind in all_kinds().values())
    return products_named([f"{name} No. {number}" for number, name in enumerate(islice(kind_names, count))])


def synthetic_photos(products: list[Product], count: int) -> Iterator[tuple[str, Descriptors]]:
    """Yield product codes with random descriptors, for timing stores with more photos than there are to be had."""
    rng = np.random.default_rng(0)
    means = rng.integers(-12, 13, (len(products), DESCRIPTOR_LENGTH), np.int8)
    for product, mean in islice(cycle(zip(products, means, strict=True)), count):
        yield product.code, mean + rng.integers(-9, 10, (VIEWS_PER_PHOTO, DESCRIPTOR_LENGTH), np.int8)
