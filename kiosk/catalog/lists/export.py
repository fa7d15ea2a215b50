"""Write the catalog as a price list, or as the file that the PC program of another maker's label scale loads.

A price list opens right in a spreadsheet, and importing it changes nothing. The other scales' layouts are read back
through `tills.toml`.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from kiosk.catalog.cells import HAS_HAN
from kiosk.catalog.fields import FIELD_NAMES, format_field
from kiosk.errors import UserError
from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS_PER_UNIT, Per
from kiosk.settings.schema import Settings
from kiosk.spreadsheets import CellValue, Sheet, csv_writer, escape_formula, has_decimal_comma, render_xlsx

_HEADER = ["per" if field == "per" else name.lower() for field, name in FIELD_NAMES.items()]
_PRICE_COLUMN = _HEADER.index("price")
_MAX_COLUMN_WIDTH = 40
_COLUMN_MARGIN = 3  # room for the filter's button

DAHUA_HEADER = ("PLU NO", "Name", "Code", "Price", "Mode", "Shelflife", "Tare", "Label NO", "RemarkA", "Shop NO")
DAHUA_MAX_PLU = 4000
DAHUA_CODE_DIGITS = 7
MGV_CODE_DIGITS = 6
MGV_NAME_BYTES = 50
MAX_SCALE_PRICE = Decimal("9999.99")
MAX_SCALE_SHELF_LIFE = 999  # days


@dataclass
class ExportFile:
    """The content of an export, with how many products it holds and which it lacks."""

    data: bytes = b""
    count: int = 0
    left_out: list[tuple[Product, str]] = field(default_factory=list)  # each with the cause


def export_products(products: Sequence[Product], settings: Settings, path: Path, layout: str | None) -> ExportFile:
    """Return the file of another maker's scale, or else a price list in the format that the name of `path` asks for."""
    suffix = path.suffix.lower()
    if layout:
        if suffix not in (".csv", ".txt"):
            raise UserError(_("{path} must end in .csv or .txt.", path=path))
        export_for_scale = {"dahua": export_dahua, "mgv": export_mgv}[layout]
        return export_for_scale(products, settings)
    rows = [_format_row(product) for product in products]
    if suffix == ".xlsx":
        return ExportFile(_write_xlsx(rows, settings.rules.currency_decimals), len(rows))
    if suffix in (".csv", ".tsv", ".txt"):
        return ExportFile(_write_csv(rows, settings.store.locale, has_tabs=suffix != ".csv"), len(rows))
    raise UserError(_("{path} must end in .csv, .tsv or .xlsx.", path=path))


def _format_row(product: Product) -> list[str]:
    return [format_field(product, field) for field in FIELD_NAMES]


