"""Works out what a price list changes. It is taken whole or not at all."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kiosk.catalog import cells
from kiosk.catalog.fields import OPTIONAL, read_optional
from kiosk.catalog.sellable import mistaken_at_till, mistaken_for, problem_with
from kiosk.catalog.sheets import UnreadableSheet, read_sheet, sheet_bytes
from kiosk.catalog.vocabulary import FIELD_NAMES, HEADERS, IGNORE, fold
from kiosk.errors import UserError, joined, say
from kiosk.files import readable_path
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings import Settings

MOST_PROBLEMS_SHOWN = 30
POINT_CURRENCIES = ("CNY", "GBP", "JPY", "USD")  # never written with a decimal comma

# "Price (€/kg)", "Preis pro kg", "tare_g": the header proper, then a remark that may name a unit.
_REMARK = re.compile(r"\s*[(\[/€$£¥]|[\s_](?=(?:per|pro|je|au|par|por|in|en|k?g|lbs?|oz|eur|usd|cny)(?![a-z]))")


@dataclass(frozen=True)
class Column:
    index: int
    remark: str


@dataclass
class Changes:
    added: list[Product] = field(default_factory=list)
    changed: list[Product] = field(default_factory=list)
    unchanged: list[Product] = field(default_factory=list)
    withdrawn: list[Product] = field(default_factory=list)
    before: dict[str, Product] = field(default_factory=dict)  # by code


class PriceList:
    def __init__(self, file: Path, settings: Settings, data: bytes | None = None) -> None:
        """`data` is the file's content, if the caller has read it already."""
        if data is None:
            data = sheet_bytes(file)
        path = readable_path(file, settings.store.code_page)
        self.path = path  # for messages and the change log
        self._settings = settings
        self._named = {fold(title): name for title, name in settings.price_list.columns}
        self._units = {fold(word): per for word, per in settings.price_list.units}
        self.unknown_units: dict[str, None] = {}
        rows, self._separator = read_sheet(path, data, settings.store.code_page, self._is_header)
        if not rows:
            lacking = say(
                "{path} has no header row that names a code column and another, as in: code,name,price,per", path=path
            )
            advice = say(
                "It was read as Unicode or {code_page}; if it is neither, save it as UTF-8.",
                code_page=settings.store.code_page,
            )
            raise UserError(joined("\n", [lacking, advice]))
        (_, self._header), *self._rows = rows
        self._columns = _columns(self._header, self._named)
        folded = [fold(title) for title in self._header]
        for column in self._columns.values():
            if folded.count(folded[column.index]) > 1:
                raise UserError(
                    say(
                        '{path} has two columns named "{title}". Remove one.',
                        path=path,
                        title=self._header[column.index],
                    )
                )
        self.named_columns = {title: self._named[fold(title)] for title in self._header if fold(title) in self._named}
        meant = [name for name in self.named_columns.values() if name != IGNORE]
        if twice := next((name for name in meant if meant.count(name) > 1), None):
            raise UserError(
                say("Two columns of {path} were both named as the {name}.", path=path, name=FIELD_NAMES[twice])
            )
        self.has_prices = "price" in self._columns
        self._shows_decimal_points = any("." in self._raw(row, "price") for _, row in self._rows)
        used = {column.index for column in self._columns.values()}
        self.ignored_columns = [
            title
            for index, title in enumerate(self._header)
            if folded[index] and index not in used and title not in self.named_columns
        ]

    def changes(self, present: list[Product], withdraw_absent: bool = False) -> Changes:
        # The barcode cannot tell 101 from 00101, and spreadsheets drop the zeros, so they are one product.
        known = {int(product.code): product for product in present}
        seen: dict[int, tuple[int, Product | None]] = {}
        changes, problems = Changes(before={each.code: each for each in present}), list[tuple[int, str]]()
        for line, row in self._rows:
            try:
                if self._is_heading(row):
                    continue
                code = cells.code(self._required(row, "code"))
                old = known.get(int(code))
                first_line, first = seen.setdefault(int(code), (line, None))
                new = self._product(row, code, old)
                if first_line == line:
                    seen[int(code)] = line, new
                    (changes.added if old is None else changes.unchanged if new == old else changes.changed).append(new)
                elif new != first:
                    raise ValueError(
                        say("the code {code} is also on line {first_line}", code=code, first_line=first_line)
                    )
            except ValueError as error:
                problems.append((line, str(error)))
        listed = {number: product for number, (_, product) in seen.items() if product}
        for code, other in mistaken_at_till(
            self._settings, (listed if withdraw_absent else known | listed).values()
        ).items():
            if int(code) in listed:
                cause = mistaken_for(other)
                problems.append((seen[int(code)][0], cause))
        if problems:
            raise UserError(self._describe(sorted(problems)))
        if not seen:
            raise UserError(say("{path} has a header but no products.", path=self.path))
        if withdraw_absent:
            absent = (product for number, product in known.items() if number not in seen and product.on_sale)
            changes.withdrawn = [replace(product, on_sale=False) for product in absent]
        return changes

    def _is_heading(self, row: list[str]) -> bool:
        """A repeated header, or a lone word such as "Fruit" above a group of rows."""
        filled = [index for index, cell in enumerate(row) if cell.strip()]
        lone_words = filled == [0] and (row[0].startswith("#") or not re.search(r"\d", row[0]))
        return lone_words or row == self._header

    def _product(self, row: list[str], code: str, old: Product | None) -> Product:
        rules, currency = self._settings.rules, self._settings.store.currency
        named = max(index for index, title in enumerate(self._header) if title.strip()) + 1
        if any(map(str.strip, row[named:])):
            raise ValueError(say("there are more cells than headers; a cell that holds the separator needs quotes"))

        self._check_price_is_whole(row)

        # A column that the file has replaces what is stored; one that it lacks leaves that alone.
        values: dict[str, Any] = {"on_sale": True}
        if "name" in self._columns or not old:
            values["name"] = self._required(row, "name")
        units = []
        if "price" in self._columns or not old:
            values["price"], per = cells.price(self._required(row, "price"), currency, rules.currency_decimals)
            units += [per] if per else []
        if written := self._cell(row, "per"):
            units.append(self._unit(written))
        if "price" in self._columns:
            with suppress(ValueError):  # most remarks name only the currency
                units.append(cells.unit(self._columns["price"].remark, currency))
        if len(set(units)) > 1:
            raise ValueError(
                say(
                    "the price is given both per {one} and per {other}",
                    one=units[0],
                    other=next(each for each in units if each != units[0]),
                )
            )
        if not units and not old:
            raise ValueError(say("the unit is missing: kg, 500g, 100g, lb or each"))
        if units:
            values["per"] = units[0]
        if old and "price" not in values and values.get("per", old.per) is not old.per:
            raise ValueError(say("the unit changes, so a price is needed too"))

        for column, attribute in OPTIONAL.items():
            if column in self._columns:
                values[attribute] = read_optional(column, self._raw(row, column), self._settings, self._tare_unit)

        product = replace(old, **values) if old else Product(code, **values)
        if problem := problem_with(self._settings, product):
            raise ValueError(problem)
        return product

    def _is_header(self, row: list[str]) -> bool:
        columns = _columns(row, self._named)
        return "code" in columns and len(columns) > 1

    def _unit(self, written: str) -> Per:
        try:
            return self._units.get(fold(written)) or cells.unit(written, self._settings.store.currency)
        except ValueError:
            self.unknown_units[written] = None
            raise

    def _check_price_is_whole(self, row: list[str]) -> None:
        """In a comma-separated file, an unquoted 2,49 or 1,250.00 spills into the next column."""
        if self._separator != "," or "price" not in self._columns or "," in self._raw(row, "price"):
            return
        start = self._columns["price"].index
        joined = ",".join(cell.strip() for cell in row[start : start + 2])
        unproven = self._settings.store.currency not in POINT_CURRENCIES and not self._shows_decimal_points
        cents = re.fullmatch(r"\D*\d+,\d\d?(?: ?€.*)?", joined) and (unproven or len(row) > len(self._header))
        if cents or re.fullmatch(r"\D*\d{1,3},\d{3}\.\d\d", joined):
            raise ValueError(
                say('"{joined}" may be one price or two cells; write the price like 2.49, or in quotes', joined=joined)
            )

    @cached_property
    def _tare_unit(self) -> str | None:
        remark = (
            fold(column.remark).removeprefix("in").removeprefix("en") if (column := self._columns.get("tare")) else ""
        )
        return {"克": "g", "千克": "kg", "公斤": "kg"}.get(remark, remark) or None

    def _raw(self, row: list[str], name: str) -> str:
        column = self._columns.get(name)
        return row[column.index] if column and column.index < len(row) else ""

    def _cell(self, row: list[str], name: str) -> str:
        return cells.text(self._raw(row, name))

    def _required(self, row: list[str], name: str) -> str:
        if name not in self._columns:
            raise ValueError(say("this is a new product, and the file has no {name} column", name=FIELD_NAMES[name]))
        if not (cell := self._cell(row, name)):
            raise ValueError(say("the {name} is missing", name=FIELD_NAMES[name]))
        return cell

    def _describe(self, problems: list[tuple[int, str]]) -> str:
        lines = [say("Nothing was changed, because of these lines in {path}:", path=self.path)]
        lines += [
            say("  line {line}: {cause}", line=line, cause=cause) for line, cause in problems[:MOST_PROBLEMS_SHOWN]
        ]
        if len(problems) > MOST_PROBLEMS_SHOWN:
            lines.append(say("  and {count} more", count=len(problems) - MOST_PROBLEMS_SHOWN))
        if self.ignored_columns:
            lines.append(say("Columns that were not understood: {columns}", columns=", ".join(self.ignored_columns)))
        return joined("\n", lines)


