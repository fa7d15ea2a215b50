"""Finds the tables in a file's sheets: each header, with the rows below it and the notes around it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from kiosk.catalog import cells
from kiosk.catalog.lists.headers import read_title
from kiosk.catalog.lists.sheets import MAX_COLUMNS, TITLE_ROWS, Row, Sheet
from kiosk.catalog.lists.tills import Till, till_of

SAMPLE_SIZE = 200  # cells of a column, by which its kind is judged
MAX_QUOTED = 30
_FIGURES = re.compile(r"\W*\d[\d.,' ]*\W*")


@dataclass
class Table:
    header: list[str]  # empty titles, if it has none
    rows: list[Row]  # each at least as long as the header
    sheet: str = ""  # its name, if the file has several
    separator: str = ""
    notes: list[tuple[int, str]] = field(default_factory=list)  # titles, headings and footers, each with its line
    upper: list[str] = field(default_factory=list)  # the row above the header, which may be part of it
    is_recognised: bool = True  # its header names a code and another field
    written_width: dict[int, int] = field(default_factory=dict)  # by line, before short rows were filled up
    format_labels: dict[tuple[int, int], str] = field(default_factory=dict)  # see Sheet
    till: Till = field(default_factory=Till)
    _samples: dict[int, list[str]] = field(default_factory=dict)

    def column(self, at: int) -> list[str]:
        return [row[at].strip() for _, row in self.rows]

    def sample(self, at: int) -> list[str]:
        """Return a column's first cells that are not empty."""
        if at not in self._samples:
            self._samples[at] = list(islice(filter(None, (row[at].strip() for _, row in self.rows)), SAMPLE_SIZE))
        return self._samples[at]

    def fill_from(self, at: int, other: int) -> None:
        """Fill a column's empty cells from another column."""
        for line, row in self.rows:
            if not row[at].strip():
                row[at] = row[other]
                self.format_labels[line, at] = self.format_labels.get((line, other), "")
        self._samples.pop(at, None)

    def append_format_labels(self, at: int, currency: str) -> None:
        """Write after each figure of a column what its number format shows, other than the store's currency."""
        if not self.format_labels:
            return
        for line, row in self.rows:
            if label := self.format_label(line, at, currency):
                row[at] = f"{row[at]} {label}"
        self._samples.pop(at, None)

    def format_label(self, line: int, at: int, currency: str) -> str:
        """Return what a cell's number format shows beside its figure, unless that is only the store's currency."""
        label = self.format_labels.get((line, at), "")
        return label if label and cells.strip_currency(label, currency).strip(" ()[]/") else ""

    def mostly(self, at: int, test: Callable[[str], object]) -> bool:
        sample = self.sample(at)
        return 2 * sum(bool(test(cell)) for cell in sample) >= len(sample)

    def can_hold(self, at: int, name: str) -> bool:
        """Whether a column's cells can be those of a field."""
        if name == "code":
            return self.mostly(at, cells.is_code)
        if name in ("name", "per"):
            return self.mostly(at, lambda cell: any(map(str.isalpha, cell)))
        return True

    def has_brackets(self, at: int) -> bool:
        """Whether a column's title has a remark that is set apart from it."""
        return bool(re.search(r"[(（\[/]", self.header[at]))

    def above(self, at: int) -> str:
        """Return the cell above a column's title. One that is merged across columns has its text in the first."""
        return next((cell for cell in reversed(self.upper[1 : at + 1]) if cell.strip()), "")

    def quoted(self, places: Iterable[int]) -> str:
        return ", ".join(f'"{self.key(at)}"' for at in islice(places, MAX_QUOTED))

    def key(self, at: int) -> str:
        """Return what an answer calls a column: its title, or its position if the title is missing or repeated."""
        title = " ".join(self.header[at].split())
        is_usable = title and not title.isdecimal() and self.header.count(self.header[at]) == 1
        return title if is_usable else str(at + 1)


