"""Writes the price list so that a spreadsheet opens it right, and an import finds nothing changed."""

import csv
import os
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path

from babel.numbers import get_decimal_symbol

from kiosk.catalog.fields import field_text
from kiosk.catalog.vocabulary import FIELD_NAMES
from kiosk.errors import UserError, say
from kiosk.selling.product import Product
from kiosk.settings import Settings

_HEADER = ["per" if field == "per" else name.lower() for field, name in FIELD_NAMES.items()]
_PRICE = _HEADER.index("price")


def export_price_list(products: Iterable[Product], settings: Settings, path: Path) -> None:
    rows = [[field_text(product, field) for field in FIELD_NAMES] for product in products]
    if (suffix := path.suffix.lower()) == ".xlsx":
        _write_workbook(rows, settings.rules.currency_decimals, path)
    elif suffix in (".csv", ".tsv", ".txt"):
        _write_text(rows, get_decimal_symbol(settings.store.locale) == ",", path)
    else:
        raise UserError(say("{path} must end in .csv, .tsv or .xlsx.", path=path))
    with path.open("rb+") as file:
        os.fsync(file.fileno())  # a USB stick is pulled at once


def _write_text(rows: list[list[str]], has_decimal_comma: bool, path: Path) -> None:
    """As the shop's own spreadsheet would: it needs the byte order mark, and its own separator."""
    separator = "\t" if path.suffix.lower() != ".csv" else ";" if has_decimal_comma else ","
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        writer.writerow(_HEADER)
        for row in rows:
            row[_PRICE] = row[_PRICE].replace(".", "," if has_decimal_comma else ".")
            writer.writerow(re.sub(r"^(?='*[=+@-])", "'", cell) for cell in row)


def _write_workbook(rows: list[list[str]], decimals: int, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import Cell, WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Prices")
    sheet.freeze_panes = "A2"
    for letter, width in zip("ABEFIJLM", (10, 34, 26, 18, 16, 26, 16, 16), strict=True):
        sheet.column_dimensions[letter].width = width

    def cell(column: int, text: str) -> Cell | None:
        if not text:
            return None
        if column == _PRICE:
            made = WriteOnlyCell(sheet)
            made.value = Decimal(text)
            made.number_format = f"{0:.{decimals}f}"
        else:
            made = WriteOnlyCell(sheet, re.sub(r"^(?='+[=+@-])", "'", text))
            made.data_type, made.number_format = "s", "@"  # never a formula or a number
        return made

    with path.open("wb") as file:
        sheet.append(_HEADER)
        for row in rows:
            sheet.append([cell(column, text) for column, text in enumerate(row)])
        workbook.save(file)
