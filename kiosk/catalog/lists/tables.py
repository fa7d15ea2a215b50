"""Find the tables in a file's sheets: each header, with the rows below it and the notes around it.

A table whose header is that of a till in `tills.toml` has that till's notations rewritten, so that all later steps
need only the general rules.
"""

import re
import tomllib
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from itertools import accumulate, islice, pairwise, zip_longest

from kiosk.catalog import cells
from kiosk.catalog.cells import fold
from kiosk.catalog.lists.sheets import MAX_COLUMNS, MAX_TITLE_ROWS, RawSheet, Row, SheetFormatting
from kiosk.catalog.vocabulary import read_title

SAMPLE_SIZE = 200  # cells of a column, by which its kind is judged
_FIGURES = re.compile(r"\W*\d[\d.,' ]*\W*")  # a number, perhaps between signs
_WORD = re.compile(rf"[^\W\d]{{4}}|[^\W\d]{{3}}[ .:]|[{cells.HAN}]")


@dataclass(frozen=True)
class TillProfile:
    """What is particular to one till's exports. `tills.toml` explains the fields."""

    name: str = ""
    signature: list[str] = field(default_factory=list)
    widths: dict[str, int] = field(default_factory=dict)
    line: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    branches: list[str] = field(default_factory=list)
    group: str = ""
    inherited: list[str] = field(default_factory=list)
    cells: dict[str, dict[str, str]] = field(default_factory=dict)
    replace: dict[str, list[str]] = field(default_factory=dict)

    def split_branch(self, title: str) -> tuple[str, str]:
        """Split "Price [North]" into the title proper and the branch. Other titles have no branch."""
        for general in self.branches:
            if title.casefold().startswith(f"{general.casefold()} "):
                return general, title[len(general) :].strip(" []")
        return title, ""

    def normalize_rows(self, header: list[str], rows: list[Row], weight_unit: str) -> None:
        """Rewrite the till's own notations in place, so that the general rules can read them."""
        indexes = {fold(title): index for index, title in enumerate(header)}
        contents = [row for _line, row in rows]
        for title, (pattern, replacement) in self.replace.items():
            index = indexes.get(fold(title))
            if index is not None:
                for row in contents:
                    row[index] = re.sub(pattern, replacement.replace("WEIGHT", weight_unit), row[index])
        for title, meanings in self.cells.items():
            index = indexes.get(fold(title))
            if index is not None:
                for row in contents:
                    meaning = meanings.get(row[index].strip().lower(), row[index])
                    row[index] = meaning.replace("WEIGHT", weight_unit)
        if self.group and fold(self.group) in indexes:
            inherited = [indexes[fold(title)] for title in self.inherited if fold(title) in indexes]
            _inherit_within_groups(contents, indexes[fold(self.group)], inherited)


def _inherit_within_groups(rows: list[list[str]], group_index: int, inherited: list[int]) -> None:
    """Fill the empty cells of some columns from the row above, if that belongs to the same product."""
    for above, row in pairwise(rows):
        if row[group_index] == above[group_index]:
            for index in inherited:
                row[index] = row[index] or above[index]


@cache
def load_tills() -> list[TillProfile]:
    text = files(__package__).joinpath("tills.toml").read_text("utf-8")
    return [TillProfile(**values) for values in tomllib.loads(text)["till"]]


def identify_till(header: list[str]) -> TillProfile:
    """Return the till that wrote this header, or one with no peculiarities."""
    titles = set(map(fold, header))
    for till in load_tills():
        signature = till.signature or till.widths
        if titles.issuperset(map(fold, signature)):
            return till
    return TillProfile()


def read_fixed_width(text: str) -> RawSheet | None:
    """Read a file of a till that writes fixed-width lines, and give it a header."""
    for till in load_tills():
        if not (till.line and re.match(till.line, text)):
            continue
        lines = [(number, line) for number, line in enumerate(text.splitlines(), 1) if line.strip("\x1a ")]
        if all(re.match(till.line, line) for _number, line in lines):
            spans = list(pairwise(accumulate(till.widths.values(), initial=0)))
            rows = [(0, list(till.widths))]
            for number, line in lines:
                rows.append((number, [line[start:end] for start, end in spans]))
            return RawSheet(rows)
    return None


