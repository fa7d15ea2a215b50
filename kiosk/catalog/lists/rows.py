"""Reads one row of a table as a product. What is unclear raises ValueError with the cause."""

import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import COLUMN_NAMES, OPTIONAL_ATTRIBUTES, parse_optional_field
from kiosk.catalog.lists.layout import TableLayout, column_error
from kiosk.catalog.lists.row_prices import PriceReader
from kiosk.catalog.lists.vocabulary import meaning_of, read_title
from kiosk.catalog.sellable import find_sale_problem
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.settings.schema import Settings

SHORTEST_EAN = 8
SHORTEST_IN_STORE = 6  # a prefix and an item


class RowReader:
    def __init__(self, layout: TableLayout, settings: Settings, prices: PriceReader) -> None:
        self.layout = layout
        self._settings = settings
        self._prices = prices
        header = layout.table.header
        self._width = max((at for at, title in enumerate(header, 1) if title.strip()), default=len(header))
        self._optional = [name for name in OPTIONAL_ATTRIBUTES if name in layout.fields and name != "ean"]
        statuses = layout.fields.get("status", []) + layout.fields.get("off_sale", [])
        # For each status column, whether a yes in it takes the row off sale, as under "Archived".
        self._is_negative = {at: self._has_negative_title(at) for at in statuses}
        self._blank_is_no = {at for at in statuses if self._has_only_yes(at)}
        self._has_ticks = {at for at in statuses if {"✓", "√"} & set(layout.table.column(at))}

    def is_blank(self, row: list[str]) -> bool:
        """Whether the row holds no product: it is a total, or only adds a picture to the row above."""
        layout = self.layout
        code = layout.cell(row, "code").strip()
        if not code and layout.table.till.group:
            return not any(row[price.at].strip() for price in layout.prices)
        return not cells.is_code(code) and self._looks_like_total(row)

    def _looks_like_total(self, row: list[str]) -> bool:
        if row is not self.layout.table.rows[-1][1] or self.layout.cell(row, "per").strip():
            return False
        return any(meaning_of("cells", cell) == "total" for cell in row[:3])

    def code(self, row: list[str], known: Container[int]) -> str:
        """Return the row's code, or "" if it has none. Of an in-store barcode, it is the item within it."""
        try:
            code = cells.parse_code(self.layout.cell(row, "code"))
        except ValueError:
            return ""
        if len(code) < SHORTEST_IN_STORE or int(code) in known or self.layout.cell(row, "till_code").strip():
            return code
        is_item = self._settings.rules.barcodes.weighed[0].item_digits(code) is not None
        return code if is_item else self._item_in(code, needs_empty_amount=True) or code

    def require_code(self, row: list[str]) -> None:
        """Raise ValueError with the reason why `code` found none."""
        cells.parse_code(self._required(row, "code"))

    def is_on_sale(self, row: list[str]) -> bool:
        if meaning_of("cells", self.layout.table.sheet) == "off_sale":  # a sheet named "Discontinued"
            return False
        return not any(self._says_off_sale(row, at) for at in self._is_negative)

    def product(self, line: int, row: list[str], code: str, old: Product | None) -> Product:
        """Return the product. A column that the file has replaces what is stored; one that it lacks leaves that."""
        layout = self.layout
        if any(map(str.strip, row[self._width :])):
            raise ValueError(_("there are more cells than headers; a cell that holds the separator needs quotes"))
        values: dict[str, Any] = {"on_sale": True}
        if "name" in layout.fields or not old:
            values["name"] = self._name(row)
        if self._looks_like_total(row) and not (old and old.name == values.get("name")):
            raise ValueError(_("this may be a row of totals; delete it, or move it up if it is a product"))
        values["price"], unit = self._prices.read(line, row, old)
        values["per"] = unit.per
        for name in self._optional:
            values[OPTIONAL_ATTRIBUTES[name]] = parse_optional_field(
                name, layout.cell(row, name), self._settings, layout.measures.get(name)
            )
        if not unit.is_piece:
            values["piece"] = ""
        elif unit.word and not values.get("piece"):
            values["piece"] = unit.word
        if "ean" in layout.fields:
            values |= self._barcode(layout.cell(row, "ean"), code, unit.is_piece, values.get("till_code", ""))

        product = replace(old, **values) if old else Product(code, **values)
        if problem := find_sale_problem(self._settings, product):
            raise ValueError(problem)
        return product

    def _has_negative_title(self, at: int) -> bool:
        general, _ = self.layout.table.till.branch_of(self.layout.table.header[at])
        return any(title.field == "off_sale" for title in read_title(general))

    def _has_only_yes(self, at: int) -> bool:
        """Odoo, and people who tick a column, leave a no empty."""
        return {meaning_of("cells", cell) for cell in self.layout.table.column(at) if cell} == {"yes"}

    def _says_off_sale(self, row: list[str], at: int) -> bool:
        cell = cells.clean_text(row[at])
        if not cell:
            return at in self._blank_is_no and not self._is_negative[at]
        is_cross = at in self._has_ticks and cell.lower() == "x"  # alone, an x is a tick
        meaning = "no" if is_cross else meaning_of("cells", cell)
        if meaning in ("yes", "no"):
            return (meaning == "yes") == self._is_negative[at]
        if meaning in ("on_sale", "off_sale"):
            return meaning == "off_sale"
        title = self.layout.table.column_key(at)
        cause = _('"{cell}" under "{title}" is not understood', cell=cells.shorten(cell), title=title)
        raise column_error(cause, title)

    def _name(self, row: list[str]) -> str:
        """Return the name, followed by each variation that it does not hold already."""
        name = cells.parse_name(self._required(row, "name"))
        for at in self.layout.fields.get("variation", []):
            variation = cells.clean_text(row[at])
            if not variation or meaning_of("cells", variation) == "no_variation":
                continue
            # "S" is part of many names, and is none of their words.
            is_word = fold(variation) in map(fold, re.split(r"[\s,()/-]+", name))
            if not is_word and ((len(variation) < 4 and variation.isascii()) or fold(variation) not in fold(name)):
                name = f"{name} {variation}"
        return name

    def _barcode(self, cell: str, code: str, is_piece: bool, till_code: str) -> dict[str, str]:
        """Read the barcode column, where tills also keep the item number that their scale labels carry."""
        digits = cells.parse_barcode_digits(cell)
        if not digits.strip("0"):
            return {"ean": ""}
        pattern = self._settings.rules.barcodes.weighed[0]
        item = self._item_in(digits, needs_empty_amount=is_piece)
        if item is None and len(digits) < SHORTEST_EAN and pattern.item_digits(digits):
            item = digits
        if item is not None:
            return {"ean": "", "till_code": till_code or ("" if int(item) == int(code) else item)}
        if not (is_piece or till_code) and cells.is_in_store(digits):
            raise ValueError(
                _(
                    "the till's barcode {digits} is not laid out like this store's, {pattern}; see Set-up, Barcode",
                    digits=digits,
                    pattern=pattern.text,
                )
            )
        return {"ean": cells.parse_ean(cell)}

    def _item_in(self, digits: str, needs_empty_amount: bool) -> str | None:
        barcodes = self._settings.rules.barcodes
        found = (pattern.item_in(digits, needs_empty_amount) for pattern in barcodes.weighed + barcodes.pieces)
        return next(filter(None, found), None)

    def _required(self, row: list[str], name: str) -> str:
        if name not in self.layout.fields:
            raise ValueError(_("this is a new product, and the file has no {name} column", name=COLUMN_NAMES[name]))
        cell = self.layout.cell(row, name)
        if not cells.clean_text(cell):
            raise ValueError(_("the {name} is missing", name=COLUMN_NAMES[name]))
        return cell
