"""Read a price list, and work out what it changes and which of its rows are bad or must be held. Nothing is saved."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from kiosk.catalog.cells import MAX_LISTED, error_with_remedy
from kiosk.catalog.lists.columns import find_layout, is_header
from kiosk.catalog.lists.layout import Answers, TableLayout, find_named_columns
from kiosk.catalog.lists.prices import PriceReader
from kiosk.catalog.lists.row_errors import CrossedOutRow, MissingUnit, PossiblePack, RowError, UnknownUnit
from kiosk.catalog.lists.rows import RowReader
from kiosk.catalog.lists.sheets import (
    MAX_ROWS,
    is_workbook,
    read_sheet_bytes,
    read_sheets,
    too_large_error,
    too_many_rows_error,
)
from kiosk.catalog.lists.tables import ListTable, find_tables, read_fixed_width
from kiosk.catalog.sellable import describe_leap, describe_till_conflict, find_till_conflicts, is_leap
from kiosk.errors import UserError
from kiosk.files import readable_path
from kiosk.messages import LazyString, _, join_messages
from kiosk.selling.product import Product
from kiosk.settings.schema import Settings

MAX_TABLES = 200  # sheets, and headers within them
FEW_PROBLEMS = 4  # more than this, and more than there are good rows, put the whole file in doubt


@dataclass(frozen=True, order=True)
class RowLocation:
    """Where a row stands in its file."""

    table: int
    line: int
    sheet: str = field(compare=False)

    def __str__(self) -> LazyString:
        if self.sheet:
            return _("{sheet}, line {line}", sheet=self.sheet, line=self.line)
        return _("line {line}", line=self.line)


@dataclass(frozen=True)
class RowProblem:
    """A row that is not imported, with the cause."""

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
    """How a price list is applied to the catalog."""

    replace_all: bool = False  # take absent products off sale
    accepted_leaps: Collection[Product] | bool = False  # those whose price may leap, or True for all
    skips_bad_rows: bool = False
    branch: str | None = None  # whose prices these are, if not the whole chain's


@dataclass
class ImportChanges:
    """What a price list would do to the catalog."""

    added: list[Product] = field(default_factory=list)
    changed: list[Product] = field(default_factory=list)
    unchanged: list[Product] = field(default_factory=list)
    withdrawn: list[Product] = field(default_factory=list)
    not_for_sale: int = 0  # rows so marked, whose product is not on sale here anyway
    problems: list[RowProblem] = field(default_factory=list)
    before: dict[str, Product] = field(default_factory=dict)  # by code
    mentioned: set[int] = field(default_factory=set)  # the code of every row
    unknown_units: list[str] = field(default_factory=list)  # words that staff can explain
    lacks_unit: bool = False  # staff can give one for the whole file
    pack_columns: list[str] = field(default_factory=list)  # staff can say that the prices are not for their amounts

    def add_bad_row(self, location: RowLocation, code: str, error: ValueError) -> None:
        """Add a row's problem, and the question for staff that could settle it."""
        screen_cause = error.screen_message if isinstance(error, RowError) else ""
        self.problems.append(RowProblem(location, str(error), code, screen_cause=screen_cause))
        if isinstance(error, MissingUnit):
            self.lacks_unit = True
        elif isinstance(error, PossiblePack) and error.title not in self.pack_columns:
            self.pack_columns.append(error.title)
        elif isinstance(error, UnknownUnit) and error.word not in self.unknown_units:
            self.unknown_units = [*self.unknown_units, error.word][:MAX_LISTED]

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
class _ParsedRows:
    """What the rows say, by the number of their code."""

    listed: dict[int, tuple[RowLocation, Product]] = field(default_factory=dict)
    off_sale: set[int] = field(default_factory=set)
    names_without_code: set[str] = field(default_factory=set)  # of bad rows; those products do not count as absent
    first_locations: dict[int, RowLocation] = field(default_factory=dict)  # of good and bad rows alike

    def add(self, location: RowLocation, code: str, new: Product) -> None:
        """List a row's product. Raise ValueError if an earlier row with its code says something else."""
        number = int(code)
        first_location = self.first_locations.setdefault(number, location)
        if first_location is location:
            self.listed[number] = location, new
        elif number not in self.listed or not _is_repeated(self.listed[number], location, new):
            cause = _("the code {code} is also on {place}", code=code, place=str(first_location))
            raise error_with_remedy(cause, _("delete one of the rows, or give it another code"))

    def hold(self, location: RowLocation, code: str) -> None:
        """Keep a bad row's code from being imported, even if another row with that code is good."""
        self.first_locations.setdefault(int(code), location)
        self.listed.pop(int(code), None)


