"""Read a row's price and the unit that it is for. What is unclear raises ValueError with the cause.

A unit may be stated in the price's cell, in its title, in a column, or at the end of a name or remark. All that are
stated must agree, except that a price such as "1.20 each" overrules a weight in its title. A row that states none takes
that of staff's answer, of a note above it, or of the known product.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import TEXT_FIELDS
from kiosk.catalog.lists.layout import Answers, PriceColumn, TableLayout
from kiosk.catalog.lists.packs import PackCheck, StatedUnits
from kiosk.catalog.lists.price_columns import NET_PRICE_CURRENCIES, NOT_FOR_SHOPPERS
from kiosk.catalog.lists.row_errors import MissingUnit, RowError, UnknownUnit, missing_cell_error, missing_column_error
from kiosk.catalog.vocabulary import (
    BY_WEIGHT,
    EACH,
    PriceUnit,
    Tag,
    find_remarked_unit,
    find_trailing_unit,
    meaning_of,
    parse_unit,
    read_price_title,
)
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.schema import Settings

POINT_CURRENCIES = ("CNY", "GBP", "JPY", "USD")  # never written with a decimal comma
JIN_CURRENCY = "CNY"  # where "by weight" may mean by the kg or by the 斤
_NEIGHBOUR_SAMPLE_SIZE = 20  # cells of the column after the price
_WHOLE_CENTS = re.compile(r"\d+(?: ?[^\W\d]+| ?¢)?")  # "249", "249 ct" or "249¢"
_UNIT_AFTER_SLASH = re.compile(r"/ *[^\W\d]+\.?")
_WITH_THOUSANDS_COMMA = re.compile(r"\D*\d{1,3},\d{3}\.\d\d")  # "$1,250.00"
_WITH_DECIMAL_COMMA = re.compile(r"\D*\d+,\d\d?(?: ?[^\w\s].*)?")  # "2,49" or "2,49 €/kg"


class PriceReader:
    """Reads the prices of one table, each with its unit."""

    def __init__(
        self, layout: TableLayout, settings: Settings, saved: Answers, given: Answers, overrides_units: bool
    ) -> None:
        """Prepare to read a table. With `overrides_units`, a unit for the whole file replaces known products' too."""
        self._layout = layout
        self._table = layout.table
        self._currency = settings.store.currency
        self._decimals = settings.rules.currency_decimals
        self._weight_unit = PriceUnit(Per(settings.scale.unit))
        self._named_units = {fold(word): unit for word, unit in {**saved.units, **given.units}.items()}
        self._overrides_units = overrides_units
        has_units = "per" in layout.fields
        try:
            self._given_unit = parse_unit(given.per, self._currency) if given.per else None
            self._saved_unit = parse_unit(saved.per, self._currency) if saved.per and not has_units else None
        except ValueError as error:
            raise UserError(str(error)) from None
        self._remark_columns = layout.remark_columns()
        self._title_units = {price.index: self._units_in_title(price) for price in layout.prices}
        self._packs = PackCheck(layout, self._currency)

    def read(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        """Return a row's price, converted to the unit that is stored, and that unit. `old` is the known product."""
        if not self._layout.prices:
            return self._unchanged_price(line, row, old)
        prices = self._layout.prices
        column = next((price for price in prices if row[price.index].strip()), prices[0])
        cell = cells.clean_text(row[column.index])
        if not cell:
            raise missing_cell_error("price")
        self._check_price_is_not_split(line, row, column)
        self._check_kind_of_price(row)
        try:
            return self._read_price(line, row, column, cell, old)
        except RowError:
            raise
        except ValueError as error:
            if label := self._table.format_label(line, column.index, self._currency):
                advice = _(
                    '"{label}" comes from the number format of the cell; change that if it is wrong', label=label
                )
                raise cells.error_with_remedy(str(error), advice) from None
            raise

    def _read_price(
        self, line: int, row: list[str], column: PriceColumn, cell: str, old: Product | None
    ) -> tuple[Decimal, PriceUnit]:
        amount, written_unit = self._read_amount(column, cell)
        stated = StatedUnits(in_title=self._title_units[column.index], in_note=self._noted_unit(line))
        if written_unit:
            stated.in_price = [self._unit_in_price(cell, written_unit)]
            if stated.in_price[0].is_piece:  # "1.20 each" is an exception to "Price/kg"
                stated.in_title = [unit for unit in stated.in_title if unit.is_piece]
        stated.in_row = [*self._units_in_columns(row, old), *self._units_in_texts(row)]
        unit = self._choose_unit(stated, old)
        self._packs.check(line, row, amount, unit, stated, old)
        if unit.factor != 1:
            amount = self._convert_price(amount, unit, cell)
        return cells.check_price(amount, cell, self._decimals), unit

    def _read_amount(self, column: PriceColumn, cell: str) -> tuple[Decimal, str]:
        """Return the amount of money in a cell, and the words after it."""
        if not column.is_in_cents:
            return cells.parse_amount(cell, self._currency, self._decimals)
        cents, words = cells.parse_amount(cell, self._currency, decimals=0)
        has_other_words = bool(words) and meaning_of("price", words) != Tag.CENTS
        if has_other_words or not _WHOLE_CENTS.fullmatch(cell):
            cause = _('"{cell}" is not a whole number of cents, as its column says', cell=cell)
            raise cells.error_with_remedy(cause, _("correct the price or the title"))
        return cents.scaleb(-2), ""

    def _unchanged_price(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        """Return a known product's price, for a list that has no prices."""
        if old is None:
            raise missing_column_error("price")
        stated = StatedUnits(in_row=list(self._units_in_columns(row, old)), in_note=self._noted_unit(line))
        unit = self._choose_unit(stated, old)
        if unit.amount != PriceUnit(old.per).amount:
            raise cells.error_with_remedy(_("the unit changes, so a price is needed too"), _("add a column of prices"))
        return old.price, replace(unit, per=old.per)

    def _convert_price(self, amount: Decimal, unit: PriceUnit, cell: str) -> Decimal:
        """Return the price of the unit that is stored, if that comes out exactly."""
        converted = amount / unit.factor
        if converted.scaleb(self._decimals) % 1:
            raise ValueError(
                _(
                    "{cell} per {unit} is no exact price per {per}; give it per {per}",
                    cell=cell,
                    unit=str(unit),
                    per=unit.per,
                )
            )
        return converted

    def _unit_in_price(self, cell: str, written: str) -> PriceUnit:
        """Return the unit that is `written` after the figure in a price's cell."""
        if meaning_of("price", written) == Tag.CENTS and "/" not in written:
            raise ValueError(_('"{cell}" may be in cents; write the price like 0.99', cell=cell))
        try:
            unit = self._read_unit(written)
        except UnknownUnit:
            if _UNIT_AFTER_SLASH.fullmatch(written):
                raise  # staff can say what that word means
            raise cells.not_a_price_error(cell, self._currency) from None
        return unit.spelled_as_in(cell)

    def _units_in_title(self, column: PriceColumn) -> list[PriceUnit]:
        """Return the unit that the title names. One such as "Price (kg/each)" leaves it to each row."""
        if len(column.title.units) > 1 and "per" in self._layout.fields:
            return []
        return [unit.spelled_as_in(self._table.header[column.index]) for unit in column.title.units]

    def _units_in_columns(self, row: list[str], old: Product | None) -> Iterator[PriceUnit]:
        """Yield the units that the columns `per` and `by_weight` state."""
        if written := cells.clean_text(self._layout.cell(row, "per")):
            is_own_word = old is not None and old.piece == written
            yield PriceUnit(Per.EACH, word=written) if is_own_word else self._read_unit(written)
        if cell := cells.clean_text(self._layout.cell(row, "by_weight")):
            meaning = meaning_of("cells", cell)
            if meaning == "yes":
                yield BY_WEIGHT
            elif not written:  # a till may have no scale for goods that it prices by the kg
                yield EACH if meaning == "no" else self._read_unit(cell)

    def _units_in_texts(self, row: list[str]) -> Iterator[PriceUnit]:
        """Yield the units that the name and the remarks state."""
        if unit := find_trailing_unit(self._layout.cell(row, "name"), self._currency):
            yield unit
        for index in self._remark_columns:
            if row[index] and (unit := find_remarked_unit(row[index], self._currency)):
                yield unit

    def _read_unit(self, written: str) -> PriceUnit:
        """Return the unit that a word means, by staff's answer or else in general."""
        word = written.strip(" /")
        named = self._named_units.get(fold(word)) if self._named_units else None
        if named:
            unit = parse_unit(named, self._currency)
            is_short_word = word.isalpha() and len(word) <= cells.MAX_PIECE_WORD
            return replace(unit, word=unit.word or word) if unit.is_piece and is_short_word else unit
        try:
            return parse_unit(written, self._currency)
        except ValueError as error:
            raise UnknownUnit(str(error), word) from None

    def _choose_unit(self, stated: StatedUnits, old: Product | None) -> PriceUnit:
        """Return the one unit that the row and its header state; or else the file's, or the product's own."""
        units = stated.in_title + stated.in_price + stated.in_row
        noted = stated.in_note
        if noted and noted.is_weight and units and not any(unit.is_piece for unit in units):
            units.append(noted)  # "Prices per kg" leaves room for some pieces, but not for another weight
        for one, other in combinations(units, 2):
            is_vague = BY_WEIGHT in (one, other)
            if one.is_piece != other.is_piece or (not is_vague and one.amount != other.amount):
                cause = _("the price is given both per {one} and per {other}", one=str(one), other=str(other))
                raise cells.error_with_remedy(cause, _("remove the unit that is wrong"))
        if exact := [unit for unit in units if unit.per]:
            return max(exact, key=lambda unit: bool(unit.word))  # "bunch" says more than "each"
        return self._default_unit(noted, BY_WEIGHT in units, old)

    def _noted_unit(self, line: int) -> PriceUnit | None:
        """Return the unit of the last note above a line; or of the only one, if that is a footer."""
        notes = self._layout.noted_units
        if not notes:
            return None
        last_line, _last_row = self._table.rows[-1]
        for note_line, unit in reversed(notes):
            is_only_footer = len(notes) == 1 and note_line > last_line
            if note_line <= line or is_only_footer:
                return unit
        return None

    def _default_unit(self, noted: PriceUnit | None, is_weighed: bool, old: Product | None) -> PriceUnit:
        """Return the unit of a row that states none, or only says that it is sold by weight."""
        default = self._given_unit or noted or self._saved_unit
        if default and is_weighed and default.is_piece:
            default = None
        if default and default is self._given_unit and self._overrides_units:
            return default
        if is_weighed and self._currency != JIN_CURRENCY:
            return self._weight_unit
        if old is None or (is_weighed and old.per is Per.EACH):
            if default is None:
                raise MissingUnit
            return default
        own = PriceUnit(old.per)
        if default is None:
            return own
        is_same_type = default.is_piece == own.is_piece  # both pieces, or both weights
        is_answer = default is not noted
        if is_answer and not is_same_type:  # "per kg" for the whole file leaves known pieces as they are
            return own
        if not is_same_type or (is_answer and default.per is not own.per):
            cause = _(
                "the file's prices are per {unit}, but this product's is per {per}", unit=str(default), per=old.per
            )
            raise cells.error_with_remedy(cause, _("give this row its own unit"))
        return default

    def _check_kind_of_price(self, row: list[str]) -> None:
        """Check what some lists say in each row: the price's currency, its list, and whether it includes tax."""
        for name in "currency", "price_type", "tax_included":
            if name not in self._layout.fields:
                continue
            cell = cells.clean_text(self._layout.cell(row, name))
            if not cell:
                continue
            if name == "currency":
                is_wrong = bool(cells.normalize_without_currency(cell, self._currency).strip(" ()"))
            elif name == "price_type":
                is_wrong = bool(read_price_title(cell, self._currency).tags & NOT_FOR_SHOPPERS)
            else:
                is_wrong = meaning_of("cells", cell) != "yes" and self._currency not in NET_PRICE_CURRENCIES
            if is_wrong:
                title = self._table.column_key(self._layout.fields[name][0])
                cause = _(
                    '"{cell}" under "{title}" says that shoppers here do not pay this price', cell=cell, title=title
                )
                raise cells.error_with_remedy(cause, _("give the price that they pay, or delete the row"))

    def _check_price_is_not_split(self, line: int, row: list[str], column: PriceColumn) -> None:
        """Refuse an unquoted 2,49 or 1,250.00, which in a comma-separated file spills into the next column."""
        if self._table.separator != ",":
            return
        is_too_long = self._table.written_width[line] > len(self._table.header)
        # In a row that is too long, an earlier cell may have spilled into the price.
        first = 1 if is_too_long else column.index
        for index in range(first, min(column.index + 1, len(row) - 1)):
            if "," in row[index] or not row[index + 1].lstrip()[:1].isdecimal():
                continue
            both = f"{row[index].strip()},{row[index + 1].strip()}"
            has_thousands = _WITH_THOUSANDS_COMMA.fullmatch(both)
            has_cents = _WITH_DECIMAL_COMMA.fullmatch(both) and not column.is_in_cents
            if has_thousands or (has_cents and (is_too_long or self._may_be_cents(line, row, index + 1))):
                raise ValueError(
                    _('"{joined}" may be one price or two cells; write the price like 2.49, or in quotes', joined=both)
                )

    def _may_be_cents(self, line: int, row: list[str], index: int) -> bool:
        """Return whether one or two digits after a whole price may be its cents, and not a cell of their own."""
        if index in self._layout.answered:
            return False
        meaning = self._layout.meaning(index)
        sample = self._table.sample(index)[:_NEIGHBOUR_SAMPLE_SIZE]
        is_among_words = meaning is None and (len(sample) < 2 or not all(map(cells.is_amount, sample)))
        has_leading_zero = bool(re.fullmatch("0.", row[index].strip()))
        return (
            meaning in (*TEXT_FIELDS, "variation")
            or is_among_words
            or self._may_have_decimal_commas
            or self._table.written_width[line] > self._min_row_width
            or has_leading_zero
        )

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        has_points = any("." in cell for price in self._layout.prices for cell in self._table.sample(price.index))
        return self._currency not in POINT_CURRENCIES and not has_points

    @cached_property
    def _min_row_width(self) -> int:
        return min(self._table.written_width.values())