def find_tables(sheets: list[Sheet], is_header: Callable[[list[str]], bool], weight_unit: str) -> Iterator[Table]:
    """Yield the tables of all sheets. A sheet of notes has none."""
    for sheet in sheets:
        for table in _tables_of(sheet, is_header):
            table.sheet = sheet.name if sheets[1:] else ""
            table.separator = sheet.separator
            table.format_labels = sheet.format_labels
            table.notes = [(0, sheet.name), *table.notes]
            table.header = table.header[:MAX_COLUMNS]
            table.written_width = {line: len(row) for line, row in table.rows}
            for _, row in table.rows:
                row += [""] * (len(table.header) - len(row))
            table.till = till_of(table.header)
            table.till.tidy(table.header, table.rows, weight_unit)
            yield table


def _tables_of(sheet: Sheet, is_header: Callable[[list[str]], bool]) -> list[Table]:
    """A second header, as above another category, starts a second table: its columns may be in another order."""
    rows = sheet.rows
    start = next((at for at, (_, row) in enumerate(rows[:TITLE_ROWS]) if is_header(row)), None)
    if start is None:
        return _unrecognised_table(rows)
    notes = [(line, cell) for line, row in rows[:start] for cell in row if cell.strip()]
    header = rows[start][1]
    body = rows[start + 1 :]
    if body and _continues_header(body[0][1], header):
        _, remarks = body.pop(0)
        pairs = zip_longest(header, remarks, fillvalue="")
        header = [_with_remark(title, remark.strip(" -")) for title, remark in pairs]
    tables = [Table(header, [], notes=notes, upper=rows[start - 1][1] if start else [])]
    for line, row in body:
        if heading := _heading(row):
            notes.append((line, heading))
        elif any(cell.strip().isdecimal() for cell in row) or not is_header(row):
            tables[-1].rows.append((line, row))
        elif row != tables[-1].header:
            upper = [] if tables[-1].rows else tables[-1].header
            tables.append(Table(row, [], notes=notes, upper=upper))
    return tables


def _unrecognised_table(rows: list[Row]) -> list[Table]:
    """Take rows that look like products, under unknown titles or none, so that staff can name the columns."""
    start = next((at for at, (_, row) in enumerate(rows[: TITLE_ROWS + 1]) if _may_be_product(row)), None)
    if start is None:
        return []
    body = [(line, row) for line, row in rows[start:] if not _heading(row)]
    above = rows[start - 1][1] if start else []
    header = above if sum(bool(cell.strip()) for cell in above) > 1 else [""] * len(body[0][1])
    notes = [(line, cell) for line, row in rows[:start] if row is not header for cell in row if cell.strip()]
    notes += [(line, heading) for line, row in rows[start:] if (heading := _heading(row))]
    return [Table(header, body, notes=notes, is_recognised=False)]


def _may_be_product(row: list[str]) -> bool:
    with_figures = sum(bool(re.search(r"\d", cell)) for cell in row)
    return with_figures > 1 and any(_FIGURES.fullmatch(cell) for cell in row)


def _continues_header(row: list[str], header: list[str]) -> bool:
    """Whether the row has only remarks on the titles, such as "€/kg", and nothing under a code or a name."""
    for title, cell in zip(header, row, strict=False):
        is_identity = any(found.field in ("code", "name") for found in read_title(title))
        if cell.strip(" -") and (is_identity or _FIGURES.fullmatch(cell)):
            return False
    return not row[0].strip(" -")


def _with_remark(title: str, remark: str) -> str:
    return f"{title} ({remark})" if remark and f"({remark})" not in title else title


def _heading(row: list[str]) -> str:
    """Return the text of a row that is only a heading such as "Fruit", or a comment; else ""."""
    filled = list(islice(filter(None, map(str.strip, row)), 2))
    if len(filled) != 1 or filled[0][0].isdecimal():
        return ""
    text = filled[0]
    has_words = re.search(r"[^\W\d]{4}|[\u3400-\u9fff]", text)
    return text if text.startswith("#") or has_words or not re.search(r"\d", text) else ""