class PriceList:
    """A file that has been split into tables. `compare` reads its rows against the catalog."""

    def __init__(
        self,
        file: Path,
        settings: Settings,
        given: Answers | None = None,
        overrides_units: bool = False,
        data: bytes | None = None,
    ) -> None:
        """Read a file, or its `data` if that is at hand. `given` are answers beside those in the settings.

        With `overrides_units`, the unit that is given for the whole file replaces that of known products too.
        """
        saved = settings.price_list
        self.file = file
        self.path = readable_path(file, settings.store.code_page)  # for messages and the change log
        self.given = given or Answers()
        self.saved = Answers(columns=dict(saved.columns), units=dict(saved.units), per=saved.per)
        self.given.check_units("--unit, --per")
        self.saved.check_units("settings.toml, [price_list]")
        self._settings = settings
        self._overrides_units = overrides_units

        data = read_sheet_bytes(file) if data is None else data
        self.tables = [table for table in self._find_tables(data) if table.rows]

    def _find_tables(self, data: bytes) -> list[ListTable]:
        """Return the file's tables. Raise UserError if it has none, or is over a limit."""
        store = self._settings.store
        is_header_row = partial(is_header, answers=(self.saved, self.given), currency=store.currency)
        sheets = read_sheets(self.path, data, store.code_page, is_header_row, read_fixed_width)
        tables = list(islice(find_tables(sheets, is_header_row, self._settings.scale.unit), MAX_TABLES + 1))
        if len(tables) > MAX_TABLES:
            cause = _("{path} has over {limit} tables, the limit for a price list.", path=self.path, limit=MAX_TABLES)
            raise too_large_error(cause)
        if sum(len(table.rows) for table in tables) > MAX_ROWS:
            raise too_many_rows_error(self.path)
        if not tables:
            cause = _(
                "{path} has no header row that names a code column and another, as in: code,name,price,per",
                path=self.path,
            )
            if is_workbook(data):
                advice = _("Hidden sheets are not read; if the prices are on one, show it.")
            else:
                advice = _(
                    "It was read as Unicode or {code_page}; if it is neither, save it as UTF-8.",
                    code_page=store.code_page,
                )
            raise UserError(join_messages("\n", [cause, advice]))
        return tables

    @cached_property
    def layouts(self) -> list[TableLayout]:
        """The layouts of the tables that are imported. It raises a ColumnQuestion while one is unclear."""
        if not self.tables:
            cause = _("{path} has a header but no products.", path=self.path)
            raise UserError(join_messages(" ", [cause, _("Add them, or export the list again.")]))
        currency = self._settings.store.currency
        self._check_given_price_exists()
        layouts = [find_layout(table, self.saved, self.given, currency) for table in self.tables]
        # Beside a sheet with prices, one without is a list of suppliers or the like, whose numbers are no codes.
        return [layout for layout in layouts if layout.prices] or layouts

    def _check_given_price_exists(self) -> None:
        """Refuse a mistyped answer about the price, as another column would be taken in its place."""
        for key, name in self.given.columns.items():
            is_found = any(find_named_columns(table, {key: name}, by_position=True) for table in self.tables)
            if name == "price" and not is_found:
                cause = _('{path} has no column "{title}".', path=self.path, title=key)
                columns = self.tables[0].quote_columns(range(len(self.tables[0].header)))
                raise UserError(join_messages(" ", [cause, _("Name one of these: {columns}.", columns=columns)]))

    @property
    def ignored_columns(self) -> list[str]:
        """The keys of the columns that hold something and are not understood."""
        keys: list[str] = []
        for layout in self.layouts:
            if not layout.table.till.widths:  # a fixed-width file has no titles of its own
                keys += map(layout.table.column_key, layout.unexplained_columns())
        return list(dict.fromkeys(keys))

    @property
    def ignored_sheets(self) -> list[str]:
        """The names of the sheets that are not imported, as they have no prices."""
        used = {layout.table.sheet for layout in self.layouts}
        return list(dict.fromkeys(table.sheet for table in self.tables if table.sheet not in used))

    def compare(self, present: list[Product], options: ImportOptions) -> ImportChanges:
        """Return what the list would change among the `present` products, which include those off sale."""
        # The barcode cannot tell 101 from 00101, and spreadsheets drop the zeros, so they are one product.
        known = {int(product.code): product for product in present}
        changes = ImportChanges(before={product.code: product for product in present})
        rows = self._parse_rows(known, changes)
        listed = rows.listed
        if options.accepted_leaps is not True:
            _hold_leaps(known, listed, options.accepted_leaps or (), changes)

        # A product whose row is bad stays as it is, even if absent ones go off sale.
        staying = listed.keys() | {int(problem.code) for problem in changes.problems if problem.code}
        withdrawn = {}
        for number, product in known.items():
            goes_if_absent = options.replace_all and product.name not in rows.names_without_code
            if product.on_sale and number not in staying and (number in rows.off_sale or goes_if_absent):
                withdrawn[number] = replace(product, on_sale=False)
        changes.withdrawn = list(withdrawn.values())
        changes.not_for_sale = len(rows.off_sale - staying - withdrawn.keys())
        changes.mentioned = staying | rows.off_sale
        self._hold_till_conflicts(known | withdrawn, listed, changes)

        for number, (_location, new) in listed.items():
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
            columns = ", ".join(self.ignored_columns[:MAX_LISTED])
            lines.append(
                _("Columns that are not used: {columns}. Use --column to say what one holds.", columns=columns)
            )
        if changes.leaps:
            lines.append(_("If those prices are right, add --accept-leaps, or import the list on the staff screens."))
        if changes.good_rows and not changes.is_mostly_bad:
            lines.append(_("--skip-bad-rows imports the other rows."))
        return UserError(join_messages("\n", lines))

    def _product_rows(self) -> Iterator[tuple[RowReader, RowLocation, list[str]]]:
        for number, layout in enumerate(self.layouts):
            prices = PriceReader(layout, self._settings, self.saved, self.given, self._overrides_units)
            reader = RowReader(layout, self._settings, prices)
            for line, row in layout.table.rows:
                if not reader.is_blank(row):
                    yield reader, RowLocation(number, line, layout.table.sheet), row

    def _parse_rows(self, known: dict[int, Product], changes: ImportChanges) -> _ParsedRows:
        """Read every row, and note the bad ones in `changes`."""
        rows = _ParsedRows()
        crossed_out = []
        by_name = {product.name: product for product in known.values() if product.on_sale}
        for reader, location, row in self._product_rows():
            code = reader.read_code(row, known)
            old = known.get(int(code)) if code else None
            try:
                if not reader.is_on_sale(location.line, row, old):  # whatever else is wrong with it does no harm
                    if code:
                        rows.off_sale.add(int(code))
                    continue
                if not code:
                    reader.require_code(row)
                reader.check_not_crossed_out(location.line)
                new = reader.read_product(location.line, row, code, old)
                if old and new.name != old.name and new.name in by_name:
                    _refuse_row_number(reader.layout, by_name[new.name])
                rows.add(location, code, new)
            except CrossedOutRow as error:
                crossed_out.append((location, code, error))
            except ValueError as error:
                changes.add_bad_row(location, code, error)
                if code:
                    rows.hold(location, code)
                else:
                    rows.names_without_code.add(" ".join(reader.layout.cell(row, "name").split()))
        for location, code, cause in crossed_out:
            if int(code) not in rows.first_locations:
                changes.add_bad_row(location, code, cause)
        return rows

    def _hold_till_conflicts(
        self, known: dict[int, Product], listed: dict[int, tuple[RowLocation, Product]], changes: ImportChanges
    ) -> None:
        """Hold the rows that the till would take for a product with another price, until no such row is left."""
        while True:
            catalog = known | {number: product for number, (_location, product) in listed.items()}
            conflicts = find_till_conflicts(self._settings, catalog.values())
            codes = [code for code in conflicts if int(code) in listed]
            if not codes:
                return
            for code in codes:
                location, _product = listed.pop(int(code))
                remedy = _("give them the same price, or different till codes")
                changes.add_bad_row(location, code, error_with_remedy(describe_till_conflict(conflicts[code]), remedy))


