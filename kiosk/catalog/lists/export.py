"""Writes the files that the PC programs of other makers' label scales load. `tills.toml` reads the same layouts."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from kiosk.catalog.fields import FIELD_NAMES, format_field
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS_PER_UNIT, Per
from kiosk.settings.schema import Settings
from kiosk.spreadsheets import csv_writer, escape_formula, has_decimal_comma

DAHUA_HEADER = ("PLU NO", "Name", "Code", "Price", "Mode", "Shelflife", "Tare", "Label NO", "RemarkA", "Shop NO")
DAHUA_MAX_PLU = 4000
DAHUA_CODE_DIGITS = 7
MGV_CODE_DIGITS = 6
MGV_NAME_BYTES = 50
MAX_PRICE = Decimal("9999.99")
MAX_SHELF_LIFE = 999  # days


@dataclass
class ExportFile:
    data: bytes = b""
    count: int = 0
    left_out: list[tuple[Product, str]] = field(default_factory=list)  # each with the cause


def export_dahua(products: Sequence[Product], settings: Settings) -> ExportFile:
    export = ExportFile()
    fitting = _fitting(products, settings, DAHUA_CODE_DIGITS, export, has_tare=True)
    # Staff key in the PLU number, so it is the item's own if the scale allows, and then never changes.
    are_items_keys = all(0 < _item(product) <= DAHUA_MAX_PLU for product in fitting)
    prefix = settings.rules.barcodes.weighed[0].text[:2]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(DAHUA_HEADER)
    for number, product in enumerate(fitting, 1):
        tare = product.tare_grams / GRAMS_PER_UNIT[settings.scale.unit]
        writer.writerow(
            [
                _item(product) if are_items_keys else number,
                escape_formula(product.name),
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


def export_mgv(products: Sequence[Product], settings: Settings) -> ExportFile:
    if settings.rules.currency_decimals != 2:
        raise UserError(
            _("That layout has prices in cents, which {currency} has not.", currency=settings.store.currency)
        )
    export = ExportFile()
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
    products: Sequence[Product], settings: Settings, code_digits: int, export: ExportFile, has_tare: bool
) -> list[Product]:
    """Return the products that the other scale would sell as this one does, and note the rest in `export`."""
    by_item: dict[int, Product] = {}
    for product in products:
        item = _item(product)
        if item >= 10**code_digits:
            cause = _("its code has more than {digits} digits", digits=code_digits)
        elif product.per is Per.EACH and product.ean:
            cause = _("the till knows it by its EAN")
        elif item in by_item:
            cause = _("it has the same till code as {code}", code=by_item[item].code)
        elif _whole_unit_price(product) > MAX_PRICE and settings.rules.currency_decimals:
            cause = _("its price is too high for that layout")
        elif product.tare_grams and not has_tare:
            cause = _("that layout has no tare, so its packaging would be charged for")
        else:
            by_item[item] = product
            continue
        export.left_out.append((product, cause))
    export.count = len(by_item)
    return list(by_item.values())


# JOINED from kiosk/catalog/lists/export.py:
# Writes the price list so that a spreadsheet opens it right, and an import finds nothing changed.


LAYOUTS = {"dahua": export_dahua, "mgv": export_mgv}
_HEADER = ["per" if field == "per" else name.lower() for field, name in FIELD_NAMES.items()]
_PRICE = _HEADER.index("price")


def export_products(products: Sequence[Product], settings: Settings, path: Path, layout: str | None) -> ExportFile:
    """Return the file of another maker's scale, or else a price list in the format that the name of `path` asks for."""
    suffix = path.suffix.lower()
    if layout:
        if suffix not in (".csv", ".txt"):
            raise UserError(_("{path} must end in .csv or .txt.", path=path))
        return LAYOUTS[layout](products, settings)
    rows = [[format_field(product, field) for field in FIELD_NAMES] for product in products]
    if suffix == ".xlsx":
        return ExportFile(_workbook(rows, settings.rules.currency_decimals), len(rows))
    if suffix in (".csv", ".tsv", ".txt"):
        return ExportFile(_text(rows, settings.store.locale, has_tabs=suffix != ".csv"), len(rows))
    raise UserError(_("{path} must end in .csv, .tsv or .xlsx.", path=path))


def _text(rows: list[list[str]], locale: str, has_tabs: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t") if has_tabs else csv_writer(text, locale)
    writer.writerow(_HEADER)
    for row in rows:
        row[_PRICE] = row[_PRICE].replace(".", "," if has_decimal_comma(locale) else ".")
        writer.writerow(map(escape_formula, row))
    return text.getvalue().encode("utf-8-sig")


def _workbook(rows: list[list[str]], decimals: int) -> bytes:
    from xlsxwriter import Workbook

    packed = io.BytesIO()
    with Workbook(packed, {"in_memory": True}) as workbook:
        as_text = workbook.add_format({"num_format": "@"})
        as_price = workbook.add_format({"num_format": f"{0:.{decimals}f}"})
        sheet = workbook.add_worksheet("Prices")
        sheet.freeze_panes(1, 0)
        for letter, width in zip("ABEFIJLM", (10, 34, 26, 18, 16, 26, 16, 16), strict=True):
            sheet.set_column(f"{letter}:{letter}", width)
        sheet.write_row(0, 0, _HEADER)
        for line, row in enumerate(rows, 1):
            for column, text in enumerate(row):
                if column == _PRICE:
                    sheet.write_number(line, column, Decimal(text), as_price)
                elif text:
                    sheet.write_string(line, column, re.sub(r"^(?='+[=+@-])", "'", text), as_text)
    return packed.getvalue()