def _write_csv(rows: list[list[str]], locale: str, has_tabs: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t") if has_tabs else csv_writer(text, locale)
    writer.writerow(_HEADER)
    for row in rows:
        row[_PRICE_COLUMN] = row[_PRICE_COLUMN].replace(".", "," if has_decimal_comma(locale) else ".")
        writer.writerow(map(escape_formula, row))
    return text.getvalue().encode("utf-8-sig")


def _write_xlsx(rows: list[list[str]], decimals: int) -> bytes:
    typed_rows = []
    for row in rows:
        # An import drops one apostrophe before what looks like a formula.
        values: list[CellValue] = [re.sub(r"^(?='+[=+@-])", "'", text) for text in row]
        values[_PRICE_COLUMN] = round(Decimal(row[_PRICE_COLUMN]), decimals)
        typed_rows.append(values)
    widths = [_column_width(column) for column in zip(_HEADER, *rows, strict=True)]
    return render_xlsx([Sheet("Prices", typed_rows, widths, header=_HEADER)])


def _column_width(texts: Sequence[str]) -> int:
    """Return the width that shows the longest text. A Chinese character is as wide as two letters."""
    longest = max(len(text) + len(HAS_HAN.findall(text)) for text in set(texts))
    return min(longest + _COLUMN_MARGIN, _MAX_COLUMN_WIDTH)


# Other makers' scales


def export_dahua(products: Sequence[Product], settings: Settings) -> ExportFile:
    """Return the CSV for a Dahua scale."""
    export = ExportFile()
    exportable = _select_exportable(products, settings, DAHUA_CODE_DIGITS, export, has_tare=True)
    # Staff key in the PLU number, so it is the item's own if the scale allows, and then never changes.
    are_items_keys = all(0 < _item_number(product) <= DAHUA_MAX_PLU for product in exportable)
    prefix = settings.rules.barcodes.weighed[0].text[:2]  # such as "23", or "2" and the item's first digit
    text = io.StringIO()
    writer = csv.DictWriter(text, DAHUA_HEADER)
    writer.writeheader()
    for number, product in enumerate(exportable, 1):
        tare = product.tare_grams / GRAMS_PER_UNIT[settings.scale.unit]
        row = {
            "PLU NO": _item_number(product) if are_items_keys else number,
            "Name": escape_formula(product.name),
            "Code": f"{_item_number(product):0{DAHUA_CODE_DIGITS}}",
            "Price": _whole_unit_price(product),
            "Mode": "count" if product.per is Per.EACH else "weight",
            "Shelflife": min(product.shelf_life_days or 0, MAX_SCALE_SHELF_LIFE),
            "Tare": f"{tare:.3f}" if tare else 0,
            "Label NO": 0,
            "RemarkA": "",
            "Shop NO": prefix if prefix.isdecimal() else prefix[0],
        }
        writer.writerow(row)
    export.data = text.getvalue().encode(settings.store.code_page, errors="replace")
    return export


def export_mgv(products: Sequence[Product], settings: Settings) -> ExportFile:
    """Return the fixed-width ITENSMGV.TXT for Toledo's MGV."""
    if settings.rules.currency_decimals != 2:
        cause = _("That layout stores prices in cents, and {currency} has no cents.", currency=settings.store.currency)
        raise UserError(join_messages(" ", [cause, _("Choose another layout.")]))
    export = ExportFile()
    code_page = settings.store.code_page
    lines = []
    for product in _select_exportable(products, settings, MGV_CODE_DIGITS, export, has_tare=False):
        kind = 1 if product.per is Per.EACH else 0
        cents = int(_whole_unit_price(product).scaleb(2))
        days = min(product.shelf_life_days or 0, MAX_SCALE_SHELF_LIFE)
        figures = f"01{kind}{_item_number(product):06}{cents:06}{days:03}"
        cut = product.name.encode(code_page, errors="replace")[:MGV_NAME_BYTES]
        name = cut.decode(code_page, errors="ignore").encode(code_page)  # without half of a character
        lines.append(figures.encode() + name.ljust(MGV_NAME_BYTES) + b"\r\n")
    export.data = b"".join(lines)
    return export


def _item_number(product: Product) -> int:
    """Return the number by which the till knows a product."""
    return int(product.till_code or product.code)


def _whole_unit_price(product: Product) -> Decimal:
    """Return the price of a kg, a pound or a piece, which is all that these scales know."""
    return (product.price / product.per.size).quantize(product.price)


def _select_exportable(
    products: Sequence[Product], settings: Settings, code_digits: int, export: ExportFile, has_tare: bool
) -> list[Product]:
    """Return the products that the other scale would sell as this one does, and note the rest in `export`."""
    by_item: dict[int, Product] = {}
    for product in products:
        item = _item_number(product)
        if item >= 10**code_digits:
            cause = _("its code has more than {digits} digits", digits=code_digits)
        elif product.per is Per.EACH and product.ean:
            cause = _("the till knows it by its EAN")
        elif item in by_item:
            cause = _("it has the same till code as {code}", code=by_item[item].code)
        elif _whole_unit_price(product) > MAX_SCALE_PRICE and settings.rules.currency_decimals:
            cause = _("its price is too high for that layout")
        elif product.tare_grams and not has_tare:
            cause = _("that layout has no tare, so its packaging would be charged for")
        else:
            by_item[item] = product
            continue
        export.left_out.append((product, cause))
    export.count = len(by_item)
    return list(by_item.values())