def _columns(header: list[str], named: Mapping[str, str]) -> dict[str, Column]:
    """`named` are the headers whose meaning staff have given."""
    titles: dict[str, Column] = {}
    given: dict[str, Column] = {}
    for index, cell in enumerate(header):
        title = unicodedata.normalize("NFKC", cell).casefold().strip()
        cut = found.start() if (found := _REMARK.search(title)) else len(title)
        if fold(title) in named:
            given.setdefault(named[fold(title)], Column(index, title[cut:].replace("_", " ")))
            continue
        titles.setdefault(fold(title), Column(index, ""))
        titles.setdefault(fold(title[:cut]), Column(index, title[cut:].replace("_", " ")))
    columns = {}
    for name, words in HEADERS.items():
        if word := next((word for word in words if word in titles), None):
            columns[name] = titles[word]
    return columns | {name: column for name, column in given.items() if name in HEADERS}


def headers_of(path: Path, settings: Settings) -> list[str]:
    """What looks like the header, for staff to name its columns where the code's is not known."""
    data = sheet_bytes(path)
    code_page = settings.store.code_page
    for least in 3, 2:
        rows, _ = read_sheet(readable_path(path, code_page), data, code_page, partial(_has_words, least), max_rows=0)
        if rows:
            return [title for title in map(cells.text, rows[0][1]) if title]
    return []


def is_price_list(path: Path, settings: Settings) -> bool:
    """Whether the file's header names a code and a price."""
    named = {fold(title): name for title, name in settings.price_list.columns}

    def is_header(row: list[str]) -> bool:
        return {"code", "price"} <= _columns(row, named).keys()

    try:
        rows, _ = read_sheet(path, sheet_bytes(path), settings.store.code_page, is_header, max_rows=0)
    except UnreadableSheet:
        return False
    return bool(rows)


def is_known(title: str) -> bool:
    return bool(_columns([title], {}))


def _has_words(least: int, row: list[str]) -> bool:
    return sum(any(map(str.isalpha, cell)) for cell in row) >= least
