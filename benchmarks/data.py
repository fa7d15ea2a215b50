"""The photo sets that the benchmarks run on. None of them is part of the project."""

import argparse
import csv
import platform
import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

import numpy as np

from kiosk.catalog.kinds import all_kinds
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from models.backbone.session import CORES
from models.classifier.moments import Descriptors
from models.classifier.views import VIEWS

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


def many_products(count: int) -> list[Product]:
    """Each with an appearance of its own."""
    names = cycle(kind.names["en"][0] for kind in all_kinds().values())
    return products_named([f"{name} No. {number}" for number, name in zip(range(count), names, strict=False)])


def made_up_photos(products: list[Product], count: int) -> Iterator[tuple[str, Descriptors]]:
    """Random descriptors, for timing stores with more photos than there are to be had."""
    random = np.random.default_rng(0)
    looks = random.integers(-12, 13, (len(products), 1536), np.int8)
    for number in range(count):
        which = number % len(products)
        yield products[which].code, looks[which] + random.integers(-9, 10, (VIEWS, 1536), np.int8)


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    processor = re.search(r"model name\s*: (.*)", info)
    vnni = "with" if "vnni" in info else "without"
    return f"{CORES} cores of {processor[1] if processor else platform.machine()}, {vnni} VNNI"


def median_and_p95(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):.0f} / {1000 * quantiles(seconds, n=20)[-1]:.0f} ms"
