"""Read each row of a table as a product. What is unclear raises ValueError with the cause.

The price and its unit are left to `prices.PriceReader`.
"""

import re
from collections.abc import Container
from dataclasses import replace
from typing import Any

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import IGNORE, OPTIONAL_ATTRIBUTES, parse_optional_field
from kiosk.catalog.lists.layout import TableLayout
from kiosk.catalog.lists.prices import PriceReader
from kiosk.catalog.lists.row_errors import ColumnError, CrossedOutRow, missing_cell_error, missing_column_error
from kiosk.catalog.sellable import find_sale_problem
from kiosk.catalog.vocabulary import has_off_sale_mark, may_bear_on_price, meaning_of, read_title
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.settings.schema import Settings

MIN_IN_STORE_DIGITS = 6  # a prefix and an item
_TOTAL_COLUMNS = 3  # the word "Total" stands in one of the first
_MAX_LETTERS_BY_CHANCE = 3  # a variation as short as "S" is part of many names, and is none of their words


class RowReader:
    """Reads the rows of one table, by its layout."""

    def __init__(self, layout: TableLayout, settings: Settings, prices: PriceReader) -> None:
        self.layout = layout
        self._settings = settings
        self._prices = prices
        header = layout.table.header
        titled = [position for position, title in enumerate(header, 1) if title.strip()]
        self._header_width = max(titled, default=len(header))
        self._optional = [name for name in OPTIONAL_ATTRIBUTES if name in layout.fields and name != "ean"]
        statuses = layout.fields.get("status", []) + layout.fields.get("off_sale", [])
        # For each status column, whether a yes in it takes the row off sale, as under "Archived".
        self._is_negative = {index: self._has_negative_title(index) for index in statuses}
        # The status columns in which an empty cell is a no, and those in which an x is a cross and not a tick.
        self._blank_is_no = {index for index in statuses if self._has_only_yes(index)}
        self._has_ticks = {index for index in statuses if {"✓", "√"} & set(layout.table.column(index))}
        self._remark_columns = layout.remark_columns()
        self._read_columns = [index for index in range(len(header)) if layout.meaning(index) not in (None, IGNORE)]
        self._read_columns += self._remark_columns
        self._is_sheet_off_sale = meaning_of("cells", layout.table.sheet) == "off_sale"  # one named "Discontinued"

    def is_blank(self, row: list[str]) -> bool:
        """Return whether a row holds no product: it is a total, or only adds a picture to the row above."""
        layout = self.layout
        code = layout.cell(row, "code").strip()
        if not code and layout.table.till.group:
            return not any(row[price.index].strip() for price in layout.prices)
        return not cells.is_code(code) and self._looks_like_total(row)

    def _looks_like_total(self, row: list[str]) -> bool:
        if self.layout.cell(row, "per").strip():
            return False
        return any(meaning_of("cells", cell) == "total" for cell in row[:_TOTAL_COLUMNS])

    def read_code(self, row: list[str], known: Container[int]) -> str:
        """Return the row's code, or "" if it has none. Of an in-store barcode, it is the item within it."""
        try:
            code = cells.parse_code(self.layout.cell(row, "code"))
        except ValueError:
            return ""
        if len(code) < MIN_IN_STORE_DIGITS or int(code) in known or self.layout.cell(row, "till_code").strip():
            return code
        if self._settings.rules.barcodes.weighed[0].item_digits(code) is not None:  # it fits the barcode as it is
            return code
        return self._item_in(code, needs_empty_amount=True) or code

    def require_code(self, row: list[str]) -> None:
        """Raise ValueError with the reason why `read_code` found none."""
        cells.parse_code(self._required_cell(row, "code"))

    def is_on_sale(self, line: int, row: list[str], old: Product | None) -> bool:
        """Return whether nothing marks a row as not sold: its sheet, heading, name, remarks or status."""
        if self._is_sheet_off_sale or self._is_off_sale_heading(line):
            return False
        name = self.layout.cell(row, "name")
        is_sold_under_name = old is not None and old.on_sale and old.name == name
        if not is_sold_under_name and has_off_sale_mark(name):
            return False
        for index in self._remark_columns:
            if row[index] and has_off_sale_mark(row[index]):
                return False
        return not any(self._says_off_sale(row, index) for index in self._is_negative)

    def check_not_crossed_out(self, line: int) -> None:
        """Raise CrossedOutRow if a workbook hides the row, or strikes out text in a cell that is read."""
        table = self.layout.table
        if line in table.formatting.hidden_lines:
            raise CrossedOutRow(_("the row is hidden; show it if it still holds, or else delete it"))
        if not table.formatting.struck_cells:
            return
        for index in self._read_columns:
            if (line, index) in table.formatting.struck_cells:
                raise CrossedOutRow(
                    _(
                        'text under "{title}" is struck out; leave only what holds, or delete the row',
                        title=table.column_key(index),
                    )
                )

    def read_product(self, line: int, row: list[str], code: str, old: Product | None) -> Product:
        """Return the product. A column that the file has replaces what is stored; one that it lacks leaves that."""
        layout = self.layout
        if any(map(str.strip, row[self._header_width :])):
            raise ValueError(_("there are more cells than headers; a cell that holds the separator needs quotes"))
        values: dict[str, Any] = {"on_sale": True}
        if "name" in layout.fields or not old:
            values["name"] = self._read_name(row)
        _line, last_row = layout.table.rows[-1]
        if row is last_row and self._looks_like_total(row) and not (old and old.name == values.get("name")):
            raise ValueError(_("this may be a row of totals; delete it, or move it up if it is a product"))
        self._check_comments(line)
        values["price"], unit = self._prices.read(line, row, old)
        values["per"] = unit.per
        for name in self._optional:
            values[OPTIONAL_ATTRIBUTES[name]] = self._read_optional_field(row, name)
        if not unit.is_piece:
            values["piece"] = ""
        elif unit.word and not values.get("piece"):
            values["piece"] = unit.word
        if "ean" in layout.fields:
            try:
                values |= self._read_barcode(layout.cell(row, "ean"), code, unit.is_piece, values.get("till_code", ""))
            except ValueError as error:
                raise self._column_error(error, "ean") from None

        product = replace(old, **values) if old else Product(code, **values)
        if problem := find_sale_problem(self._settings, product):
            raise cells.error_with_remedy(problem, _("correct the row, or the store's settings under Set-up"))
        return product

    def _check_comments(self, line: int) -> None:
        """Refuse a comment such as "per 500 g" or "old price" on a row's price or unit, or on their titles."""
        layout = self.layout
        table = layout.table
        if not table.formatting.comments:
            return
        columns = [price.index for price in layout.prices]
        columns += layout.fields.get("per", []) + layout.fields.get("by_weight", [])
        lines = [line] if table.till.name else [line, table.header_line]  # a till's template explains its titles
        for index in columns:
            for commented_line in lines:
                comment = cells.clean_text(table.formatting.comments.get((commented_line, index), ""))
                if comment and may_bear_on_price(comment):
                    raise ValueError(
                        _(
                            'the comment "{comment}" in the column "{title}" may change the price; '
                            "put what holds into the cells, and delete the comment",
                            comment=cells.shorten(comment),
                            title=table.column_key(index),
                        )
                    )

    def _read_optional_field(self, row: list[str], name: str) -> object:
        try:
            return parse_optional_field(
                name, self.layout.cell(row, name), self._settings, self.layout.measures.get(name)
            )
        except ValueError as error:
            raise self._column_error(error, name) from None

    def _column_error(self, error: ValueError, name: str) -> ColumnError:
        """Return a cell's error with the advice on how to do without its column."""
        return ColumnError(str(error), self.layout.table.column_key(self.layout.fields[name][0]))

    def _is_off_sale_heading(self, line: int) -> bool:
        heading = self.layout.table.heading_above(line)
        if not heading:
            return False
        is_legend = "=" in heading or heading.count("*") == 1  # such as "* discontinued"
        return not is_legend and meaning_of("notes", heading) == "off_sale"

    def _has_negative_title(self, index: int) -> bool:
        general, _branch = self.layout.table.till.split_branch(self.layout.table.header[index])
        return any(title.field == "off_sale" for title in read_title(general))

    def _has_only_yes(self, index: int) -> bool:
        """Return whether a column has a yes or nothing in each row, as Odoo and people who tick write it."""
        return {meaning_of("cells", cell) for cell in self.layout.table.column(index) if cell} == {"yes"}

    def _says_off_sale(self, row: list[str], index: int) -> bool:
        cell = cells.clean_text(row[index])
        if not cell or cell.lower() == "null":
            return index in self._blank_is_no and not self._is_negative[index]
        is_cross = index in self._has_ticks and cell.lower() == "x"  # alone, an x is a tick
        meaning = "no" if is_cross else meaning_of("cells", cell)
        if meaning in ("yes", "no"):
            return (meaning == "yes") == self._is_negative[index]
        if meaning in ("on_sale", "off_sale"):
            return meaning == "off_sale"
        title = self.layout.table.column_key(index)
        cause = _('"{cell}" under "{title}" is not understood', cell=cells.shorten(cell), title=title)
        raise ColumnError(cause, title)

    def _read_name(self, row: list[str]) -> str:
        """Return the name, followed by each variation that it does not hold already."""
        name = cells.parse_name(self._required_cell(row, "name"))
        for index in self.layout.fields.get("variation", []):
            variation = cells.clean_text(row[index])
            if not variation or meaning_of("cells", variation) == "no_variation":
                continue
            is_word = fold(variation) in map(fold, re.split(r"[\s,()/-]+", name))
            is_short = len(variation) <= _MAX_LETTERS_BY_CHANCE and variation.isascii()
            if not is_word and (is_short or fold(variation) not in fold(name)):
                name = f"{name} {variation}"
        return name

    def _read_barcode(self, cell: str, code: str, is_piece: bool, till_code: str) -> dict[str, str]:
        """Return the `ean`; or the `till_code`, as tills also keep the item number of scale labels in that column."""
        digits = cells.parse_barcode_digits(cell)
        if not digits.strip("0"):
            return {"ean": ""}
        pattern = self._settings.rules.barcodes.weighed[0]
        item = self._item_in(digits, needs_empty_amount=is_piece)
        if item is None and len(digits) < cells.MIN_EAN_DIGITS and pattern.item_digits(digits):
            item = digits
        if item is not None:
            if not till_code and int(item) != int(code):
                till_code = item
            return {"ean": "", "till_code": till_code}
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
        """Return the item number in a barcode that has one of the store's layouts, or None."""
        barcodes = self._settings.rules.barcodes
        found = (pattern.item_in(digits, needs_empty_amount) for pattern in barcodes.weighed + barcodes.pieces)
        return next(filter(None, found), None)

    def _required_cell(self, row: list[str], name: str) -> str:
        if name not in self.layout.fields:
            raise missing_column_error(name)
        cell = self.layout.cell(row, name)
        if not cells.clean_text(cell):
            raise missing_cell_error(name)
        return cell