def _refuse_row_number(layout: TableLayout, namesake: Product) -> None:
    """Refuse to give a product the name of another, if its code may be only the row's number in a sorted list."""
    if layout.has_weak_code:
        title = layout.table.column_key(layout.fields["code"][0])
        raise RowError(
            _(
                '"{name}" has the code {code} here, so "{title}" may only count the rows',
                name=namesake.name,
                code=namesake.code,
                title=title,
            ),
            _('if it holds the codes, add --column "{title}=code"', title=title),
            _("if it holds the codes, say so under Columns"),
        )


def _is_repeated(first: tuple[RowLocation, Product], location: RowLocation, new: Product) -> bool:
    """Return whether a row only says again what an earlier one said. Another sheet may have fewer columns."""
    first_location, product = first
    if first_location.table == location.table:
        return new == product
    return (new.name, new.price, new.per) == (product.name, product.price, product.per)


def _hold_leaps(
    known: dict[int, Product],
    listed: dict[int, tuple[RowLocation, Product]],
    accepted: Collection[Product],
    changes: ImportChanges,
) -> None:
    """Move the rows whose price leaps from `listed` to the problems, unless staff have accepted that very price."""
    accepted_prices = {(product.code, product.price, product.per) for product in accepted}
    for number, (location, new) in list(listed.items()):
        old = known.get(number)
        if old and is_leap(old, new.price, new.per) and (new.code, new.price, new.per) not in accepted_prices:
            changes.problems.append(RowProblem(location, describe_leap(old, new), new.code, leap=new))
            del listed[number]


def describe_row_problems(problems: list[RowProblem], for_screen: bool = False) -> list[str]:
    """Return a line for each of the first problems, and one that counts the rest. A frequent cause has one line."""
    by_cause: dict[str, list[RowProblem]] = {}
    for problem in problems:
        by_cause.setdefault(problem.cause, []).append(problem)
    lines: list[str] = []
    described = 0
    for problem in problems:
        if len(lines) == MAX_LISTED:
            lines.append(_("and {count} more", count=len(problems) - described))
            break
        alike = by_cause[problem.cause]
        cause = problem.explain(for_screen)
        if len(alike) <= FEW_PROBLEMS:
            lines.append(_("{place}: {cause}", place=str(problem.location), cause=cause))
            described += 1
        elif problem is alike[0]:
            count = len(alike)
            lines.append(
                _("{place} and {count} more: {cause}", place=str(problem.location), count=count - 1, cause=cause)
            )
            described += count
    return lines


def is_price_list(path: Path, settings: Settings) -> bool:
    """Return whether an import understands the file, and it has prices or no rows."""
    try:
        price_list = PriceList(path, settings)
        return not price_list.tables or any(layout.prices for layout in price_list.layouts)
    except UserError:
        return False
