"""Works out what a price list changes, and which of its rows are bad or must be held."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from kiosk.catalog.lists.columns import find_layout, is_header
from kiosk.catalog.lists.layout import Answers, RowError, TableLayout, find_named_columns
from kiosk.catalog.lists.row_prices import MissingUnit, PriceReader, UnknownUnit
from kiosk.catalog.lists.rows import RowReader
from kiosk.catalog.lists.sheets import MAX_ROWS, read_sheet_bytes, read_sheets, too_many_rows_error
from kiosk.catalog.lists.tables import find_tables, read_fixed_width
from kiosk.catalog.sellable import describe_leap, describe_till_conflict, find_till_conflicts, is_leap
from kiosk.errors import UserError
from kiosk.files import readable_path
from kiosk.messages import LazyString, _, join_messages
from kiosk.selling.product import Product
from kiosk.settings.schema import Settings

MAX_TABLES = 200  # sheets, and headers within them
MAX_PROBLEMS_SHOWN = 30
FEW_PROBLEMS = 4  # more than this, and more than there are good rows, put the whole file in doubt


@dataclass(frozen=True, order=True)
class RowLocation:
    table: int
    line: int
    sheet: str = field(compare=False)

    def __str__(self) -> LazyString:
        if self.sheet:
            return _("{sheet}, line {line}", sheet=self.sheet, line=self.line)
        return _("line {line}", line=self.line)


@dataclass(frozen=True)
class RowProblem:
    """A row that changes nothing."""

    location: RowLocation
    cause: str
    code: str = ""  # unless it could not be read
    leap: Product | None = None  # the row's product, if all that is wrong is the leap of its price
    screen_cause: str = ""  # if `cause` names an option of the command line

    def explain(self, for_screen: bool) -> str:
        """Return the cause, with the advice for the staff screens or for the command line."""
        return self.screen_cause if for_screen and self.screen_cause else self.cause

    def __str__(self) -> LazyString:
        return _("{place}: {cause}", place=str(self.location), cause=self.explain(for_screen=True))


@dataclass(frozen=True)
class ImportOptions:
    replace_all: bool = False  # take absent products off sale
    accepted_leaps: Collection[Product] | bool = False  # those whose price may leap, or True for all
    skips_bad_rows: bool = False
    branch: str | None = None


@dataclass
class ImportChanges:
    added: list[Product] = field(default_factory=list)
    changed: list[Product] = field(default_factory=list)
    unchanged: list[Product] = field(default_factory=list)
    withdrawn: list[Product] = field(default_factory=list)
    not_for_sale: int = 0  # rows so marked, whose product is not on sale here anyway
    problems: list[RowProblem] = field(default_factory=list)
    before: dict[str, Product] = field(default_factory=dict)  # by code
    mentioned: set[int] = field(default_factory=set)  # the code of every row
    unknown_units: list[str] = field(default_factory=list)
    lacks_unit: bool = False

    @property
    def good_rows(self) -> int:
        return len(self.added) + len(self.changed) + len(self.unchanged)

    @property
    def leaps(self) -> list[Product]:
        return [problem.leap for problem in self.problems if problem.leap]

    @property
    def is_all_bad(self) -> bool:
        """Whether there are bad rows, and nothing else."""
        return bool(self.problems) and not self.good_rows and not self.leaps

    @property
    def is_mostly_bad(self) -> bool:
        """Whether the file as a whole is in doubt, as one in cents would be."""
        bad = sum(bool(problem.code) for problem in self.problems)  # goods without a code are for the till alone
        return self.is_all_bad or bad > max(self.good_rows, FEW_PROBLEMS)


@dataclass
class _Rows:
    """What the rows say, by the number of their code."""

    listed: dict[int, tuple[RowLocation, Product]] = field(default_factory=dict)
    off_sale: set[int] = field(default_factory=set)
    names_without_code: set[str] = field(default_factory=set)


class PriceList:
    def __init__(
        self,
        file: Path,
        settings: Settings,
        given: Answers | None = None,
        overrides_units: bool = False,
        data: bytes | None = None,
    ) -> None:
        """Read a file, or its `data` if that is at hand. `given` are answers beside those in the settings."""
        code_page = settings.store.code_page
        choices = settings.price_list
        self.file = file
        self.path = readable_path(file, code_page)  # for messages and the change log
        self.given = given or Answers()
        self.saved = Answers(dict(choices.columns), dict(choices.units), choices.per)
        self.given.check_units("--unit, --per")
        self.saved.check_units("settings.toml, [price_list]")
        self._settings = settings
        self._overrides_units = overrides_units

        recognises = partial(is_header, answers=(self.saved, self.given), currency=settings.store.currency)
        data = read_sheet_bytes(file) if data is None else data
        sheets = read_sheets(self.path, data, code_page, recognises, read_fixed_width)
        tables = list(islice(find_tables(sheets, recognises, settings.scale.unit), MAX_TABLES + 1))
        if len(tables) > MAX_TABLES:
            raise UserError(
                _("{path} has over {most} tables, the limit for a price list.", path=self.path, most=MAX_TABLES)
            )
        if sum(len(table.rows) for table in tables) > MAX_ROWS:
            raise too_many_rows_error(self.path)
        if not tables:
            lacking = _(
                "{path} has no header row that names a code column and another, as in: code,name,price,per",
                path=self.path,
            )
            advice = _(
                "It was read as Unicode or {code_page}; if it is neither, save it as UTF-8.", code_page=code_page
            )
            raise UserError(join_messages("\n", [lacking, advice]))
        self.tables = [table for table in tables if table.rows]

    @cached_property
    def layouts(self) -> list[TableLayout]:
        """The tables that are imported. Raises a Question while one of them is unclear."""
        if not self.tables:
            raise UserError(_("{path} has a header but no products.", path=self.path))
        currency = self._settings.store.currency
        for key, name in self.given.columns.items():
            if name == "price" and not any(
                find_named_columns(table, {key: name}, by_position=True) for table in self.tables
            ):
                raise UserError(_('{path} has no column "{title}".', path=self.path, title=key))
        layouts = [find_layout(table, self.saved, self.given, currency) for table in self.tables]
        # Beside a sheet with prices, one without is a list of suppliers or the like, whose numbers are no codes.
        return [layout for layout in layouts if layout.prices] or layouts

    @property
    def ignored_columns(self) -> list[str]:
        titled = (layout for layout in self.layouts if not layout.table.till.widths)
        return list(
            dict.fromkeys(layout.table.column_key(at) for layout in titled for at in layout.unexplained_columns())
        )

    @property
    def ignored_sheets(self) -> list[str]:
        used = {layout.table.sheet for layout in self.layouts}
        return list(dict.fromkeys(table.sheet for table in self.tables if table.sheet not in used))

    def compare(self, present: list[Product], options: ImportOptions) -> ImportChanges:
        """Compare the list with the catalog."""
        # The barcode cannot tell 101 from 00101, and spreadsheets drop the zeros, so they are one product.
        known = {int(product.code): product for product in present}
        changes = ImportChanges(before={product.code: product for product in present})
        rows = self._read(known, changes)
        listed = rows.listed
        if options.accepted_leaps is not True:
            _hold_leaps(known, listed, options.accepted_leaps or (), changes)

        staying = listed.keys() | {int(problem.code) for problem in changes.problems if problem.code}
        for number, product in known.items():
            is_absent = options.replace_all and product.name not in rows.names_without_code
            if product.on_sale and number not in staying and (number in rows.off_sale or is_absent):
                changes.withdrawn.append(replace(product, on_sale=False))
        withdrawn = {int(product.code): product for product in changes.withdrawn}
        changes.not_for_sale = len(rows.off_sale - staying - withdrawn.keys())
        changes.mentioned = staying | rows.off_sale
        self._hold_mistaken(known | withdrawn, listed, changes)

        for number, (_line, new) in listed.items():
            if number not in known:
                changes.added.append(new)
            elif new == known[number]:
                changes.unchanged.append(new)
            else:
                changes.changed.append(new)
        changes.problems.sort(key=lambda problem: problem.location)
        return changes

    def build_refusal(self, changes: ImportChanges) -> UserError:
        """Return the error that lists the problems, for an import that is all or nothing."""
        lines = [_("Nothing was changed, because of these lines in {path}:", path=self.path)]
        lines += [join_messages("", ["  ", line]) for line in describe_row_problems(changes.problems)]
        if len(changes.leaps) < len(changes.problems) and self.ignored_columns:
            columns = ", ".join(self.ignored_columns[:MAX_PROBLEMS_SHOWN])
            lines.append(_("Columns that are not used: {columns}. --column says what one is.", columns=columns))
        if changes.leaps:
            lines.append(_("If those prices are meant, add --accept-leaps, or import the list on the staff screens."))
        if changes.good_rows and not changes.is_mostly_bad:
            lines.append(_("--skip-bad-rows imports the other rows."))
        return UserError(join_messages("\n", lines))

    def _rows(self) -> Iterator[tuple[RowReader, RowLocation, list[str]]]:
        for number, layout in enumerate(self.layouts):
            prices = PriceReader(layout, self._settings, self.saved, self.given, self._overrides_units)
            reader = RowReader(layout, self._settings, prices)
            for line, row in layout.table.rows:
                if not reader.is_blank(row):
                    yield reader, RowLocation(number, line, layout.table.sheet), row

    def _read(self, known: dict[int, Product], changes: ImportChanges) -> _Rows:
        """Read every row, and note the bad ones in `changes`."""
        rows = _Rows()
        first_places: dict[int, RowLocation] = {}
        for reader, place, row in self._rows():
            code = reader.code(row, known)
            try:
                if not reader.is_on_sale(row):  # whatever else is wrong with such a row does no harm
                    rows.off_sale |= {int(code)} if code else set()
                    continue
                if not code:
                    reader.require_code(row)
                number = int(code)
                first_place = first_places.setdefault(number, place)
                new = reader.product(place.line, row, code, known.get(number))
                if first_place is place:
                    rows.listed[number] = place, new
                elif number not in rows.listed or not _is_repeated(rows.listed[number], place, new):
                    raise ValueError(_("the code {code} is also on {place}", code=code, place=str(first_place)))
            except ValueError as error:
                screen_cause = error.screen_message if isinstance(error, RowError) else ""
                changes.problems.append(RowProblem(place, str(error), code, screen_cause=screen_cause))
                changes.lacks_unit |= isinstance(error, MissingUnit)
                if isinstance(error, UnknownUnit) and error.word not in changes.unknown_units[:MAX_PROBLEMS_SHOWN]:
                    changes.unknown_units.append(error.word)
                if code:
                    rows.listed.pop(int(code), None)  # of two rows that disagree, neither is believed
                else:
                    rows.names_without_code.add(" ".join(reader.layout.cell(row, "name").split()))
        del changes.unknown_units[MAX_PROBLEMS_SHOWN:]
        return rows

    def _hold_mistaken(
        self, known: dict[int, Product], listed: dict[int, tuple[RowLocation, Product]], changes: ImportChanges
    ) -> None:
        """Hold the rows that the till would take for a product with another price, until no such row is left."""
        while True:
            catalog = known | {number: product for number, (_, product) in listed.items()}
            mistaken = find_till_conflicts(self._settings, catalog.values())
            if not (codes := [code for code in mistaken if int(code) in listed]):
                return
            for code in codes:
                place, _ = listed.pop(int(code))
                changes.problems.append(RowProblem(place, describe_till_conflict(mistaken[code]), code))


def _is_repeated(first: tuple[RowLocation, Product], place: RowLocation, new: Product) -> bool:
    """Whether a row only says again what an earlier one said. Another sheet may have fewer columns."""
    first_place, product = first
    if first_place.table == place.table:
        return new == product
    return (new.name, new.price, new.per) == (product.name, product.price, product.per)


def _hold_leaps(
    known: dict[int, Product],
    listed: dict[int, tuple[RowLocation, Product]],
    accepted: Collection[Product],
    changes: ImportChanges,
) -> None:
    accepted_prices = {(product.code, product.price, product.per) for product in accepted}
    for number, (place, new) in list(listed.items()):
        old = known.get(number)
        if old and is_leap(old, new.price, new.per) and (new.code, new.price, new.per) not in accepted_prices:
            changes.problems.append(RowProblem(place, describe_leap(old, new), new.code, new))
            del listed[number]


def describe_row_problems(problems: list[RowProblem], for_screen: bool = False) -> list[str]:
    """Return a line for each of the first problems, and one that counts the rest. A frequent cause has one line."""
    by_cause: dict[str, list[RowProblem]] = {}
    for problem in problems:
        by_cause.setdefault(problem.cause, []).append(problem)
    lines: list[str] = []
    described = 0
    for problem in problems:
        if len(lines) == MAX_PROBLEMS_SHOWN:
            lines.append(_("and {count} more", count=len(problems) - described))
            break
        first, *alike = by_cause[problem.cause][: FEW_PROBLEMS + 1]
        cause = problem.explain(for_screen)
        if len(alike) < FEW_PROBLEMS:
            lines.append(_("{place}: {cause}", place=str(problem.location), cause=cause))
            described += 1
        elif problem is first:
            count = len(by_cause[problem.cause])
            lines.append(
                _("{place} and {count} more: {cause}", place=str(first.location), count=count - 1, cause=cause)
            )
            described += count
    return lines


def is_price_list(path: Path, settings: Settings) -> bool:
    """Whether the file is one that an import understands, and that has prices or no rows."""
    try:
        price_list = PriceList(path, settings)
        return not price_list.tables or any(layout.prices for layout in price_list.layouts)
    except UserError:
        return False
