"""Read each row of a table as a product. What is unclear raises ValueError with the cause.

`PriceReader` reads the price and its unit, and `RowReader` all other fields.

A unit may be stated in the price's cell, in its title, in a column, or at the end of a name or remark. All that are
stated must agree, but that a price such as "1.20 each" overrules a weight in its title. A row that states none takes
that of staff's answer, of a note above it, or of the known product.
"""

import re
from collections.abc import Container, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import combinations
from typing import Any

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.fields import COLUMN_LABELS, OPTIONAL_ATTRIBUTES, TEXT_FIELDS, parse_optional_field
from kiosk.catalog.lists.layout import Answers, PriceColumn, RowError, TableLayout, column_error
from kiosk.catalog.lists.price_columns import NET_PRICE_CURRENCIES, NOT_FOR_SHOPPERS
from kiosk.catalog.lists.sheets import STRUCK_OUT
from kiosk.catalog.sellable import find_sale_problem
from kiosk.catalog.vocabulary import (
    BY_WEIGHT,
    EACH,
    PriceUnit,
    Tag,
    ends_in_pack_word,
    find_remarked_unit,
    find_trailing_unit,
    find_weight,
    has_off_sale_mark,
    meaning_of,
    parse_unit,
    read_price_title,
    read_title,
    word_list,
)
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.schema import Settings

POINT_CURRENCIES = ("CNY", "GBP", "JPY", "USD")  # never written with a decimal comma
JIN_CURRENCY = "CNY"  # where "by weight" may mean by the kg or by the 斤
_NEIGHBOUR_SAMPLE_SIZE = 20  # cells of the column after the price
MIN_IN_STORE_DIGITS = 6  # a prefix and an item
_COUNT = re.compile(r"x? ?(\d{1,3})(?:[.,]0+)?\D*")  # "3", "3.0" or "3 pcs"
_TOTAL_COLUMNS = 3  # the word "Total" stands in one of the first


class UnknownUnit(RowError):
    """A row's unit is a word that is not known. Staff can say what it means."""

    def __init__(self, cause: str, word: str) -> None:
        super().__init__(cause, _('say what it is with --unit "{word}=UNIT", or on the staff screen', word=word))
        self.word = word


class MissingUnit(RowError):
    """Nothing says what a row's price is for. Staff can give one unit for the whole file."""

    def __init__(self) -> None:
        advice = _("give one for the whole file with --per, or on the staff screen")
        super().__init__(_("the unit is missing"), advice)


def _pack_error(name: str, unit: PriceUnit) -> ValueError:
    return ValueError(
        _(
            'the price of "{name}" may be for the pack and not per {unit}; '
            'give this row its own unit, by writing "/each" or "/{unit}" after its price',
            name=cells.shorten(name),
            unit=str(unit),
        )
    )