@dataclass
class ListTable:
    """One header of a price list with its rows. A column is named by its index, counted from 0."""

    header: list[str]  # empty titles, if it has none
    rows: list[Row]  # each at least as long as the header
    sheet: str = ""  # its name, if the file has several
    separator: str = ""
    notes: list[tuple[int, str]] = field(default_factory=list)  # titles, headings and footers, each with its line
    headings: dict[int, str] = field(default_factory=dict)  # by line, the notes that have products right below them
    header_line: int = 0
    upper: list[str] = field(default_factory=list)  # the row above the header, which may be part of it
    is_recognised: bool = True  # its header names a code and another field
    written_width: dict[int, int] = field(default_factory=dict)  # by line, before short rows were filled up
    formatting: SheetFormatting = field(default_factory=SheetFormatting)
    till: TillProfile = field(default_factory=TillProfile)
    _samples: dict[int, list[str]] = field(default_factory=dict)

    def column(self, index: int) -> list[str]:
        return [row[index].strip() for _line, row in self.rows]

    def sample(self, index: int) -> list[str]:
        """Return a column's first cells that are not empty."""
        if index not in self._samples:
            column = (row[index].strip() for _line, row in self.rows)
            self._samples[index] = list(islice(filter(None, column), SAMPLE_SIZE))
        return self._samples[index]

    def fill_blanks_from(self, index: int, other: int) -> None:
        """Fill a column's empty cells from another column."""
        for line, row in self.rows:
            if not row[index].strip():
                row[index] = row[other]
                self.formatting.labels[line, index] = self.formatting.labels.get((line, other), "")
                if (line, other) in self.formatting.comments:
                    self.formatting.comments[line, index] = self.formatting.comments[line, other]
                if (line, other) in self.formatting.struck_cells:
                    self.formatting.struck_cells.add((line, index))
        self._samples.pop(index, None)

    def append_format_labels(self, index: int, currency: str) -> None:
        """Write after each figure of a column what its number format shows, other than the store's currency."""
        if not self.formatting.labels:
            return
        for line, row in self.rows:
            if label := self.format_label(line, index, currency):
                row[index] = f"{row[index]} {label}"
        self._samples.pop(index, None)

    def format_label(self, line: int, index: int, currency: str) -> str:
        """Return what a cell's number format shows beside its figure, unless that is only the store's currency."""
        label = self.formatting.labels.get((line, index), "")
        return label if label and cells.strip_currency(label, currency).strip(" ()[]/") else ""

    def heading_above(self, line: int) -> str:
        """Return the heading of the section that a line is in, or "" if it is in none."""
        position = bisect(self._heading_lines, line)
        return self.headings[self._heading_lines[position - 1]] if position else ""

    @cached_property
    def _heading_lines(self) -> list[int]:
        return [line for line in self.headings if line > self.header_line]  # a line above the header may be a legend

    def is_mostly(self, index: int, test: Callable[[str], object]) -> bool:
        """Return whether at least half of a column's sample passes a test."""
        sample = self.sample(index)
        return sum(bool(test(cell)) for cell in sample) >= len(sample) / 2

    def can_hold(self, index: int, name: str) -> bool:
        """Return whether a column's cells can be those of a field."""
        if name == "code":
            return self.is_mostly(index, cells.is_code)
        if name in ("name", "per"):
            return self.is_mostly(index, lambda cell: any(map(str.isalpha, cell)))
        return True

    def has_brackets(self, index: int) -> bool:
        """Return whether a column's title has a remark that is set apart from it."""
        return bool(re.search(r"[(（\[/]", self.header[index]))

    def upper_title(self, index: int) -> str:
        """Return the cell above a column's title. One that is merged across columns has its text in the first."""
        return next((cell for cell in reversed(self.upper[1 : index + 1]) if cell.strip()), "")

    def quote_columns(self, indexes: Iterable[int]) -> str:
        """Return the columns' keys as a list for a message."""
        return ", ".join(f'"{self.column_key(index)}"' for index in islice(indexes, cells.MAX_LISTED))

    def column_key(self, index: int) -> str:
        """Return what an answer calls a column: its title, or its position if the title is missing or repeated."""
        title = " ".join(self.header[index].split())
        is_usable = title and not title.isdecimal() and self.header.count(self.header[index]) == 1
        return title if is_usable else str(index + 1)


def find_tables(
    sheets: list[RawSheet], is_header: Callable[[list[str]], bool], weight_unit: str
) -> Iterator[ListTable]:
    """Yield the tables of all sheets. A sheet of notes has none."""
    for sheet in sheets:
        for table in _split_tables(sheet, is_header):
            table.sheet = sheet.name if len(sheets) > 1 else ""
            table.separator = sheet.separator
            table.formatting = sheet.formatting
            table.notes = [(0, sheet.name), *table.notes]
            table.header = table.header[:MAX_COLUMNS]
            table.written_width = {line: len(row) for line, row in table.rows}
            for _line, row in table.rows:
                row += [""] * (len(table.header) - len(row))
            table.till = identify_till(table.header)
            table.till.normalize_rows(table.header, table.rows, weight_unit)
            yield table


