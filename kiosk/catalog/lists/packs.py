"""Refuse a price that may be for a whole pack, where it would be taken for that of one piece or one kilogram.

The signs of a pack are an amount in another column, a remark such as "2 for", and a name or a heading such as
"Potatoes 2.5 kg bag".
"""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.lists.layout import TableLayout
from kiosk.catalog.lists.row_errors import ColumnError, PossiblePack, RowError
from kiosk.catalog.lists.tables import SAMPLE_SIZE
from kiosk.catalog.vocabulary import (
    AmountKind,
    PriceUnit,
    ends_in_pack_word,
    find_trailing_weight_unit,
    find_weight,
    has_amount_with_unit,
    has_weight_in_words,
    has_word_of,
    meaning_of,
    word_list,
)
from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from kiosk.selling.units import Per

_USUAL_PACK_AMOUNTS = frozenset({0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12})
_MAX_PACK_COUNT = 999  # more is a barcode, a batch or a year
_AMOUNT = re.compile(r"(\d+(?:[.,]\d+)?) ?([^\W\d]*)")  # a figure, and the word after it
_POUNDS = re.compile(r"\d ?#")  # "5#"; in China, that is a grade
_AMOUNT_AT_END = re.compile(r"\d ?(?P<word>[^\W\d]+)\W*$")


@dataclass
class StatedUnits:
    """The units that a list states for one row, by where they stand."""

    in_price: list[PriceUnit] = field(default_factory=list)
    in_row: list[PriceUnit] = field(default_factory=list)  # in another column, the name or a remark
    in_title: list[PriceUnit] = field(default_factory=list)
    in_note: PriceUnit | None = None


class PackCheck:
    """Checks the rows of one table. Each check raises ValueError with the cause."""

    def __init__(self, layout: TableLayout, currency: str) -> None:
        self._layout = layout
        self._table = layout.table
        self._currency = currency
        self._remark_columns = layout.remark_columns()
        self._size_columns = layout.fields.get("content", []) + layout.fields.get("variation", [])
        self._amount_columns = layout.amount_columns()
        count_columns = [index for index, kind in self._amount_columns.items() if kind is AmountKind.COUNT]
        self._stock_columns = [index for index in count_columns if _is_stock(self._table.column(index))]
        # Figures alone cannot tell the stock from packs of 3, 24 and 30.
        has_stock_title = any(has_word_of("stock_keeping", title) for title in self._table.header)
        self._is_stock_certain = bool(self._table.till.name) or has_stock_title

    def check(
        self, line: int, row: list[str], amount: Decimal, unit: PriceUnit, stated: StatedUnits, old: Product | None
    ) -> None:
        """Check a row whose price would be `amount` per `unit`. `old` is the known product."""
        columns = self._amount_columns
        for index in self._remark_columns:
            if not row[index]:
                continue
            if _is_multiple(row[index]):
                raise ColumnError(_describe_multiple(row[index]), self._table.column_key(index))
            if has_amount_with_unit(row[index]):
                columns = columns | {index: AmountKind.SIZE}
        if unit.is_piece:
            self._check_name_is_no_multiple(row)
            self._check_counts(row, columns, amount, unit, old)
        else:
            self._check_sizes(row, unit)
            if not (stated.in_price or stated.in_title):
                self._check_weights(row, columns, unit, stated)
        if not (stated.in_price or stated.in_row):
            self._check_name(row, unit, stated, old)
            self._check_heading_and_remarks(line, row, unit, stated)

    def _check_name_is_no_multiple(self, row: list[str]) -> None:
        """Refuse "Limes 3 for". A name such as "Limes 3 pack" is right as it is, as it tells shoppers what one is."""
        name = self._layout.cell(row, "name")
        ending = _AMOUNT_AT_END.search(name)
        if ending and fold(ending["word"]) in word_list("notes", "for"):
            raise cells.error_with_remedy(_describe_multiple(name), _("give the name and the price of one"))

    def _check_counts(
        self, row: list[str], columns: dict[int, AmountKind], amount: Decimal, unit: PriceUnit, old: Product | None
    ) -> None:
        """Refuse a piece's price beside a count such as 3 under "Pack", unless the piece is itself a pack."""
        for index, kind in columns.items():
            if kind is AmountKind.WEIGHT:
                continue
            count = _largest_count(row[index], self._currency)
            if not 1 < count <= _MAX_PACK_COUNT:
                continue
            word = unit.word or self._layout.cell(row, "piece") or (old.piece if old else "")
            is_stock = index in self._stock_columns and (self._is_stock_certain or count % 1 != 0)
            is_explained = is_stock or meaning_of("pack_cells", word) == "containers"
            if not is_explained or (old and _is_nearer_price_of_many(amount, count, old)):
                raise self._amount_error(index)

    def _check_sizes(self, row: list[str], unit: PriceUnit) -> None:
        """Refuse a price per kg beside a size or a variation such as "2.5 kg bag"."""
        for index in self._size_columns:
            cell = cells.clean_text(row[index])
            weight = find_weight(cell, self._currency)
            if weight and weight.amount != unit.amount:
                cause = _('the price may be for "{cell}" and not per {unit}', cell=cell, unit=str(unit))
                raise self._pack_error(cause, index)

    def _check_weights(
        self, row: list[str], columns: dict[int, AmountKind], unit: PriceUnit, stated: StatedUnits
    ) -> None:
        """Refuse a price by weight beside an amount such as 2.5 under "Pack"."""
        for index, kind in columns.items():
            if kind is AmountKind.UNKNOWN and (stated.in_row or stated.in_note):
                continue
            # A grade or the stock says nothing, but "25 kg" there may be the unit of a row that has no other.
            is_grade_or_stock = kind is AmountKind.SIZE or index in self._stock_columns
            if is_grade_or_stock and (stated.in_row or not find_weight(row[index], self._currency)):
                continue
            if _is_other_amount(row[index], unit, self._currency):
                raise self._amount_error(index)

    def _check_name(self, row: list[str], unit: PriceUnit, stated: StatedUnits, old: Product | None) -> None:
        """Refuse a unit that the row does not state itself, if the name or the known product speaks against it."""
        name = cells.clean_text(self._layout.cell(row, "name")) or (old.name if old else "")
        if old and old.name == name and old.per is unit.per:
            return  # it is already sold so
        was_piece = old is not None and old.per is Per.EACH
        is_piece = unit.is_weight and (ends_in_pack_word(name) or (was_piece and bool(stated.in_title)))
        is_assumed = not (stated.in_title or stated.in_note)
        if is_piece or (is_assumed and _names_other_weight(name, unit, self._currency)):
            if unit.is_piece:
                raise _other_unit_error(name, unit)
            raise ValueError(
                _(
                    'the price of "{name}" may be for the pack and not per {unit}; '
                    'give this row its own unit, by writing "/each" or "/{unit}" after its price',
                    name=cells.shorten(name),
                    unit=str(unit),
                )
            )

    def _check_heading_and_remarks(self, line: int, row: list[str], unit: PriceUnit, stated: StatedUnits) -> None:
        """Refuse a unit that the row does not state itself, below "Mushrooms 100 g" or beside "half kilo"."""
        if heading := self._table.heading_above(line):
            is_piece = unit.is_weight and ends_in_pack_word(heading)
            if is_piece or _names_other_weight(heading, unit, self._currency):
                raise _other_unit_error(heading, unit)
        for index in self._remark_columns:
            remark = row[index]
            has_figure = any(map(str.isdecimal, remark))  # then `_check_weights` has judged it
            if not (has_figure or stated.in_title) and _names_other_weight(remark, unit, self._currency):
                raise _other_unit_error(remark, unit)

    def _amount_error(self, index: int) -> RowError:
        cause = _('the price may be for the whole amount under "{title}"', title=self._table.column_key(index))
        return self._pack_error(cause, index)

    def _pack_error(self, cause: str, index: int) -> RowError:
        """Return the error for a column. Remarks and variations say more than amounts, so no one answer drops them."""
        title = self._table.column_key(index)
        if index in self._amount_columns:
            return PossiblePack(cause, title)
        return ColumnError(join_messages("; ", [cause, _("give this row its own unit")]), title)


