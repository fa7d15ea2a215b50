"""Turns a sale's barcode digits into symbols. A symbol is an array of modules, in which True is white."""

import math
from dataclasses import dataclass

import numpy as np
import zxingcpp
from numpy.typing import NDArray
from zxingcpp import BarcodeFormat

from kiosk.selling.barcodes import GtinBarcode
from kiosk.selling.pricing import Quote

Modules = NDArray[np.bool_]

_FORMAT_BY_LENGTH = {8: BarcodeFormat.EAN8, 12: BarcodeFormat.UPCA, 13: BarcodeFormat.EAN13, 18: BarcodeFormat.Code128}
_GTIN_ELEMENT_LENGTH = len("(01)") + 14

# Heights, in modules.
EAN_HEIGHT = 74  # GS1 allows 0.25 mm modules on thermal printers if an EAN's bars are 18.3 mm high
CODE_128_HEIGHT = 44
MIN_BAR_HEIGHT = 28
DATABAR_ROW_HEIGHT = 34
DATABAR_SEPARATOR_HEIGHT = 3  # the three lines between two rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Bars:
    """A linear barcode, or a stack of them. All sizes are in modules."""

    modules: Modules  # one row for a barcode that is not stacked
    quiet_left: int
    quiet_right: int
    caption: str
    full_height: int
    min_height: int

    @property
    def width(self) -> int:
        """The width, with the quiet zones."""
        return self.quiet_left + int(self.modules.shape[1]) + self.quiet_right

    def fit_to_height(self, height: int) -> Modules:
        """Return the modules, no higher than `height`. Bars get shorter, but the lines between stacked rows do not."""
        whole_height = len(self.modules)
        if whole_height == 1:
            return self.modules.repeat(height, axis=0)
        pitch = DATABAR_ROW_HEIGHT + DATABAR_SEPARATOR_HEIGHT
        row_count = (whole_height + DATABAR_SEPARATOR_HEIGHT) // pitch
        cut_per_row = math.ceil((whole_height - height) / row_count)
        return self.modules[np.arange(whole_height) % pitch >= cut_per_row]


def make_symbols(quote: Quote, gtin_barcode: GtinBarcode) -> tuple[Bars | None, Modules | None]:
    """Return a sale's bars and its DataMatrix. It has one of them, or both."""
    if quote.gs1 and gtin_barcode == "databar":
        return _make_databar(quote.gs1), None
    matrix = None
    if quote.gs1:
        # Without these options it would not be GS1's DataMatrix.
        matrix = _encode(quote.gs1, BarcodeFormat.DataMatrix, gs1=True, force_square=True)
    if quote.barcode == quote.gs1:
        return None, matrix
    return _make_bars(quote.barcode), matrix


def _make_bars(digits: str) -> Bars:
    symbology = _FORMAT_BY_LENGTH[len(digits)]
    is_code_128 = symbology == BarcodeFormat.Code128
    return Bars(
        modules=_encode(digits, symbology)[:1],
        quiet_left=10 if is_code_128 else 11,
        quiet_right=10 if is_code_128 else 9,
        caption=digits,
        full_height=CODE_128_HEIGHT if is_code_128 else EAN_HEIGHT,
        min_height=MIN_BAR_HEIGHT,
    )


def _make_databar(elements: str) -> Bars:
    # Three pairs of segments a row fit a 40 mm label. In one row it would be 62 mm wide.
    modules = _encode(elements, BarcodeFormat.DataBarExpStk, columns=3)
    return Bars(
        modules=modules,
        quiet_left=2,
        quiet_right=2,
        caption=elements[:_GTIN_ELEMENT_LENGTH],
        full_height=len(modules),
        min_height=len(modules) // 2,
    )


def _encode(content: str, symbology: BarcodeFormat, **options: object) -> Modules:
    symbol = zxingcpp.create_barcode(content, symbology, **options)
    return np.asarray(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False)) > 0