def _split_tables(sheet: RawSheet, is_header: Callable[[list[str]], bool]) -> list[ListTable]:
    """Return a sheet's tables, which share its notes. A second header starts a second table."""
    rows = sheet.rows
    start = next((index for index, (_line, row) in enumerate(rows[:MAX_TITLE_ROWS]) if is_header(row)), None)
    if start is None:
        return _unrecognised_table(rows)
    notes = [(line, cell) for line, row in rows[:start] for cell in row if cell.strip()]
    header_line, header = rows[start]
    body = rows[start + 1 :]
    if body and _continues_header(body[0][1], header):
        _line, remarks = body.pop(0)
        pairs = zip_longest(header, remarks, fillvalue="")
        header = [_append_remark(title, remark.strip(" -")) for title, remark in pairs]
    headings: dict[int, str] = {}
    upper = rows[start - 1][1] if start else []
    tables = [ListTable(header, [], notes=notes, headings=headings, header_line=header_line, upper=upper)]
    for line, row in body:
        table = tables[-1]
        has_code = row[0].isdecimal()  # as most rows have, which spares them the slower tests
        heading = "" if has_code else _heading_text(row)
        if heading:
            notes.append((line, heading))
        elif has_code or any(cell.strip().isdecimal() for cell in row) or not is_header(row):
            table.rows.append((line, row))
            headings.update(notes[-1:])  # the last note has a product below it
        elif row != table.header:  # a header that is repeated on each page starts no table
            upper = [] if table.rows else table.header
            tables.append(ListTable(row, [], notes=notes, headings=headings, header_line=line, upper=upper))
    _move_footers_to_notes(tables[-1])
    return tables


def _move_footers_to_notes(table: ListTable) -> None:
    """Take last rows such as "Printed on 4 May, Page 1 of 1" for notes. They have no figure and nothing as a name."""
    names = [index for index, title in enumerate(table.header) if _has_field(title, "name")]
    while names and table.rows:
        line, row = table.rows[-1]
        filled = {index: cell.strip() for index, cell in enumerate(row) if cell.strip()}
        if any(index in names or cell[0].isdecimal() or cells.is_amount(cell) for index, cell in filled.items()):
            break
        table.rows.pop()
        table.notes += [(line, cell) for cell in filled.values()]
    table.notes.sort(key=lambda note: note[0])


def _has_field(title: str, *names: str) -> bool:
    return any(found.field in names for found in read_title(title))


def _unrecognised_table(rows: list[Row]) -> list[ListTable]:
    """Take rows that look like products, under unknown titles or none, so that staff can name the columns."""
    start = next((index for index, (_line, row) in enumerate(rows[: MAX_TITLE_ROWS + 1]) if _may_be_product(row)), None)
    if start is None:
        return []
    body = [(line, row) for line, row in rows[start:] if not _heading_text(row)]
    above = rows[start - 1][1] if start else []
    header = above if sum(bool(cell.strip()) for cell in above) > 1 else [""] * len(body[0][1])
    notes = [(line, cell) for line, row in rows[:start] if row is not header for cell in row if cell.strip()]
    notes += [(line, _heading_text(row)) for line, row in rows[start:] if _heading_text(row)]
    return [ListTable(header, body, notes=notes, is_recognised=False)]


def _may_be_product(row: list[str]) -> bool:
    with_figures = sum(bool(re.search(r"\d", cell)) for cell in row)
    return with_figures > 1 and any(_FIGURES.fullmatch(cell) for cell in row)


def _continues_header(row: list[str], header: list[str]) -> bool:
    """Return whether a row has only remarks on the titles, such as "€/kg", and nothing under a code or a name."""
    for title, cell in zip(header, row, strict=False):
        if cell.strip(" -") and (_has_field(title, "code", "name") or _FIGURES.fullmatch(cell)):
            return False
    return not row[0].strip(" -")


def _append_remark(title: str, remark: str) -> str:
    return f"{title} ({remark})" if remark and f"({remark})" not in title else title


def _heading_text(row: list[str]) -> str:
    """Return the text of a row that is only a heading such as "Fruit", or a comment; else ""."""
    filled = list(islice(filter(None, map(str.strip, row)), 2))
    if len(filled) != 1 or filled[0][0].isdecimal():
        return ""
    text = filled[0]
    may_be_code = re.search(r"\d", text) and not _WORD.search(text)  # such as "A12"
    return "" if may_be_code and not text.startswith("#") else text
