"""Barcodes as modules: which symbols a sale gets, and the white that each needs around it."""

from dataclasses import dataclass

import numpy as np
import zxingcpp
from numpy.typing import NDArray

from kiosk.selling.barcodes import GtinBarcode
from kiosk.selling.pricing import Quote

_FORMAT = zxingcpp.BarcodeFormat
# By the number of digits: the symbology, and its quiet zones to the left and right in modules.
_BY_LENGTH = {
    8: (_FORMAT.EAN8, 11, 9),
    12: (_FORMAT.UPCA, 11, 9),
    13: (_FORMAT.EAN13, 11, 9),
    18: (_FORMAT.Code128, 10, 10),
}
DATABAR_ROW = 34  # modules high; the three lines between two rows are one module each


@dataclass(frozen=True, eq=False)
class Bars:
    modules: NDArray[np.bool_]  # True is white; one row for plain bars
    quiet: tuple[int, int]
    caption: str
    full_height: int  # in modules
    least_height: int

    @property
    def width(self) -> int:
        return int(self.modules.shape[1]) + sum(self.quiet)

    def rows(self, height: int) -> NDArray[np.bool_]:
        """No higher than `height` modules. Bars get shorter; the lines between stacked rows do not."""
        if len(self.modules) == 1:
            return self.modules.repeat(height, axis=0)
        stacked = (len(self.modules) + 3) // (DATABAR_ROW + 3)
        cut = -((height - len(self.modules)) // stacked)
        return self.modules[np.arange(len(self.modules)) % (DATABAR_ROW + 3) >= cut]


def symbols_of(quote: Quote, gtin_barcode: GtinBarcode) -> tuple[Bars | None, NDArray[np.bool_] | None]:
    """The bars and the DataMatrix; a label has one or both."""
    if quote.gs1 and gtin_barcode == "databar":
        # Three pairs of segments a row fit a 40 mm label; in one row it would be 62 mm wide.
        modules = _modules(quote.gs1, _FORMAT.DataBarExpStk, columns=3)
        return Bars(modules, (2, 2), quote.gs1[:18], len(modules), len(modules) // 2), None
    # Without these options it is not GS1's DataMatrix.
    matrix = _modules(quote.gs1, _FORMAT.DataMatrix, gs1=True, force_square=True) if quote.gs1 else None
    if quote.barcode == quote.gs1:
        return None, matrix
    symbology, *quiet = _BY_LENGTH[len(quote.barcode)]
    # GS1 allows 0.25 mm modules on thermal printers if an EAN's bars are 18.3 mm high.
    height = 44 if symbology == _FORMAT.Code128 else 74
    return Bars(_modules(quote.barcode, symbology)[:1], (quiet[0], quiet[1]), quote.barcode, height, 28), matrix


def _modules(content: str, symbology: zxingcpp.BarcodeFormat, **options: object) -> NDArray[np.bool_]:
    symbol = zxingcpp.create_barcode(content, symbology, **options)
    return np.asarray(zxingcpp.write_barcode_to_image(symbol, add_quiet_zones=False)) > 0
