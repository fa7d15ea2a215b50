"""Writes the files that the PC programs of other makers' label scales load. `tills.toml` reads the same layouts."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from kiosk.errors import UserError, say
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS, Per
from kiosk.settings import Settings
from kiosk.spreadsheets import inert

DAHUA_HEADER = ("PLU NO", "Name", "Code", "Price", "Mode", "Shelflife", "Tare", "Label NO", "RemarkA", "Shop NO")
DAHUA_MAX_PLU = 4000
DAHUA_CODE_DIGITS = 7
MGV_CODE_DIGITS = 6
MGV_NAME_BYTES = 50
MAX_PRICE = Decimal("9999.99")
MAX_SHELF_LIFE = 999  # days


@dataclass
class Export:
    data: bytes = b""
    count: int = 0
    left_out: list[tuple[Product, str]] = field(default_factory=list)  # each with the cause


def dahua_file(products: Sequence[Product], settings: Settings) -> Export:
    export = Export()
    fitting = _fitting(products, settings, DAHUA_CODE_DIGITS, export, has_tare=True)
    # Staff key in the PLU number, so it is the item's own if the scale allows, and then never changes.
    are_items_keys = all(0 < _item(product) <= DAHUA_MAX_PLU for product in fitting)
    prefix = settings.rules.barcodes.weighed[0].text[:2]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(DAHUA_HEADER)
    for number, product in enumerate(fitting, 1):
        tare = product.tare_grams / GRAMS[settings.scale.unit]
        writer.writerow(
            [
                _item(product) if are_items_keys else number,
                inert(product.name),
                f"{_item(product):0{DAHUA_CODE_DIGITS}}",
                _whole_unit_price(product),
                "count" if product.per is Per.EACH else "weight",
                min(product.shelf_life_days or 0, MAX_SHELF_LIFE),
                f"{tare:.3f}" if tare else 0,
                0,
                "",
                prefix if prefix.isdecimal() else prefix[0],
            ]
        )
    export.data = text.getvalue().encode(settings.store.code_page, errors="replace")
    return export


def mgv_file(products: Sequence[Product], settings: Settings) -> Export:
    if settings.rules.currency_decimals != 2:
        raise UserError(
            say("That layout has prices in cents, which {currency} has not.", currency=settings.store.currency)
        )
    export = Export()
    code_page = settings.store.code_page
    lines = []
    for product in _fitting(products, settings, MGV_CODE_DIGITS, export, has_tare=False):
        kind = 1 if product.per is Per.EACH else 0
        cents = int(_whole_unit_price(product).scaleb(2))
        days = min(product.shelf_life_days or 0, MAX_SHELF_LIFE)
        figures = f"01{kind}{_item(product):06}{cents:06}{days:03}"
        cut = product.name.encode(code_page, errors="replace")[:MGV_NAME_BYTES]
        name = cut.decode(code_page, errors="ignore").encode(code_page)  # without half of a character
        lines.append(figures.encode() + name.ljust(MGV_NAME_BYTES) + b"\r\n")
    export.data = b"".join(lines)
    return export


def _item(product: Product) -> int:
    return int(product.till_code or product.code)


def _whole_unit_price(product: Product) -> Decimal:
    """Return the price of a kg, a pound or a piece, which is all that these scales know."""
    return (product.price / product.per.size).quantize(product.price)


def _fitting(
    products: Sequence[Product], settings: Settings, code_digits: int, export: Export, has_tare: bool
) -> list[Product]:
    """Return the products that the other scale would sell as this one does, and note the rest in `export`."""
    by_item: dict[int, Product] = {}
    for product in products:
        item = _item(product)
        if item >= 10**code_digits:
            cause = say("its code has more than {digits} digits", digits=code_digits)
        elif product.per is Per.EACH and product.ean:
            cause = say("the till knows it by its EAN")
        elif item in by_item:
            cause = say("it has the same till code as {code}", code=by_item[item].code)
        elif _whole_unit_price(product) > MAX_PRICE and settings.rules.currency_decimals:
            cause = say("its price is too high for that layout")
        elif product.tare_grams and not has_tare:
            cause = say("that layout has no tare, so its packaging would be charged for")
        else:
            by_item[item] = product
            continue
        export.left_out.append((product, cause))
    export.count = len(by_item)
    return list(by_item.values())