def _is_stock(column: list[str]) -> bool:
    """Return whether a column such as "Qty" may hold the stock, as its figures are unusual for packs."""
    amounts = [amount for cell in column[:SAMPLE_SIZE] for amount in _AMOUNT.findall(cells.shorten(cell))]
    figures = [_to_decimal(figure) for figure, word in amounts if meaning_of("units", word) != "g"]
    several = [figure for figure in figures if figure != 1]
    are_mostly_single = len(several) <= len(column[:SAMPLE_SIZE]) / 2
    return 0 in figures or not (are_mostly_single or _USUAL_PACK_AMOUNTS.issuperset(figures))


def _is_multiple(remark: str) -> bool:
    """Return whether a remark is only a count such as "2 for" or "x3". An offer, "2 for 3.00", has more."""
    counts = re.findall(r"\d+", remark)
    if len(counts) != 1 or counts == ["1"]:
        return False
    return fold(remark.replace(counts[0], "")) in word_list("notes", "multiples")


@lru_cache(maxsize=1024)
def _names_other_weight(text: str, unit: PriceUnit, currency: str) -> bool:
    """Return whether a text has a weight that a price per `unit` does not fit. A piece may weigh anything."""
    if weight := find_weight(text, currency):
        return unit.is_weight and weight.amount != unit.amount
    is_in_pounds = unit.per is Per.LB and _POUNDS.search(text)
    if is_in_pounds or has_weight_in_words(text):
        return unit.is_weight
    ending = find_trailing_weight_unit(text, currency)
    return ending is not None and ending.amount != unit.amount


def _other_unit_error(text: str, unit: PriceUnit) -> ValueError:
    cause = _('the price may be for "{cell}" and not per {unit}', cell=cells.shorten(text), unit=str(unit))
    return cells.error_with_remedy(cause, _("give this row its own unit"))


def _describe_multiple(cell: str) -> str:
    return _('"{cell}" says that the price may be for several', cell=cells.shorten(cell))


def _is_nearer_price_of_many(amount: Decimal, count: Decimal, old: Product) -> bool:
    """Return whether a known piece's new price is nearer, by ratio, to the old price of `count` pieces than of one."""
    return old.per is Per.EACH and (amount / old.price) ** 2 >= count


@lru_cache(maxsize=1024)
def _largest_count(cell: str, currency: str) -> Decimal:
    """Return 6 for a cell such as "6", "1x6", "pack of 6" or "6 x 125 g"; and 1 for one that has no count."""
    counts = []
    for figure, word in _AMOUNT.findall(cells.shorten(cell)):
        if not (meaning_of("pack_cells", word) == "measures" or find_weight(figure + word, currency)):
            counts.append(_to_decimal(figure))
    return max(counts, default=Decimal(1))


@lru_cache(maxsize=1024)
def _is_other_amount(cell: str, unit: PriceUnit, currency: str) -> bool:
    """Return whether a cell has a weight other than `unit`, or another figure than 0 or 1."""
    for figure, word in _AMOUNT.findall(cells.shorten(cell)):
        weight = find_weight(figure + word, currency)
        is_other = weight.amount != unit.amount if weight else _to_decimal(figure) not in (0, 1)
        if is_other:
            return True
    return False


def _to_decimal(figure: str) -> Decimal:
    return Decimal(figure.replace(",", "."))
