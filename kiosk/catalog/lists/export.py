"""Writes the price list so that a spreadsheet opens it right, and an import finds nothing changed."""

import csv
import io
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from kiosk.catalog.fields import field_text
from kiosk.catalog.lists.other_scales import Export, dahua_file, mgv_file
from kiosk.catalog.vocabulary import FIELD_NAMES
from kiosk.errors import UserError, say
from kiosk.selling.product import Product
from kiosk.settings import Settings
from kiosk.spreadsheets import csv_for, has_decimal_comma, inert

LAYOUTS = {"dahua": dahua_file, "mgv": mgv_file}
_HEADER = ["per" if field == "per" else name.lower() for field, name in FIELD_NAMES.items()]
_PRICE = _HEADER.index("price")


def export_products(products: Sequence[Product], settings: Settings, path: Path, layout: str | None) -> Export:
    """Return the file of another maker's scale, or else a price list in the format that the name of `path` asks for."""
    suffix = path.suffix.lower()
    if layout:
        if suffix not in (".csv", ".txt"):
            raise UserError(say("{path} must end in .csv or .txt.", path=path))
        return LAYOUTS[layout](products, settings)
    rows = [[field_text(product, field) for field in FIELD_NAMES] for product in products]
    if suffix == ".xlsx":
        return Export(_workbook(rows, settings.rules.currency_decimals), len(rows))
    if suffix in (".csv", ".tsv", ".txt"):
        return Export(_text(rows, settings.store.locale, has_tabs=suffix != ".csv"), len(rows))
    raise UserError(say("{path} must end in .csv, .tsv or .xlsx.", path=path))


def _text(rows: list[list[str]], locale: str, has_tabs: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t") if has_tabs else csv_for(text, locale)
    writer.writerow(_HEADER)
    for row in rows:
        row[_PRICE] = row[_PRICE].replace(".", "," if has_decimal_comma(locale) else ".")
        writer.writerow(map(inert, row))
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