def _is_multiple(cell: str) -> bool:
    """Return whether a cell is only a count such as "2 for" or "x3". An offer, "2 for 3.00", has more."""
    counts = re.findall(r"\d+", cell)
    if len(counts) != 1 or counts == ["1"]:
        return False
    return fold(cell.replace(counts[0], "")) in word_list("notes", "multiples")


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
        self._count_columns = layout.count_columns()

    def read(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        """Return a row's price, converted to the unit that is stored, and that unit. `old` is the known product."""
        if not self._layout.prices:
            return self._unchanged_price(line, row, old)
        prices = self._layout.prices
        column = next((price for price in prices if row[price.index].strip()), prices[0])
        cell = cells.clean_text(row[column.index])
        if not cell:
            raise ValueError(_("the {name} is missing", name=COLUMN_LABELS["price"]))
        if cell.endswith(STRUCK_OUT):
            raise ValueError(_("the price is struck out; delete the row, or write the price that holds"))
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
        amount, written_unit = cells.parse_amount(cell, self._currency, 0 if column.is_in_cents else self._decimals)
        if column.is_in_cents:
            if meaning_of("price", written_unit) == Tag.CENTS:
                written_unit = ""
            if written_unit or not re.fullmatch(r"\d+(?: ?[^\W\d]+| ?¢)?", cell):
                cause = _('"{cell}" is not a whole number of cents, as its column says', cell=cell)
                raise cells.error_with_remedy(cause, _("correct the price or the title"))
            amount = amount.scaleb(-2)

        stated = [self._unit_in_price(cell, written_unit)] if written_unit else []
        in_title = self._units_in_title(column)
        if stated and stated[0].is_piece:  # "1.20 each" is an exception to "Price/kg"
            in_title = [unit for unit in in_title if unit.is_piece]
        stated += self._units_in_columns(row, old)
        stated += self._units_in_texts(row)
        unit = self._choose_unit(line, row, in_title + stated, old)
        if not (stated or unit.is_piece):
            self._check_is_no_piece(row, unit, old, is_from_title=bool(in_title))
        if old and amount > old.price and old.per is Per.EACH and unit.is_piece:
            self._check_price_is_for_one(row, amount, old)
        if unit.factor != 1:
            amount = self._convert_price(amount, unit, cell)
        return cells.check_price(amount, cell, self._decimals), unit

    def _unchanged_price(self, line: int, row: list[str], old: Product | None) -> tuple[Decimal, PriceUnit]:
        """Return a known product's price, for a list that has no prices."""
        if old is None:
            raise ValueError(_("this is a new product, and the file has no {name} column", name=COLUMN_LABELS["price"]))
        unit = self._choose_unit(line, row, list(self._units_in_columns(row, old)), old)
        if unit.amount != PriceUnit(old.per).amount:
            raise ValueError(_("the unit changes, so a price is needed too"))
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
        if meaning_of("price", written) == Tag.CENTS and "/" not in written:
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
        return [unit.spelled_as_in(self._table.header[column.index]) for unit in column.title.units]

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

    def _units_in_texts(self, row: list[str]) -> Iterator[PriceUnit]:
        """Yield the units that the name and the remarks state. Refuse a remark such as "2 for"."""
        if unit := find_trailing_unit(self._layout.cell(row, "name"), self._currency):
            yield unit
        for index in self._remark_columns:
            remark = row[index]
            if not remark:
                continue
            self._check_not_several(row, index)
            if unit := find_remarked_unit(remark, self._currency):
                yield unit

    def _read_unit(self, written: str) -> PriceUnit:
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

    def _choose_unit(self, line: int, row: list[str], stated: list[PriceUnit], old: Product | None) -> PriceUnit:
        """Return the one unit that the row and its header state; or else the file's, or the product's own."""
        noted = self._noted_unit(line)
        is_piece = any(unit.is_piece for unit in stated)
        if noted and noted.is_weight and stated and not is_piece:  # "Prices per kg" leaves room for some pieces
            stated = [*stated, noted]
        for one, other in combinations(stated, 2):
            is_vague = BY_WEIGHT in (one, other)
            if one.is_piece != other.is_piece or (not is_vague and one.amount != other.amount):
                cause = _("the price is given both per {one} and per {other}", one=str(one), other=str(other))
                raise cells.error_with_remedy(cause, _("remove the unit that is wrong"))
        if exact := [unit for unit in stated if unit.per]:
            unit = max(exact, key=lambda found: bool(found.word))
        else:
            unit = self._default_unit(noted, BY_WEIGHT in stated, old)
        if not unit.is_piece:
            self._check_not_a_pack(row, unit)
            if not stated and not noted:
                self._check_name_is_no_pack(row, unit, old)
        elif not stated:
            for index in self._layout.fields.get("content", []):
                self._check_not_several(row, index)
        return unit

    def _noted_unit(self, line: int) -> PriceUnit | None:
        """Return the unit of the last note above a line; or of the only one, if that is a footer."""
        notes = self._layout.noted_units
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
        is_same_type = default.is_piece == own.is_piece
        is_answer = default is not noted
        if is_answer and not is_same_type:  # "per kg" for the whole file leaves known pieces as they are
            return own
        if not is_same_type or (is_answer and default.per is not own.per):
            cause = _(
                "the file's prices are per {unit}, but this product's is per {per}", unit=str(default), per=old.per
            )
            raise cells.error_with_remedy(cause, _("give this row its own unit"))
        return default

    def _check_not_a_pack(self, row: list[str], unit: PriceUnit) -> None:
        """Refuse a price per kg beside a size such as "2.5 kg bag", as it may be the price of the bag."""
        for index in self._layout.fields.get("content", []) + self._layout.fields.get("variation", []):
            cell = cells.clean_text(row[index])
            size = find_weight(cell, self._currency)
            if size and size.amount != unit.amount:
                cause = _('the price may be for "{cell}" and not per {unit}', cell=cell, unit=str(unit))
                raise column_error(cause, self._table.column_key(index))

    def _check_not_several(self, row: list[str], index: int) -> None:
        if _is_multiple(row[index]):
            raise self._several_error(row, index)

    def _several_error(self, row: list[str], index: int) -> RowError:
        cause = _('"{cell}" says that the price may be for several', cell=cells.shorten(row[index]))
        return column_error(cause, self._table.column_key(index))

    def _check_price_is_for_one(self, row: list[str], price: Decimal, old: Product) -> None:
        """Refuse a known piece's price that is nearer, by ratio, to the old price of a pack's count than of one.

        The count alone says nothing, as it is mostly the size of the supplier's case, a grade or the stock.
        """
        max_count = (price / old.price) ** 2
        for index in self._count_columns:
            found = _COUNT.fullmatch(row[index].strip())
            if found and 1 < int(found[1]) <= max_count and not find_weight(row[index], self._currency):
                raise self._several_error(row, index)

    def _check_is_no_piece(self, row: list[str], unit: PriceUnit, old: Product | None, is_from_title: bool) -> None:
        """Refuse the whole list's weight for a new "Lettuce head", and a title's weight for any known piece."""
        if old and old.per is not Per.EACH:
            return
        name = self._layout.cell(row, "name") or (old.name if old else "")
        if (old and is_from_title) or ends_in_pack_word(name):
            raise _pack_error(name, unit)

    def _check_name_is_no_pack(self, row: list[str], unit: PriceUnit, old: Product | None) -> None:
        """Refuse to assume a weight for "Potatoes 2.5 kg bag", unless it is already sold so under that name."""
        name = cells.clean_text(self._layout.cell(row, "name"))
        size = find_weight(name, self._currency)
        if size and size.amount != unit.amount and not (old and old.name == name and old.per is unit.per):
            raise _pack_error(name, unit)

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
            has_thousands = re.fullmatch(r"\D*\d{1,3},\d{3}\.\d\d", both)
            has_cents = re.fullmatch(r"\D*\d+,\d\d?(?: ?[^\w\s].*)?", both) and not column.is_in_cents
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


class RowReader:
    """Reads the rows of one table, by its layout."""

    def __init__(self, layout: TableLayout, settings: Settings, prices: PriceReader) -> None:
        self.layout = layout
        self._settings = settings
        self._prices = prices
        header = layout.table.header
        self._width = max((index for index, title in enumerate(header, 1) if title.strip()), default=len(header))
        self._optional = [name for name in OPTIONAL_ATTRIBUTES if name in layout.fields and name != "ean"]
        statuses = layout.fields.get("status", []) + layout.fields.get("off_sale", [])
        # For each status column, whether a yes in it takes the row off sale, as under "Archived".
        self._is_negative = {index: self._has_negative_title(index) for index in statuses}
        # The status columns in which an empty cell is a no, and those in which an x is a cross and not a tick.
        self._blank_is_no = {index for index in statuses if self._has_only_yes(index)}
        self._has_ticks = {index for index in statuses if {"✓", "√"} & set(layout.table.column(index))}
        self._remark_columns = layout.remark_columns()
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

    def read_product(self, line: int, row: list[str], code: str, old: Product | None) -> Product:
        """Return the product. A column that the file has replaces what is stored; one that it lacks leaves that."""
        layout = self.layout
        if any(map(str.strip, row[self._width :])):
            raise ValueError(_("there are more cells than headers; a cell that holds the separator needs quotes"))
        values: dict[str, Any] = {"on_sale": True}
        if "name" in layout.fields or not old:
            values["name"] = self._read_name(row)
        _line, last_row = layout.table.rows[-1]
        if row is last_row and self._looks_like_total(row) and not (old and old.name == values.get("name")):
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
            values |= self._read_barcode(layout.cell(row, "ean"), code, unit.is_piece, values.get("till_code", ""))

        product = replace(old, **values) if old else Product(code, **values)
        if problem := find_sale_problem(self._settings, product):
            raise ValueError(problem)
        return product

    def _is_off_sale_heading(self, line: int) -> bool:
        heading = self.layout.table.heading_above(line)
        return bool(heading) and meaning_of("notes", heading) == "off_sale"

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
        raise column_error(cause, title)

    def _read_name(self, row: list[str]) -> str:
        """Return the name, followed by each variation that it does not hold already."""
        name = cells.parse_name(self._required_cell(row, "name"))
        for index in self.layout.fields.get("variation", []):
            variation = cells.clean_text(row[index])
            if not variation or meaning_of("cells", variation) == "no_variation":
                continue
            # "S" is part of many names, and is none of their words.
            is_word = fold(variation) in map(fold, re.split(r"[\s,()/-]+", name))
            is_short = len(variation) < 4 and variation.isascii()
            if not is_word and (is_short or fold(variation) not in fold(name)):
                name = f"{name} {variation}"
        return name

    def _read_barcode(self, cell: str, code: str, is_piece: bool, till_code: str) -> dict[str, str]:
        """Read the barcode column, where tills also keep the item number that their scale labels carry."""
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
            raise ValueError(_("this is a new product, and the file has no {name} column", name=COLUMN_LABELS[name]))
        cell = self.layout.cell(row, name)
        if not cells.clean_text(cell):
            raise ValueError(_("the {name} is missing", name=COLUMN_LABELS[name]))
        return cell
