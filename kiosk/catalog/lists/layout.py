"""Record which column of a table holds which field, and the questions and answers that settle what is unclear."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kiosk.catalog.cells import fold, is_amount
from kiosk.catalog.fields import IGNORE
from kiosk.catalog.lists.tables import ListTable
from kiosk.catalog.vocabulary import (
    AmountKind,
    PriceTitle,
    PriceUnit,
    Tag,
    has_amount_with_unit,
    has_word_of,
    meaning_of,
    names_cost,
    read_amount_title,
    read_title,
    unit_or_none,
    word_list,
)
from kiosk.errors import UserError
from kiosk.messages import _, join_messages

# Fields that may have several columns.
REPEATABLE_FIELDS = ("status", "off_sale", "variation", "content", "quantity", "price_quantity", "validity")
_COUNT = re.compile(r"(?:\d ?[x×] ?|[x×] ?)?(?P<count>[1-9]\d{0,2})(?:[.,]0+)?[ -]?(?P<word>[^\W\d]{0,8})\.?")  # "3 db"
_MAX_BARE_COUNT = 50
_USUAL_COUNTS = frozenset({1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 20, 24, 30})


@dataclass(frozen=True)
class Answers:
    """What staff have said about a till's lists."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a title or a position, and its field
    units: Mapping[str, str] = field(default_factory=dict)  # a word, and a unit that is known
    per: str = ""  # the unit of rows that name none

    def check_units(self, source: str) -> None:
        """Raise UserError if an answer's unit is not known. `source` says where the answers were given."""
        for text in filter(None, [*self.units.values(), self.per]):
            unit = unit_or_none(text, "CNY")  # the currency in which every unit is known
            if unit is None or unit.per is None:
                raise UserError(
                    _('{source}: "{text}" is not a unit such as kg, 500g or each.', source=source, text=text)
                )


class ColumnQuestion(UserError):
    """A refusal that staff can answer, by saying which of the `candidates` holds the field `field_name`."""

    def __init__(self, cause: str, table: ListTable, field_name: str, candidates: Sequence[int]) -> None:
        self.cause = join_messages(" ", [_('On the sheet "{sheet}":', sheet=table.sheet) if table.sheet else "", cause])
        self.table = table
        self.field_name = field_name
        self.candidates = candidates
        # These must not be suggested as the price, though staff may insist.
        self.cost_columns = frozenset(
            index for index in candidates if field_name == "price" and names_cost(table.header[index])
        )
        placeholder = "HEADER" if any(table.header) else "POSITION"
        key = table.column_key(candidates[0]) if len(candidates) == 1 and not self.cost_columns else placeholder
        advice = _(
            'Answer with --column "{key}={field}", or under Price lists on the staff screens.',
            key=key,
            field=field_name,
        )
        hint = _("To leave a whole sheet out, hide it.") if table.sheet else ""
        super().__init__(join_messages(" ", [self.cause, advice, hint]))


@dataclass(frozen=True)
class PriceColumn:
    """A column whose title names a price."""

    index: int
    title: PriceTitle
    branch: str = ""  # where `tills.toml` says that the title names one

    @property
    def unit(self) -> PriceUnit | None:
        return self.title.units[0] if len(self.title.units) == 1 else None

    @property
    def is_in_cents(self) -> bool:
        return Tag.CENTS in self.title.tags


