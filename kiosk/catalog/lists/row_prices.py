"""Reads a row's price and unit. What is unclear raises ValueError with the cause."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import COLUMN_NAMES
from kiosk.catalog.lists.layout import Answers, PriceColumn, RowError, TableLayout, column_error
from kiosk.catalog.lists.price_columns import NET_PRICE_CURRENCIES, NOT_FOR_SHOPPERS
from kiosk.catalog.lists.vocabulary import (
    BY_WEIGHT,
    EACH,
    PriceUnit,
    find_trailing_unit,
    find_weight,
    meaning_of,
    parse_unit,
    read_price_title,
    word_list,
)
from kiosk.errors import UserError
from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.schema import Settings

POINT_CURRENCIES = ("CNY", "GBP", "JPY", "USD")  # never written with a decimal comma
JIN_CURRENCY = "CNY"  # where "by weight" may mean by the kg or by the 斤
_TEXT_FIELDS = ("name", "second_name", "category", "origin", "note", "recipe", "per", "piece", "variation")


class UnknownUnit(RowError):
    """Staff can say what the word means."""

    def __init__(self, cause: str, word: str) -> None:
        super().__init__(cause, _('say what it is with --unit "{word}=UNIT", or on the staff screen', word=word))
        self.word = word


class MissingUnit(RowError):
    """Staff can give one unit for the whole file."""

    def __init__(self) -> None:
        advice = _("give one for the whole file with --per, or on the staff screen")
        super().__init__(_("the unit is missing"), advice)


class PriceReader:
    def __init__(
        self, layout: TableLayout, settings: Settings, saved: Answers, given: Answers, overrides_units: bool
    ) -> None:
        """With `overrides_units`, the unit that is given for the whole file also replaces those of known products."""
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
        self._remarks = layout.fields.get("name", []) + [
            at for at in layout.unexplained_columns() if self._is_remark(at)
        ]

    def read(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        """Return the price, in the unit that is stored."""
        if not self._layout.prices:
            return self._unchanged_price(line, row, old)
        prices = self._layout.prices
        column = next((price for price in prices if row[price.at].strip()), prices[0])
        if not (cell := cells.clean_text(row[column.at])):
            raise ValueError(_("the {name} is missing", name=COLUMN_NAMES["price"]))
        self._check_price_is_whole(line, row, column)
        self._check_kind_of_price(row)
        try:
            return self._read_price(line, row, column, cell, old)
        except RowError:
            raise
        except ValueError as error:
            if label := self._table.format_label(line, column.at, self._currency):
                advice = _(
                    '"{label}" comes from the number format of the cell; change that if it is wrong', label=label
                )
                raise ValueError(join_messages("; ", [str(error), advice])) from None
            raise

    def _read_price(
        self, line: int, row: list[str], column: PriceColumn, cell: str, old: Product | None
    ) -> tuple[Decimal, PriceUnit]:
        amount, written_unit = cells.parse_amount(cell, self._currency, 0 if column.is_in_cents else self._decimals)
        if column.is_in_cents:
            if meaning_of("price", written_unit) == "cents":
                written_unit = ""
            if written_unit or not re.fullmatch(r"\d+(?: ?[^\W\d]+| ?¢)?", cell):
                raise ValueError(_('"{cell}" is not a whole number of cents, as its column says', cell=cell))
            amount = amount.scaleb(-2)

        stated = [self._unit_in_price(cell, written_unit)] if written_unit else []
        stated += self._units_in_title(column)
        stated += self._units_in_columns(row, old)
        stated += filter(None, (find_trailing_unit(row[at], self._currency) for at in self._remarks))
        unit = self._settle_unit(line, row, stated, old)
        if unit.factor != 1:
            amount = self._converted(amount, unit, cell)
        return cells.check_price(amount, cell, self._decimals), unit

    def _unchanged_price(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        if old is None:
            raise ValueError(_("this is a new product, and the file has no {name} column", name=COLUMN_NAMES["price"]))
        unit = self._settle_unit(line, row, list(self._units_in_columns(row, old)), old)
        if unit.amount != PriceUnit(old.per).amount:
            raise ValueError(_("the unit changes, so a price is needed too"))
        return old.price, replace(unit, per=old.per)

    def _converted(self, amount: Decimal, unit: PriceUnit, cell: str) -> Decimal:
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
        if meaning_of("price", written) == "cents" and "/" not in written:
            raise ValueError(_('"{cell}" may be in cents; write the price like 0.99', cell=cell))
        try:
            unit = self._read_unit(written)
        except UnknownUnit:
            if re.fullmatch(r"/ *[^\W\d]+\.?", written):
                raise
            raise cells.not_a_price_error(cell, self._currency) from None
        return unit.spelled_as_in(cell)

    def _units_in_title(self, column: PriceColumn) -> list[PriceUnit]:
        """Return the unit that the title names. One such as "Price (kg/each)" leaves it to each row."""
        if len(column.title.units) > 1 and "per" in self._layout.fields:
            return []
        return [unit.spelled_as_in(self._table.header[column.at]) for unit in column.title.units]

    def _units_in_columns(self, row: list[str], old: Product | None) -> Iterator[PriceUnit]:
        if written := cells.clean_text(self._layout.cell(row, "per")):
            is_own_word = old is not None and old.piece == written
            yield PriceUnit(Per.EACH, word=written) if is_own_word else self._read_unit(written)
        if cell := cells.clean_text(self._layout.cell(row, "by_weight")):
            meaning = meaning_of("cells", cell)
            if meaning == "yes":
                yield BY_WEIGHT
            elif not written:  # a till may have no scale for goods that it prices by the kg
                yield EACH if meaning == "no" else self._read_unit(cell)

    def _is_remark(self, at: int) -> bool:
        return fold(self._table.header[at]) in word_list("notes", "titles")

    def _read_unit(self, written: str) -> PriceUnit:
        word = written.strip(" /")
        if self._named_units and (named := self._named_units.get(fold(word))):
            unit = parse_unit(named, self._currency)
            is_short_word = word.isalpha() and len(word) <= cells.MAX_PIECE_WORD
            return replace(unit, word=unit.word or word) if unit.is_piece and is_short_word else unit
        try:
            return parse_unit(written, self._currency)
        except ValueError as error:
            raise UnknownUnit(str(error), word) from None

    def _settle_unit(self, line: int, row: list[str], stated: list[PriceUnit], old: Product | None) -> PriceUnit:
        """Settle the unit from all that the row and its header state; else take the file's, or the product's own."""
        noted = self._noted_unit(line)
        is_piece = any(unit.is_piece for unit in stated)
        if noted and noted.is_weight and stated and not is_piece:  # "Prices per kg" leaves room for some pieces
            stated = [*stated, noted]
        for one, other in combinations(stated, 2):
            is_vague = BY_WEIGHT in (one, other)
            if one.is_piece != other.is_piece or (not is_vague and one.amount != other.amount):
                raise ValueError(_("the price is given both per {one} and per {other}", one=str(one), other=str(other)))
        if exact := [unit for unit in stated if unit.per]:
            unit = max(exact, key=lambda found: bool(found.word))
        else:
            unit = self._unstated_unit(noted, BY_WEIGHT in stated, old)
        if not unit.is_piece:
            self._check_not_a_pack(row, unit)
            if not stated and not noted:
                self._check_name_is_no_pack(row, unit, old)
        return unit

    def _noted_unit(self, line: int) -> PriceUnit | None:
        """Return the unit of the last note above a line; or of the only one, if that is a footer."""
        notes = self._layout.noted_units
        above = [
            unit for start, unit in notes if start <= line or (len(notes) == 1 and start > self._table.rows[-1][0])
        ]
        return above[-1] if above else None

    def _unstated_unit(self, noted: PriceUnit | None, is_weighed: bool, old: Product | None) -> PriceUnit:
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
        if default is None or (default is not noted and default.is_piece != own.is_piece):
            return own
        if default.is_piece != own.is_piece or (default is not noted and default.per is not own.per):
            raise ValueError(
                _("the file's prices are per {unit}, but this product's is per {per}", unit=str(default), per=old.per)
            )
        return default

    def _check_not_a_pack(self, row: list[str], unit: PriceUnit) -> None:
        """Refuse a price per kg beside a size such as "2.5 kg bag", as it may be the price of the bag."""
        for at in self._layout.fields.get("content", []) + self._layout.fields.get("variation", []):
            cell = cells.clean_text(row[at])
            size = find_weight(cell, self._currency)
            if size and size.amount != unit.amount:
                cause = _('the price may be for "{cell}" and not per {unit}', cell=cell, unit=str(unit))
                raise column_error(cause, self._table.column_key(at))

    def _check_name_is_no_pack(self, row: list[str], unit: PriceUnit, old: Product | None) -> None:
        """Refuse to assume a weight for "Potatoes 2.5 kg bag", unless it is already sold so under that name."""
        name = cells.clean_text(self._layout.cell(row, "name"))
        size = find_weight(name, self._currency)
        if size and size.amount != unit.amount and not (old and old.name == name and old.per is unit.per):
            raise ValueError(
                _(
                    'the price of "{name}" may be for the pack and not per {unit}; give this row its own unit',
                    name=cells.shorten(name),
                    unit=str(unit),
                )
            )

    def _check_kind_of_price(self, row: list[str]) -> None:
        """Check what some lists say in each row: the price's currency, its list, and whether it includes tax."""
        for name in "currency", "price_type", "tax_included":
            if name not in self._layout.fields or not (cell := cells.clean_text(self._layout.cell(row, name))):
                continue
            if name == "currency":
                is_wrong = bool(cells.normalize_without_currency(cell, self._currency).strip(" ()"))
            elif name == "price_type":
                is_wrong = bool(read_price_title(cell, self._currency).tags & NOT_FOR_SHOPPERS)
            else:
                is_wrong = meaning_of("cells", cell) != "yes" and self._currency not in NET_PRICE_CURRENCIES
            if is_wrong:
                title = self._table.column_key(self._layout.fields[name][0])
                raise ValueError(
                    _('"{cell}" under "{title}" says that shoppers here do not pay this price', cell=cell, title=title)
                )

    def _check_price_is_whole(self, line: int, row: list[str], column: PriceColumn) -> None:
        """Refuse an unquoted 2,49 or 1,250.00, which in a comma-separated file spills into the next column."""
        if self._table.separator != ",":
            return
        is_too_long = self._table.written_width[line] > len(self._table.header)
        # In a row that is too long, an earlier cell may have spilled into the price.
        first = 1 if is_too_long else column.at
        for at in range(first, min(column.at + 1, len(row) - 1)):
            if "," in row[at]:
                continue
            both = f"{row[at].strip()},{row[at + 1].strip()}"
            has_thousands = re.fullmatch(r"\D*\d{1,3},\d{3}\.\d\d", both)
            has_cents = re.fullmatch(r"\D*\d+,\d\d?(?: ?[^\w\s].*)?", both) and not column.is_in_cents
            if has_thousands or (has_cents and (is_too_long or self._may_be_cents(line, row, at + 1))):
                raise ValueError(
                    _('"{joined}" may be one price or two cells; write the price like 2.49, or in quotes', joined=both)
                )

    def _may_be_cents(self, line: int, row: list[str], at: int) -> bool:
        """Whether one or two digits after a whole price may be its cents, and not a cell of their own."""
        if at in self._layout.answered:
            return False
        meaning = self._layout.meaning(at)
        sample = self._table.sample(at)[:20]
        is_among_words = meaning is None and (len(sample) < 2 or not all(map(cells.is_amount, sample)))
        return (
            meaning in _TEXT_FIELDS
            or is_among_words
            or self._may_have_decimal_commas
            or self._table.written_width[line] > self._shortest_row
            or (row[at].strip().startswith("0") and len(row[at].strip()) == 2)
        )

    @cached_property
    def _may_have_decimal_commas(self) -> bool:
        has_points = any("." in cell for price in self._layout.prices for cell in self._table.sample(price.at))
        return self._currency not in POINT_CURRENCIES and not has_points

    @cached_property
    def _shortest_row(self) -> int:
        return min(self._table.written_width.values())
