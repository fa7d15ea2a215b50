"""Moved to testkit/."""

from testkit.paths import ROOT, SHARED
from testkit.photos import add_example, save_scenes, scan, scene
from testkit.products import (
    APPLE,
    AVOCADO,
    BANANA,
    CARROT,
    ORGANIC_BANANA,
    PRODUCTS,
    RULES,
    TOMATO,
    TRUFFLE,
    barcodes,
    product,
    setting,
    stock,
)
from testkit.sales import ledger_rows, reviewed, sale_of, sell, trade

__all__ = [
    "APPLE",
    "AVOCADO",
    "BANANA",
    "CARROT",
    "ORGANIC_BANANA",
    "PRODUCTS",
    "ROOT",
    "RULES",
    "SHARED",
    "TOMATO",
    "TRUFFLE",
    "add_example",
    "barcodes",
    "ledger_rows",
    "product",
    "reviewed",
    "sale_of",
    "save_scenes",
    "scan",
    "scene",
    "sell",
    "setting",
    "stock",
    "trade",
]