@dataclass
class TableLayout:
    """What each column of a table means, as indexes by field."""

    table: ListTable
    fields: dict[str, list[int]] = field(default_factory=dict)
    prices: list[PriceColumn] = field(default_factory=list)  # several only if each row fills one of them
    measures: dict[str, str] = field(default_factory=dict)  # the unit in the title of a tare or a shelf life
    noted_units: list[tuple[int, PriceUnit | None]] = field(default_factory=list)  # each holds from its line on
    overruled: list[str] = field(default_factory=list)  # the keys of the doubts that staff's answer has settled
    answered: dict[int, str] = field(default_factory=dict)  # the meanings that staff have given
    ignored: set[int] = field(default_factory=set)  # by staff's answer, or by what is known of the till

    @property
    def has_weak_code(self) -> bool:
        """Whether the code's title, such as "Nr", may be that of the row's number, and staff have not confirmed it."""
        (code,) = self.fields["code"]
        return code not in self.answered and fold(self.table.header[code]) in word_list("codes", "weak")

    def meaning(self, index: int) -> str | None:
        """Return the field that a column holds, IGNORE if it is to be ignored, or None if it is not known."""
        if any(price.index == index for price in self.prices):
            return "price"
        for name, indexes in self.fields.items():
            if index in indexes:
                return name
        return IGNORE if index in self.ignored else None

    def unexplained_columns(self) -> list[int]:
        """Return the columns that hold something, and have no meaning."""
        return [
            index for index in range(len(self.table.header)) if self.meaning(index) is None and self.table.sample(index)
        ]

    def remark_columns(self) -> list[int]:
        """Return the columns of remarks, which may say what a row's price is for, or that it is not sold."""
        titles = word_list("notes", "titles")
        return [index for index in self.unexplained_columns() if fold(self.table.header[index]) in titles]

    def amount_columns(self) -> dict[int, AmountKind]:
        """Return the columns that may hold how much a price is for, by their titles or by cells such as "250 g"."""
        kinds = dict.fromkeys(self.fields.get("content", []), AmountKind.PACK)
        kinds |= dict.fromkeys(self.fields.get("quantity", []), AmountKind.COUNT)
        remarks = self.remark_columns()
        unexplained = [index for index in self.unexplained_columns() if index not in remarks]
        for index in [*kinds, *unexplained]:
            if kind := read_amount_title(self.table.header[index]):
                kinds[index] = kind
            elif index not in kinds and self.table.is_mostly(index, has_amount_with_unit):
                kinds[index] = AmountKind.COUNT
            elif index not in kinds and _may_hold_pack_counts(self.table, index):
                kinds[index] = AmountKind.UNKNOWN
        return {index: kind for index, kind in kinds.items() if kind is not AmountKind.UNRELATED}

    def unexplained_figures(self) -> list[int]:
        """Return the unexplained columns that mostly hold figures, and so could be a price."""
        return [index for index in self.unexplained_columns() if self.table.is_mostly(index, is_amount)]

    def cell(self, row: list[str], name: str) -> str:
        """Return a row's cell for a field, or "" if the table lacks that field."""
        return row[self.fields[name][0]] if name in self.fields else ""


def _may_hold_pack_counts(table: ListTable, index: int) -> bool:
    """Return whether a column that is not understood mostly has cells such as "3 db", or small counts that repeat."""
    title = table.header[index]
    is_field = any(not found.remark for found in read_title(title))
    if table.till.name or is_field or has_word_of("other_numbers", title):
        return False
    sample = table.sample(index)
    matches = [found for cell in sample if (found := _COUNT.fullmatch(cell))]
    with_word = [found for found in matches if found["word"] and not meaning_of("hours", found["word"])]
    bare = [int(found["count"]) for found in matches if not found["word"]]
    small = [count for count in bare if count <= _MAX_BARE_COUNT]
    are_row_numbers = small == list(range(1, len(small) + 1))
    are_like_packs = len(set(small)) < len(small) or _USUAL_COUNTS.issuperset(small)
    if are_row_numbers or not are_like_packs:
        small = []
    return len(with_word) + len(small) >= len(sample) / 2


def answered_columns(table: ListTable, saved: Answers, given: Answers) -> dict[int, str]:
    """Return the columns that staff have named. An answer that is given now replaces a saved one for its field."""
    # Saved positions are for files without a header, so they cannot upset another till's list.
    earlier = find_named_columns(table, saved.columns, by_position=not any(table.header))
    now = find_named_columns(table, given.columns, by_position=True)
    replaced = set(now.values()) - {IGNORE, *REPEATABLE_FIELDS}
    return {index: name for index, name in earlier.items() if name not in replaced} | now


def find_named_columns(table: ListTable, columns: Mapping[str, str], by_position: bool) -> dict[int, str]:
    """Find the columns that are named by their title or, counting from 1, their position."""
    indexes: dict[int, str] = {}
    for key, name in columns.items():
        if key.isdecimal():
            continue
        # "Price (€)" and "Price ($)" fold alike, so an exact title comes first.
        exact = [index for index, title in enumerate(table.header) if title.split() == key.split()]
        alike = [index for index, title in enumerate(table.header) if fold(key) and fold(title) == fold(key)]
        indexes |= dict.fromkeys(exact or alike, name)
    if by_position:
        for key, name in columns.items():
            if key.isdecimal() and 1 <= int(key) <= len(table.header):
                indexes[int(key) - 1] = name
    return indexes
